"""Files that hold the version being built. A new version rebuilds only the targets that read them."""

load(":cc.bzl", "cc")
load(":settings.bzl", "TextInfo", "text_flag")

def _stamped_impl(ctx):
    ctx.actions.write(ctx.outputs.out, ctx.attr.template % ctx.attr.version[TextInfo].value)

_stamped = rule(
    implementation = _stamped_impl,
    attrs = {"out": attr.output(), "template": attr.string(), "version": attr.label()},
)

def version_files(name):
    """Declare the flag `name`, and the targets `version.txt`, `version.py` and `version_header`."""
    text_flag(name = name, build_setting_default = "0")
    for suffix, template in {
        "h": '#pragma once\n#define WHEELYARD_VERSION "%s"\n',
        "py": '__version__ = "%s"\n',
        "txt": "%s\n",
    }.items():
        _stamped(name = "stamp_" + suffix, out = "version." + suffix, template = template, version = name)
    cc.library(name = "version_header", hdrs = ["version.h"])
