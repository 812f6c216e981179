"""`cuda_library`: host and device code that `cc_*` rules can depend on."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load(":cc.bzl", "cc")

_CUDA = Label(":cuda_toolchain_type")
_PYTHON_HEADERS = Label(":python_headers")
_SOURCES = "wheelyard_sources"  # An editable install defines it, for gdb.
_HEADERS = [".cuh", ".h", ".hh", ".hpp", ".inc", ".inl"]

# nvcc's generated code would trip the warnings, and LTO would lose the sections of its GPU code.
_NOT_FOR_NVCC = ("-W", "-pedantic", "-flto", "-ffat-lto", "--coverage")

_RdcInfo = provider("The objects with relocatable device code below a target.", fields = ["objects"])

def _rdc_objects(deps):
    return [dep[_RdcInfo].objects for dep in deps if _RdcInfo in dep]

def _rdc_aspect_impl(target, ctx):
    if _RdcInfo in target:
        return []
    deps = getattr(ctx.rule.attr, "deps", []) + getattr(ctx.rule.attr, "implementation_deps", [])
    return [_RdcInfo(objects = depset(transitive = _rdc_objects(deps)))]

# Finds relocatable code below a plain cc_library too.
_rdc_aspect = aspect(implementation = _rdc_aspect_impl, attr_aspects = ["deps", "implementation_deps"])

def _split_host_flags(flags):
    """Pass -std, -D and -U to nvcc, because device code needs them, and the rest to the host compiler."""
    for_nvcc = []
    standard = []
    for flag in flags:
        if flag.startswith("-std="):
            standard = [flag.replace("gnu++", "c++")]
        elif flag.startswith(("-D", "-U")) and len(flag) > 2:
            if "redacted" not in flag:  # Skips the flags that fix __DATE__.
                for_nvcc.append(flag)
        elif not flag.startswith(_NOT_FOR_NVCC):
            for_nvcc.append("-Xcompiler=" + flag.replace(",", "\\,"))
    return standard + for_nvcc

def _cxx_driver(compiler):
    """Such as g++-12 for gcc-12. Any other compiler, such as cc or a wrapper, is used as it is."""
    folder, slash, name = compiler.rpartition("/")
    for c, cxx in [("gcc", "g++"), ("clang", "clang++")]:
        before, found, after = name.rpartition(c)
        if found and (not after or after.startswith("-") and after[1:].replace(".", "").isdigit()):
            return folder + slash + before + cxx + after
    return compiler

def _nvcc_args(ctx, output, cc_toolchain, features):
    cuda = ctx.toolchains[_CUDA]
    variables = cc.common.create_compile_variables(
        cc_toolchain = cc_toolchain,
        feature_configuration = features,
        user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
        use_pic = True,
    )
    action = {"action_name": "c++-compile", "feature_configuration": features}
    host_flags = cc.common.get_memory_inefficient_command_line(variables = variables, **action)
    compiler = cc.common.get_tool_for_action(**action)

    args = ctx.actions.args()
    args.add("-ccbin", _cxx_driver(compiler))
    args.add_all(cuda.flags)
    args.add_all(_split_host_flags(host_flags))
    seed = "object{}".format(hash(output.short_path))
    args.add_all([flag.replace("$seed", seed) for flag in cuda.seed_flags])
    if _SOURCES in ctx.var:  # The quotes keep nvcc from splitting the path at spaces.
        args.add('-Xcompiler="-fdebug-prefix-map=/proc/self/cwd={}"'.format(ctx.var[_SOURCES]))
    args.add("-o", output)
    return args

def _run_nvcc(ctx, args, inputs, cc_toolchain, **details):
    cuda = ctx.toolchains[_CUDA]
    ctx.actions.run(
        executable = cuda.nvcc,
        arguments = [args],
        inputs = depset(inputs, transitive = [cuda.programs, cc_toolchain.all_files]),
        env = {"PWD": "/proc/self/cwd"} if _SOURCES in ctx.var else {},
        use_default_shell_env = True,
        **details
    )

def _compile(ctx, source, context, headers, cc_toolchain, features):
    stem = source.short_path.removeprefix("../")
    output = ctx.actions.declare_file("_objs/{}/{}.pic.o".format(ctx.label.name, stem))
    args = _nvcc_args(ctx, output, cc_toolchain, features)
    if ctx.attr.rdc:
        args.add("--relocatable-device-code=true")
    args.add_all(context.defines, format_each = "-D%s")
    args.add_all(context.quote_includes, format_each = "-Xcompiler=-iquote,%s")
    args.add_all(context.includes, format_each = "-I%s")
    args.add_all(context.system_includes, before_each = "-isystem")
    args.add_all(ctx.attr.copts)
    args.add("-c", source)
    message = "Compiling CUDA " + source.short_path
    _run_nvcc(ctx, args, [source] + headers, cc_toolchain, outputs = [output], mnemonic = "CudaCompile", progress_message = message)
    return output

def _device_link(ctx, objects, headers, cc_toolchain, features):
    output = ctx.actions.declare_file("_objs/{}/device_link.pic.o".format(ctx.label.name))
    runtime = ctx.toolchains[_CUDA].device_runtime
    args = _nvcc_args(ctx, output, cc_toolchain, features)
    args.add_all(["--device-link", "--cudadevrt=none"] + objects + [runtime])
    message = "Linking the device code of " + str(ctx.label)
    _run_nvcc(ctx, args, objects + [runtime] + headers, cc_toolchain, outputs = [output], mnemonic = "CudaDeviceLink", progress_message = message)
    return output

def _archive(objects, alwayslink, shared):
    outputs = cc.common.create_compilation_outputs(objects = depset(objects), pic_objects = depset(objects))
    archive = cc.common.create_linking_context_from_compilation_outputs(
        alwayslink = alwayslink,
        compilation_outputs = outputs,
        disallow_dynamic_library = True,
        **shared
    )[1].library_to_link
    return [archive] if archive else []

def _linking_context(ctx, archives, dependencies):
    """cc_shared_library drops whatever no target of its graph owns, so this one owns the runtime."""
    cuda = ctx.toolchains[_CUDA]
    runtime = [cuda.device_runtime, cuda.runtime]
    own = cc.common.create_linker_input(
        owner = ctx.label,
        additional_inputs = depset(runtime),
        libraries = depset(archives),
        user_link_flags = [file.path for file in runtime] + ["-ldl", "-lrt"],
    )
    inputs = depset([own], order = "topological", transitive = [dependencies.linking_context.linker_inputs])
    return cc.common.create_linking_context(linker_inputs = inputs)

def _visible_headers(ctx, context):
    """Omit Python's headers unless they are a direct dependency.

    Otherwise each Python version would compile the kernels again.
    """
    direct = any(["python_headers" in dep.label.name or "py_cc_headers" in dep.label.name for dep in ctx.attr.deps])
    shared = [file for file in context.headers.to_list() if direct or file.owner != _PYTHON_HEADERS]
    return shared + [file for file in ctx.files.srcs if file.extension != "cu"]

def _cuda_library_impl(ctx):
    cuda = ctx.toolchains[_CUDA]
    if cuda == None:
        if "wheelyard_check" in ctx.var:  # `check` can trace a target only if its analysis succeeds.
            return [cc.Info()]
        fail(
            "cuda_library needs `cuda` and wheelyard's compiler in [tool.wheelyard], and cannot " +
            "be part of a build's tools. To leave it out, select() on //wheelyard:with_cuda",
        )
    cc_toolchain = find_cpp_toolchain(ctx)
    features = cc.common.configure_features(
        ctx = ctx,
        cc_toolchain = cc_toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    shared = {
        "actions": ctx.actions,
        "cc_toolchain": cc_toolchain,
        "feature_configuration": features,
        "name": ctx.label.name,
    }
    dependencies = cc.common.merge_cc_infos(
        cc_infos = [dep[cc.Info] for dep in ctx.attr.deps] + [cuda.headers],
    )
    context, _ = cc.common.compile(
        compilation_contexts = [dependencies.compilation_context],
        defines = ctx.attr.defines,
        public_hdrs = ctx.files.hdrs,
        **shared
    )
    headers = _visible_headers(ctx, context)
    sources = [source for source in ctx.files.srcs if source.extension == "cu"]
    if ctx.attr.rdc and not sources:  # Its registration is what selects this target's device link.
        sources = [ctx.actions.declare_file(ctx.label.name + "_empty.cu")]
        ctx.actions.write(sources[0], "")
    objects = [_compile(ctx, source, context, headers, cc_toolchain, features) for source in sources]
    relocatable = depset(objects if ctx.attr.rdc else [], transitive = _rdc_objects(ctx.attr.deps))
    archives = _archive(objects, ctx.attr.alwayslink or ctx.attr.rdc, shared)
    if ctx.attr.rdc:
        # Each target links all the device code below it, into an archive of its own. The linker
        # takes only the topmost of these, because that one registers every object.
        linked = _device_link(ctx, relocatable.to_list(), headers, cc_toolchain, features)
        archives += _archive([linked], False, shared | {"name": ctx.label.name + "_device_link"})
    runfiles = ctx.runfiles().merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps])
    return [
        DefaultInfo(files = depset(objects), runfiles = runfiles),
        cc.Info(compilation_context = context, linking_context = _linking_context(ctx, archives, dependencies)),
        _RdcInfo(objects = relocatable),
    ]

cuda_library = rule(
    implementation = _cuda_library_impl,
    doc = "Compiles .cu files with nvcc, for the architectures in the config.",
    attrs = {
        "alwayslink": attr.bool(doc = "Links objects that nothing refers to, as in cc_library."),
        "copts": attr.string_list(doc = "Options for nvcc."),
        "defines": attr.string_list(doc = "Macros for this library and its dependents."),
        "deps": attr.label_list(aspects = [_rdc_aspect], providers = [cc.Info]),
        "hdrs": attr.label_list(allow_files = _HEADERS, doc = "Headers that dependents include."),
        "rdc": attr.bool(doc = "Lets device code call into other files and into deps that have rdc."),
        "srcs": attr.label_list(allow_files = [".cu"] + _HEADERS),
    },
    fragments = ["cpp"],
    provides = [cc.Info],
    toolchains = use_cpp_toolchain() + [config_common.toolchain_type(_CUDA, mandatory = False)],
)
