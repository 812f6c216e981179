"""The version that is being built, in files. Only what reads one is built again for a new version."""

_VersionInfo = provider("The version of the wheels.", fields = ["value"])

_version_flag = rule(
    implementation = lambda ctx: [_VersionInfo(value = ctx.build_setting_value)],
    build_setting = config.string(flag = True),
)

def _stamped_impl(ctx):
    ctx.actions.write(ctx.outputs.out, ctx.attr.template % ctx.attr.version[_VersionInfo].value)

_stamped = rule(
    implementation = _stamped_impl,
    attrs = {"out": attr.output(), "template": attr.string(), "version": attr.label()},
)

def version_files(name):
    """The flag `name`, and the targets `version.txt`, `version.py` and `version_header`."""
    _version_flag(name = name, build_setting_default = "0")
    for suffix, template in {
        "h": '#pragma once\n#define WHEELYARD_VERSION "%s"\n',
        "py": '__version__ = "%s"\n',
        "txt": "%s\n",
    }.items():
        _stamped(name = "stamp_" + suffix, out = "version." + suffix, template = template, version = name)
    native.cc_library(name = "version_header", hdrs = ["version.h"])
