_BUILD = """package(default_visibility = ["//visibility:public"])
exports_files(["root/bin/nvcc"])
cc_library(
    name = "runtime",
    srcs = ["root/lib64/libcudadevrt.a"] + glob(["root/lib64/libcudart.so*"]) + ["root/lib64/libculibos.a"],
    linkopts = ["-ldl", "-lrt"],
)
"""

def _toolkit(ctx):
    ctx.symlink(ctx.getenv("CUDA_PATH"), "root")
    ctx.file("BUILD", _BUILD)

toolkit = repository_rule(_toolkit)

def cuda_library(name, srcs):
    nvcc = Label("@cuda//:root/bin/nvcc")
    native.genrule(
        name = name + "_object",
        srcs = srcs,
        outs = [name + ".pic.o"],
        cmd = "$(location %s) -ccbin $(CC) -Xcompiler $(CC_FLAGS) -Xcompiler -fPIC -c $< -o $@ " % nvcc +
              "$$(echo ';$(archs)' | sed 's/;/ -gencode arch=/g; s/:/,code=/g')",
        toolchains = [Label(":archs"), "@bazel_tools//tools/cpp:current_cc_toolchain", "@bazel_tools//tools/cpp:cc_flags"],
        tools = [nvcc],
    )
    native.cc_library(name = name, srcs = [name + ".pic.o"], deps = [Label("@cuda//:runtime")])
