genrule(
    name = "made",
    outs = ["made.py"],
    cmd = "$(location //tools:describe) > $@",
    tools = ["//tools:describe"],
)
