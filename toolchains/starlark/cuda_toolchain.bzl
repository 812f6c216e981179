"""The CUDA toolkit, as a toolchain for each platform, and NVIDIA's libraries."""

load(":cc.bzl", "cc")

_PROGRAMS = ["/bin/**", "/lib/*.so*", "/targets/*/nvvm/bin/*", "/targets/*/nvvm/libdevice/*"]

def _toolkit_impl(ctx):
    architectures = [
        "-gencode=arch=compute_{0},code=sm_{0}".format(capability)
        for capability in ctx.attr.capabilities
    ] + ["-gencode=arch=compute_{0},code=compute_{0}".format(ctx.attr.ptx_capability)]
    return [platform_common.ToolchainInfo(
        nvcc = "{}/{}/bin/nvcc".format(ctx.label.package, ctx.attr.toolkit),
        programs = depset(ctx.files.programs),
        flags = ["--target-directory", ctx.attr.target_directory] + architectures,
        runtime = ctx.attr.runtime[cc.Info],
        device_runtime = ctx.file.device_runtime,
        seed_flags = ctx.attr.seed_flags,
    )]

_toolkit = rule(
    implementation = _toolkit_impl,
    attrs = {
        "capabilities": attr.string_list(),
        "device_runtime": attr.label(allow_single_file = True),
        "programs": attr.label_list(allow_files = True),
        "ptx_capability": attr.string(),
        "runtime": attr.label(providers = [cc.Info]),
        "seed_flags": attr.string_list(),
        "target_directory": attr.string(),
        "toolkit": attr.string(),
    },
)

def _include_folders(include):
    """From CUDA 13 on, Thrust and CUB are in a subfolder, which only nvcc knows of."""
    return [include] + native.glob([include + "/cccl"], exclude_directories = 0, allow_empty = True)

def cuda_toolchain(platform, toolkit, target_directory, runtime, device_runtime, **settings):
    """Declare one platform's toolchain. Its static runtime lets a wheel load without an NVIDIA driver."""
    name = platform + "_cuda"
    include = "{}/targets/{}/include".format(toolkit, target_directory)
    cc.library(
        name = name + "_runtime",
        srcs = [device_runtime, runtime],
        hdrs = native.glob([include + "/**"]),
        includes = _include_folders(include),
        linkopts = ["-ldl", "-lrt"],
    )
    _toolkit(
        name = name,
        device_runtime = device_runtime,
        programs = native.glob([toolkit + path for path in _PROGRAMS]),
        runtime = name + "_runtime",
        target_directory = target_directory,
        toolkit = toolkit,
        **settings
    )
    native.toolchain(
        name = name + "_toolchain",
        target_settings = [":is_" + platform],
        toolchain = name,
        toolchain_type = ":cuda_toolchain_type",
    )

def _linked_impl(ctx):
    # Linked by path, because Bazel's symlinks in _solib would part them from the libraries that they load.
    flags = ["-Wl,--allow-shlib-undefined,--push-state,--as-needed"]
    flags += [file.path for file in ctx.files.libraries] + ["-Wl,--pop-state"]
    linker_input = cc.common.create_linker_input(
        owner = ctx.label,
        additional_inputs = depset(ctx.files.libraries),
        user_link_flags = flags,
    )
    return [cc.Info(linking_context = cc.common.create_linking_context(linker_inputs = depset([linker_input])))]

_linked = rule(implementation = _linked_impl, attrs = {"libraries": attr.label_list(allow_files = True)})

def nvidia_library(name, folders, libraries, cuda_headers):
    """Declare one of `cuda.libraries`. `folders` and `libraries` are keyed by platform."""
    for platform, folder in folders.items():
        target = "{}_{}".format(platform, name)
        _linked(name = target + "_link", libraries = [folder + "/lib/" + file for file in libraries[platform]])
        cc.library(
            name = target,
            hdrs = native.glob([folder + "/include/**", cuda_headers + "/**"]),
            data = native.glob([folder + "/lib/*"]),
            includes = [folder + "/include"] + _include_folders(cuda_headers),
            deps = [target + "_link"],
        )
    cc.library(
        name = name,
        deps = select(
            {":is_" + platform: ["{}_{}".format(platform, name)] for platform in folders},
            no_match_error = "NVIDIA's libraries cannot be part of a build's tools",
        ),
    )
