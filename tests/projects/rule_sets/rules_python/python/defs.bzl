def py_runtime(**given):
    native.py_runtime(**given)

def py_binary(**given):
    native.py_binary(**given)

def py_library(**given):
    native.py_library(**given)

def py_test(**given):
    native.py_test(**given)

py_runtime_pair = rule(
    lambda ctx: [platform_common.ToolchainInfo(py2_runtime = None, py3_runtime = ctx.attr.py3_runtime[PyRuntimeInfo])],
    attrs = {"py2_runtime": attr.label(), "py3_runtime": attr.label()},
)

def _wheel(ctx):
    wheel = ctx.actions.declare_file(ctx.label.name + "-0-py3-none-any.whl")
    version = ctx.expand_make_variables("version", ctx.attr.version, {})
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [wheel.path, ctx.attr.distribution, version] + [file.path for file in ctx.files.deps],
        inputs = ctx.files.deps,
        outputs = [wheel],
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([wheel]))]

py_wheel = rule(
    _wheel,
    attrs = {
        "deps": attr.label_list(allow_files = True),
        "distribution": attr.string(),
        "version": attr.string(),
        "_tool": attr.label(default = ":make_wheel", executable = True, cfg = "exec"),
    },
)
