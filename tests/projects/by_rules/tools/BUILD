py_binary(
    name = "describe",
    srcs = ["describe.py"],
    visibility = ["//visibility:public"],
)
