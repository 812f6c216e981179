"""Platforms, their C++ toolchains, and the wrapper that runs their tests."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load(":cc.bzl", "cc")
load(":gcc_lto.bzl", "gcc_lto_config")

_GCC_TOOLS = {name: name for name in ["cpp", "dwp", "gcc", "gcov", "ld", "nm", "objcopy", "objdump", "strip"]} | {
    "ar": "gcc-ar",  # It indexes LTO objects too.
    "llvm-cov": "gcov",
}
_LLVM_TOOLS = {name: "llvm-" + name for name in ["dwp", "nm", "objcopy", "objdump", "strip"]} | {
    "gcov": "llvm-profdata",
    "ld": "ld.lld",
    "llvm-cov": "llvm-cov",
}

_PROGRAMS = ["/**/bin/*", "/lib/*.so*", "/libexec/gcc/*/*/*"]
_HEADERS = "/**/include*/**"

def glibc_constraints(versions):
    native.constraint_setting(name = "glibc")
    for version in versions:
        native.constraint_value(name = "glibc_" + version, constraint_setting = ":glibc")

def cc_platform(name, constraint, cpu, triple, glibc, gcc, clang, sysroot, runtime, flags, debug_info):
    """Declare a platform and its toolchain, or with no `glibc` only the toolchain for build tools."""
    constraints = ["@@platforms//os:linux", "@@platforms//cpu:" + constraint]
    if glibc:
        constraints.append(":glibc_" + glibc)
        native.platform(name = name, constraint_values = constraints)
        native.config_setting(name = "is_" + name, constraint_values = constraints)

    root = native.package_name() + "/"
    wrappers = name + "_wrappers"
    if clang:
        tools = {key: "{}/bin/{}".format(clang, tool) for key, tool in _LLVM_TOOLS.items()}
        tools |= {"ar": wrappers + "/ar", "cpp": wrappers + "/clang", "gcc": wrappers + "/clang"}
    else:
        tools = {key: "{}/bin/{}-{}".format(gcc, triple, tool) for key, tool in _GCC_TOOLS.items()}
        tools["gcc"] = wrappers + "/gcc"
    settings = dict(
        abi_libc_version = "glibc",
        abi_version = "gcc",
        builtin_sysroot = root + sysroot,
        compile_flags = flags["compile"],
        compiler = "clang" if clang else "gcc",
        cpu = cpu,
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = flags["link"],
        link_libs = flags["libraries"],
        opt_compile_flags = [
            "-g" if debug_info else "-g0",
            "-O2",
            "-D_FORTIFY_SOURCE=1",
            "-DNDEBUG",
            "-ffunction-sections",
            "-fdata-sections",
        ],
        opt_link_flags = ["-Wl,--gc-sections"],
        supports_start_end_lib = bool(clang),
        target_libc = "glibc",
        target_system_name = triple,
        tool_paths = tools,
        toolchain_identifier = name,
        unfiltered_compile_flags = flags["reproducible"],
    )
    config = name + "_config"
    cc_toolchain_config(name = config, **settings)
    if not clang:
        gcc_lto_config(name + "_lto_config", settings)
        config = select({":with_thin_lto": name + "_lto_config", "//conditions:default": config})

    # The sandbox symlinks every input of every action, so each action gets only the files it needs.
    headers = [gcc + _HEADERS, sysroot + "/usr/include/**", "include/*"]
    if clang:  # Clang recognises GCC's folder by its crtbegin.o.
        headers += [clang + _HEADERS, runtime + "/include/*", gcc + "/lib/gcc/*/*/crtbegin.o"]
    headers = native.glob(headers, allow_empty = True)
    programs = native.glob([(clang or gcc) + path for path in _PROGRAMS] + [wrappers + "/*"], allow_empty = True)
    libraries = native.glob(
        [gcc + "/**", runtime + "/*/lib*", sysroot + "/lib*/*", sysroot + "/usr/lib*/*"],
        exclude = [gcc + path for path in _PROGRAMS + [_HEADERS, "/.wheelyard-*"]],
    )
    native.filegroup(name = name + "_programs", srcs = programs)
    native.filegroup(name = name + "_compiling", srcs = programs + headers)
    native.filegroup(name = name + "_linking", srcs = programs + libraries)
    native.filegroup(name = name + "_all", srcs = [name + "_compiling", name + "_linking"])
    cc.toolchain(
        name = name + "_cc",
        all_files = name + "_all",
        ar_files = name + "_programs",
        as_files = name + "_compiling",
        compiler_files = name + "_compiling",
        dwp_files = name + "_programs",
        linker_files = name + "_linking",
        objcopy_files = name + "_programs",
        strip_files = name + "_programs",
        supports_param_files = True,
        toolchain_config = config,
    )

    # Bazel takes the first match in name order, so "tools" comes after each "manylinux".
    native.toolchain(
        name = name + "_toolchain",
        target_compatible_with = constraints,
        toolchain = name + "_cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )

def test_toolchain(platform, toolchain_type):
    """Let Bazel 9 run tests on an execution platform that differs from the target platform."""
    native.toolchain(
        name = platform + "_test_toolchain",
        target_settings = [":is_" + platform],
        toolchain = "@bazel_tools//tools/test:empty_toolchain",
        toolchain_type = toolchain_type,
    )

def _runner_impl(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = ctx.file.script, is_executable = True)
    return [DefaultInfo(executable = program, runfiles = ctx.runfiles(ctx.files.data))]

_runner = rule(
    implementation = _runner_impl,
    attrs = {"data": attr.label_list(allow_files = True), "script": attr.label(allow_single_file = True)},
    executable = True,
)

def runner(name, files):
    """Declare the program that tests get as --run_under."""
    _runner(name = name, data = native.glob(files, allow_empty = True), script = name + ".sh")
