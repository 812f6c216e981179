"""Stand-ins for the three rules of rules_shell."""

def _impl(ctx, is_program):
    outputs = ctx.files.srcs
    program = None
    if is_program:
        if len(outputs) != 1:
            fail("srcs must name exactly one file")
        program = ctx.actions.declare_file(ctx.label.name)
        ctx.actions.symlink(output = program, target_file = outputs[0], is_executable = True)
        outputs = outputs + [program]
    runfiles = ctx.runfiles(outputs + ctx.files.data + ctx.files.deps).merge_all([
        dependency[DefaultInfo].default_runfiles
        for dependency in ctx.attr.srcs + ctx.attr.data + ctx.attr.deps
    ])
    info = DefaultInfo(executable = program, files = depset(outputs), runfiles = runfiles)
    if not is_program:
        return [info]
    env = {
        name: ctx.expand_make_variables("env", ctx.expand_location(value, ctx.attr.data), {})
        for name, value in ctx.attr.env.items()
    }
    return [info, RunEnvironmentInfo(environment = env, inherited_environment = ctx.attr.env_inherit)]

_FILES = {name: attr.label_list(allow_files = True) for name in ["data", "deps", "srcs"]}
_PROGRAM = _FILES | {"env": attr.string_dict(), "env_inherit": attr.string_list()}

sh_binary = rule(lambda ctx: _impl(ctx, True), attrs = _PROGRAM, executable = True)
sh_library = rule(lambda ctx: _impl(ctx, False), attrs = _FILES)
sh_test = rule(lambda ctx: _impl(ctx, True), attrs = _PROGRAM, test = True)
