def extension(name, srcs):
    native.cc_binary(
        name = name + ".so",
        srcs = srcs,
        copts = ["-DLIMITED_API=$(py-limited-api)", "-DRULES_VERSION=$(python_version)"],
        linkshared = True,
        toolchains = [Label(":py-limited-api"), Label("@rules_python//python/config_settings:python_version")],
        deps = [Label("@rules_python//python/cc:current_py_cc_headers")],
    )

def nanobind_stubgen(name, module):
    script = Label(":write_stub.py")
    native.py_binary(name = name, srcs = [script], main = script, args = ["$(rootpath %s)" % module], data = [module])
