"""An aspect that lists what is in a target's binaries: external repositories, `data` and -march flags."""

load(":cc.bzl", "cc")

_Info = provider("Names of repositories, and rows.", fields = {
    "as_data": "Those in binaries that C++ targets have only as `data`.",
    "compiled": "Those whose code a binary gets by depending on the target.",
    "linked": "Those in the binaries at or below the target.",
    "rows": "Each `data` file and each flag for the native CPU, with its target.",
})

_INPUTS = ["src", "srcs", "template"]
_FLAGS = ["conlyopts", "copts", "cxxopts", "linkopts"]
_NOT_DATA = ["a", "lo", "o"]

def _sources(ctx, attribute):
    return [file for file in getattr(ctx.rule.files, attribute, []) if file.is_source]

def _is_library(file):
    return file.extension == "so" or ".so." in file.basename

def _targets_in(value):
    if type(value) == "dict":
        value = value.keys() + value.values()
    return [one for one in (value if type(value) == "list" else [value]) if type(one) == "Target"]

def _repositories(files):
    return {file.owner.workspace_name: None for file in files}.keys()

def _code_of(deps):
    """The repositories of the headers and the libraries that these dependencies bring."""
    infos = [dep[cc.Info] for dep in deps if cc.Info in dep]
    headers = depset(transitive = [info.compilation_context.headers for info in infos]).to_list()
    inputs = depset(transitive = [info.linking_context.linker_inputs for info in infos]).to_list()
    return _repositories(headers) + [one.owner.workspace_name for one in inputs if one.libraries]

def _is_linked(target, ctx):
    if ctx.rule.kind in ("cc_binary", "cc_shared_library"):
        return True
    return cc.Info not in target and any([action.mnemonic == "CppLink" for action in target.actions])

def _rows(ctx):
    files = [file for dep in getattr(ctx.rule.attr, "data", []) if not _is_ours(dep.label) for file in dep[DefaultInfo].files.to_list()]
    flags = [flag for name in _FLAGS for flag in getattr(ctx.rule.attr, name, []) if "=native" in flag]
    rows = ["runfile\t" + file.short_path for file in files if file.extension not in _NOT_DATA] + ["copt\t" + flag for flag in flags]
    return ["{}\t{}".format(row, ctx.label) for row in rows]

def _is_ours(label):
    return (label.package, label.workspace_name) == ("wheelyard", "")

def _impl(target, ctx):
    if "-exec" in ctx.bin_dir.path or _is_ours(ctx.label):
        return [_Info(as_data = depset(), compiled = depset(), linked = depset(), rows = depset())]
    attr, is_linked = ctx.rule.attr, _is_linked(target, ctx)
    is_code = is_linked or cc.Info in target
    below, data, deps = [], [], []
    for name in dir(attr):
        targets = _targets_in(getattr(attr, name, None))
        infos = [one[_Info] for one in targets if _Info in one]
        if name == "data" and is_code:
            data += infos
        elif is_code or not name.startswith("_"):
            below += infos
            deps += targets
    own = []
    if is_code:
        own = _repositories(getattr(ctx.rule.files, "srcs", []))
        own += _code_of(deps if is_linked else getattr(attr, "implementation_deps", []))
    else:  # A rule may copy or patch another repository's source, or pass on its prebuilt library.
        own = _repositories([file for name in _INPUTS for file in _sources(ctx, name)])
    compiled = depset(own, transitive = [one.compiled for one in below])
    shipped = [file for name in _INPUTS + ["data"] for file in _sources(ctx, name) if _is_library(file)]
    prebuilt = depset([] if is_code else _repositories(shipped))
    info = _Info(
        as_data = depset(transitive = [one.as_data for one in below + data] + [one.linked for one in data]),
        compiled = compiled,
        linked = depset(transitive = [prebuilt] + [one.linked for one in below] + ([compiled] if is_linked else [])),
        rows = depset(_rows(ctx) if is_code and ctx.rule.kind.startswith(("cc_", "cuda_")) else [], transitive = [one.rows for one in below + data]),
    )
    lines = ctx.actions.args().set_param_file_format("multiline")
    lines.add_all(info.linked, format_each = "linked\t%s")
    lines.add_all(info.as_data, format_each = "data\t%s")
    lines.add_all(info.rows)
    listing = ctx.actions.declare_file(ctx.label.name + ".wheelyard-linked")
    ctx.actions.write(listing, lines)
    return [info, OutputGroupInfo(wheelyard_linked = depset([listing]))]

linked = aspect(implementation = _impl, attr_aspects = ["*"], apply_to_generating_rules = True)
