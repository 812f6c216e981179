"""An aspect that builds only the generated headers and sources of C++ targets, for editors."""

load(":cc.bzl", "cc")

_Info = provider("Generated files.", fields = ["files"])
_CODE = ["c", "cc", "cpp", "cu", "cuh", "cxx", "def", "h", "hh", "hpp", "hxx", "inc", "inl"]

def _impl(target, ctx):
    below, headers = [], []
    for name in dir(ctx.rule.attr):
        value = getattr(ctx.rule.attr, name, None)
        for dep in value if type(value) == "list" else [value]:
            if type(dep) == "Target" and _Info in dep:
                below.append(dep[_Info].files)
    if cc.Info in target:
        headers = target[cc.Info].compilation_context.headers.to_list()
    is_code = cc.Info in target or ctx.rule.kind.startswith("cc_")
    sources = [file for file in getattr(ctx.rule.files, "srcs", []) if is_code and (file.extension in _CODE or file.is_directory)]
    files = depset([file for file in headers + sources if not file.is_source], transitive = below)
    return [_Info(files = files), OutputGroupInfo(wheelyard_generated = files)]

generated = aspect(implementation = _impl, attr_aspects = ["*"], apply_to_generating_rules = True)
