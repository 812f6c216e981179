flag = rule(
    lambda ctx: [platform_common.TemplateVariableInfo({ctx.label.name: ctx.build_setting_value})],
    build_setting = config.string(flag = True),
)
