"""Headers and libraries from wheels: NVIDIA's, and those of `build-against`."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load(":cc.bzl", "cc")

def _shared_libraries_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc.common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    interfaces = {file.basename.removesuffix(".ifso"): file for file in ctx.files.interfaces}

    def library(file):
        return cc.common.create_library_to_link(
            actions = ctx.actions,
            cc_toolchain = toolchain,
            dynamic_library = file,
            feature_configuration = features,
            interface_library = interfaces.get(file.basename),
        )

    linked = cc.common.create_linker_input(
        owner = ctx.label,
        libraries = depset([library(file) for file in ctx.files.libraries]),
        user_link_flags = ["-Wl,--allow-shlib-undefined"],  # They need libraries that the sysroot lacks.
    )

    # A library finds those that it needs beside its symlink.
    loaded = [library(file).dynamic_library for file in ctx.files.loaded if file not in ctx.files.libraries]
    return [
        cc.Info(linking_context = cc.common.create_linking_context(linker_inputs = depset([linked]))),
        DefaultInfo(runfiles = ctx.runfiles(loaded + ctx.files.loaded)),
    ]

_shared_libraries = rule(
    implementation = _shared_libraries_impl,
    attrs = {name: attr.label_list(allow_files = True) for name in ["interfaces", "libraries", "loaded"]},
    fragments = ["cpp"],
    provides = [cc.Info],
    toolchains = use_cpp_toolchain(),
)

def wheel_library(name, includes, libraries, loaded, interfaces = [], sources = [], defines = [], deps = []):
    """`loaded` is what the `libraries` need at run time. The linker reads their `interfaces`, if any."""
    if libraries:
        _shared_libraries(name = name + "_shared", interfaces = interfaces, libraries = libraries, loaded = loaded, tags = ["manual"])
    compiled = [file for file in sources if file.endswith("_combined.cpp")]  # It includes the others.
    cc.library(
        name = name,
        srcs = compiled,
        copts = ["-fno-strict-aliasing", "-fvisibility=hidden", "-w"] if compiled else [],
        defines = defines,
        includes = includes + native.glob([folder + "/cccl" for folder in includes], exclude_directories = 0, allow_empty = True),
        linkstatic = True,
        tags = ["manual"],
        textual_hdrs = native.glob([folder + "/**" for folder in includes], allow_empty = True) + [file for file in sources if file not in compiled],
        deps = deps + ([name + "_shared"] if libraries else []),
    )

def library_by_build(name, by_platform):
    """`by_platform` has a target for each platform and Python. The Python "" stands for any."""
    for platform, by_python in by_platform.items():
        choices = {":is_python_" + python if python else "//conditions:default": one for python, one in by_python.items()}
        native.alias(name = "{}_for_{}".format(name, platform), actual = select(choices), tags = ["manual"])
    cc.library(
        name = name,
        tags = ["manual"],
        deps = select(
            {":is_" + platform: ["{}_for_{}".format(name, platform)] for platform in by_platform},
            no_match_error = "a library from a wheel cannot be part of a build's tools",
        ),
    )

def _unlisted_impl(ctx):
    if "wheelyard_check" not in ctx.var:  # `check` can trace a target only if its analysis succeeds.
        fail('add "{}" to {} in [tool.wheelyard], and run `wheelyard toolchains.lock`'.format(ctx.label.name, ctx.attr.key))
    return [cc.Info()]

unlisted_library = rule(implementation = _unlisted_impl, attrs = {"key": attr.string()}, provides = [cc.Info])
