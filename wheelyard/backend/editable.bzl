"""The target that an editable install builds. Its manifest lists the outputs and their sources."""

_Info = provider("What a target is built from.", fields = ["sources", "packages", "libraries"])

def _is_toolchain(label):
    return label.package == "wheelyard" and not label.workspace_name

def _merge(targets, packages = [], libraries = []):
    below = [target[_Info] for target in targets if _Info in target]
    files = [target.files for target in targets if _Info not in target and DefaultInfo in target]
    sources = [file for file in depset(transitive = files).to_list() if file.is_source]
    return _Info(
        sources = depset(sources, transitive = [one.sources for one in below]),
        packages = depset(packages, transitive = [one.packages for one in below]),
        libraries = depset(libraries, transitive = [one.libraries for one in below]),
    )

def _dependencies(attributes):
    found = []
    for name in dir(attributes):
        value = getattr(attributes, name, None)
        if type(value) == "dict":
            value = value.keys() + value.values()
        found += [one for one in (value if type(value) == "list" else [value]) if type(one) == "Target"]
    return found

def _aspect_impl(target, ctx):
    if _is_toolchain(ctx.label):
        return [_merge([])]
    libraries = []
    if ctx.rule.kind in ("cc_binary", "cc_shared_library") and "-exec" not in ctx.bin_dir.path:
        runfiles = target[DefaultInfo].default_runfiles.files.to_list()
        libraries = [file for file in runfiles if "/_solib_" in file.path and not _is_toolchain(file.owner)]
    package = "/".join([part for part in (ctx.label.workspace_root, ctx.label.package) if part])
    return [_merge(_dependencies(ctx.rule.attr), [package], libraries)]

_aspect = aspect(implementation = _aspect_impl, attr_aspects = ["*"], apply_to_generating_rules = True)

def _name_of(file, label):
    """The path relative to the target's package, as in a folder of `files`."""
    path = file.short_path.split("/", 2)[2] if file.short_path.startswith("../") else file.short_path
    return path.removeprefix(label.package + "/")

def _manifest_impl(ctx):
    info, rows = _merge(ctx.attr.targets), []
    for number, target in enumerate(ctx.attr.targets):
        rows += [("output", file.path, str(number), _name_of(file, target.label)) for file in target.files.to_list()]
    rows += [("library", file.path) for file in info.libraries.to_list()]
    rows += [("source", file.path) for file in info.sources.to_list()]
    rows += [("package", path) for path in info.packages.to_list()]
    manifest = ctx.actions.declare_file("wheelyard_manifest.tsv")
    ctx.actions.write(manifest, "".join(["\t".join(row) + "\n" for row in rows]))
    outputs = [target.files for target in ctx.attr.targets]
    return [DefaultInfo(files = depset([manifest], transitive = outputs + [info.libraries]))]

manifest = rule(
    implementation = _manifest_impl,
    attrs = {"targets": attr.label_list(allow_files = True, aspects = [_aspect])},
)
