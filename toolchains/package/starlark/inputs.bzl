"""An aspect that lists the BUILD file and the source files of each target in a build."""

_Info = provider("Listings of input files.", fields = ["listings"])

def _targets_in(value):
    if type(value) == "dict":
        value = value.keys() + value.values()
    return [one for one in (value if type(value) == "list" else [value]) if type(one) == "Target"]

def _is_ours(label):
    return (label.package, label.workspace_name) == ("wheelyard", "")

def _impl(_target, ctx):
    if _is_ours(ctx.label):
        return [_Info(listings = depset())]
    below, sources = [], []
    for name in dir(ctx.rule.attr):
        for dep in _targets_in(getattr(ctx.rule.attr, name, None)):
            if _Info in dep:
                below.append(dep[_Info].listings)
            elif DefaultInfo in dep and not _is_ours(dep.label):
                sources += [file.path for file in dep[DefaultInfo].files.to_list() if file.is_source]

    # A listing for each target. One for each test's whole graph would grow quadratically.
    lines = ctx.actions.args().set_param_file_format("multiline")
    lines.add("/".join([ctx.label.workspace_root or ".", ctx.label.package, ctx.build_file_path.rpartition("/")[2]]))
    lines.add_all(sources)
    listing = ctx.actions.declare_file(ctx.label.name + ".wheelyard-inputs")
    ctx.actions.write(listing, lines)
    listings = depset([listing], transitive = below)
    return [_Info(listings = listings), OutputGroupInfo(wheelyard_inputs = listings)]

inputs = aspect(implementation = _impl, attr_aspects = ["*"], apply_to_generating_rules = True)
