"""The CUDA toolkit, as a toolchain for each platform."""

load(":cc.bzl", "cc")

_PROGRAMS = ["/bin/**", "/lib/*.so*", "/targets/*/nvvm/bin/*", "/targets/*/nvvm/libdevice/*"]

def _toolkit_impl(ctx):
    architectures = [
        "-gencode=arch=compute_{0},code=sm_{0}".format(capability)
        for capability in ctx.attr.capabilities
    ]
    if ctx.attr.ptx_capability:
        architectures.append("-gencode=arch=compute_{0},code=compute_{0}".format(ctx.attr.ptx_capability))

    # A machine's own nvcc knows where its headers are.
    target = [] if ctx.attr.target_directory == "native" else ["--target-directory", ctx.attr.target_directory]
    return [platform_common.ToolchainInfo(
        nvcc = "{}/{}/bin/nvcc".format(ctx.label.package, ctx.attr.toolkit),
        programs = depset(ctx.files.programs),
        flags = target + architectures,
        headers = ctx.attr.headers[cc.Info],
        runtime = ctx.file.runtime,
        device_runtime = ctx.file.device_runtime,
        seed_flags = ctx.attr.seed_flags,
    )]

_toolkit = rule(
    implementation = _toolkit_impl,
    attrs = {
        "capabilities": attr.string_list(),
        "device_runtime": attr.label(allow_single_file = True),
        "headers": attr.label(providers = [cc.Info]),
        "programs": attr.label_list(allow_files = True),
        "ptx_capability": attr.string(),
        "runtime": attr.label(allow_single_file = True),
        "seed_flags": attr.string_list(),
        "target_directory": attr.string(),
        "toolkit": attr.string(),
    },
)

def _include_folders(include):
    """From CUDA 13 on, Thrust and CUB are in a subfolder, which only nvcc knows of."""
    return [include] + native.glob([include + "/cccl"], exclude_directories = 0, allow_empty = True)

def cuda_toolchain(platform, toolkit, target_directory, **settings):
    """Declare one platform's toolchain. Its static runtime lets a wheel load without an NVIDIA driver."""
    name = platform + "_cuda"
    include = "{}/targets/{}/include".format(toolkit, target_directory)
    cc.library(
        name = name + "_headers",
        hdrs = native.glob([include + "/**"]),
        includes = _include_folders(include),
    )
    _toolkit(
        name = name,
        headers = name + "_headers",
        programs = native.glob([toolkit + path for path in _PROGRAMS], allow_empty = True),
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
