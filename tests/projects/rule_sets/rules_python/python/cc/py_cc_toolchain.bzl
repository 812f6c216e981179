_TYPE = Label(":toolchain_type")

py_cc_toolchain = rule(
    lambda ctx: [platform_common.ToolchainInfo(headers = ctx.attr.headers[CcInfo])],
    attrs = {"headers": attr.label(), "python_version": attr.string()},
)

current_headers = rule(lambda ctx: [ctx.toolchains[_TYPE].headers], toolchains = [_TYPE])
