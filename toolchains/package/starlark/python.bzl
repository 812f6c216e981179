"""The headers of the target Python."""

load(":cc.bzl", "cc")
load(":settings.bzl", "PYTHON_FLAG", "TextInfo")

# Forces Py_LIMITED_API. Otherwise a macro could inline one Python's struct layout, which the audit cannot see.
_DEFINE_LIMITED_API = """ && rm "$2/Python.h" && {
  printf '#ifndef Py_LIMITED_API\\n#define Py_LIMITED_API 0x03%02x0000\\n#endif\\n' "$3"
  cat "$1/Python.h"
} >"$2/Python.h"
"""

def _headers_impl(ctx):
    version = ctx.attr.version[TextInfo].value
    source = "{}/{}".format(ctx.label.package, ctx.attr.folders[version])

    # One path for every version keeps command lines the same. Bazel then recompiles only the
    # files that include one of these headers.
    copy = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        inputs = [file for file in ctx.files.srcs if file.path.startswith(source + "/")],
        outputs = [copy],
        command = 'cp -RL "$1"/. "$2"' + (_DEFINE_LIMITED_API if version in ctx.attr.limited else ""),
        arguments = [source, copy.path, version.removeprefix("3.")],
        mnemonic = "PythonHeaders",
        progress_message = "Selecting the headers of Python " + version,
        use_default_shell_env = True,
    )
    context = cc.common.create_compilation_context(
        headers = depset([copy]),
        system_includes = depset([copy.path]),
    )
    return [cc.Info(compilation_context = context)]

_headers = rule(
    implementation = _headers_impl,
    attrs = {
        "folders": attr.string_dict(),
        "limited": attr.string_list(),
        "srcs": attr.label_list(allow_files = True),
        "version": attr.label(),
    },
    provides = [cc.Info],
)

def python_headers(name, by_platform, for_tools, limited):
    """`by_platform` maps each platform and Python version to a folder of headers.

    `for_tools` maps versions to the host's folders. The versions in `limited` offer only the stable ABI.
    """
    choices = {":is_" + platform: folders for platform, folders in by_platform.items()}
    choices["//conditions:default"] = for_tools
    _headers(
        name = name,
        folders = select(choices),
        limited = limited,
        srcs = select({
            condition: native.glob([folder + "/**" for folder in folders.values()], allow_empty = True)
            for condition, folders in choices.items()
        }),
        version = PYTHON_FLAG,
    )
