"""The CUDA toolkit, as a toolchain for each platform."""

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
        seed_flags = ctx.attr.seed_flags,
    )]

_toolkit = rule(
    implementation = _toolkit_impl,
    attrs = {
        "capabilities": attr.string_list(),
        "programs": attr.label_list(allow_files = True),
        "ptx_capability": attr.string(),
        "runtime": attr.label(providers = [cc.Info]),
        "seed_flags": attr.string_list(),
        "target_directory": attr.string(),
        "toolkit": attr.string(),
    },
)

def cuda_toolchain(platform, toolkit, target_directory, runtime, **settings):
    """Declare one platform's toolchain. Its static runtime lets a wheel load without an NVIDIA driver."""
    name = platform + "_cuda"
    include = "{}/targets/{}/include".format(toolkit, target_directory)
    cc.library(
        name = name + "_runtime",
        srcs = [runtime],
        hdrs = native.glob([include + "/**"]),
        includes = [include],
        linkopts = ["-ldl", "-lrt"],
    )
    _toolkit(
        name = name,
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
