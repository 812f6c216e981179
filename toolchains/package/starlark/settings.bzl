"""Build settings, and the config_settings for select() that read them."""

PYTHON_FLAG = "//wheelyard_python:version"

TextInfo = provider("The value of a flag.", fields = ["value"])

text_flag = rule(
    implementation = lambda ctx: [TextInfo(value = ctx.build_setting_value)],
    build_setting = config.string(flag = True),
)

def cuda_setting(name, enabled):
    text_flag(name = name + "_flag", build_setting_default = enabled)
    native.config_setting(name = name, flag_values = {name + "_flag": "yes"})

def platforms_by_flag(name, platforms):
    """Select the platform by a flag, for a project that has its own compiler and platforms."""
    text_flag(name = name, build_setting_default = "")
    for platform in platforms:
        native.config_setting(name = "is_" + platform, flag_values = {name: platform})
