"""The locked Pythons, as toolchains of rules_python."""

load(":cc.bzl", "cc")
load(":rules_python.bzl", "rules_python")
load(":settings.bzl", "PYTHON_FLAG")

_UNUSED = ["**/__pycache__/**", "**/config-*/**", "**/idlelib/**", "**/test/**"]

def _declare_toolchain(name, rule, toolchain_type, conditions, **attributes):
    rule(name = name, tags = ["manual"], **attributes)
    native.toolchain(name = name + "_toolchain", toolchain = name, toolchain_type = toolchain_type, **conditions)

def python_toolchain(name, python, constraint, platform, folder, support_files, native_system = None):
    """Declare the toolchains of one Python, or with no `platform` those for build tools.

    Bazel takes the first match in name order, so the names of the latter must sort last. `native_system` is
    `sys.platform` for the running Python, which serves every target.
    """
    version = python.removesuffix("t")
    major, minor = version.split(".")
    native.config_setting(name = "is_" + name, flag_values = {PYTHON_FLAG: python})
    conditions = {
        "target_compatible_with": [] if native_system else ["@@platforms//cpu:" + constraint],
        "target_settings": [":is_" + name] + ([":is_" + platform] if platform else []),
    }
    native.filegroup(
        name = name + "_files",
        srcs = native.glob(
            [folder + path for path in ["/bin/*", "/lib/*.so*", "/lib/python" + python + "/**"]] + support_files,
            allow_empty = True,
            exclude = [folder + "/lib/" + path for path in _UNUSED],
        ),
        tags = ["manual"],
    )

    # features.bzl arrived in the same release of rules_python as this attribute.
    features = rules_python.features
    details = {"interpreter_version_info": {"major": major, "minor": minor}} if features else {}
    rules_python.runtime(
        name = name + "_runtime",
        files = [name + "_files"],
        interpreter = folder + "/bin/python3",
        python_version = "PY3",
        tags = ["manual"],
        **details
    )
    _declare_toolchain(name, rules_python.runtime_pair, rules_python.runtime_type, conditions, py3_runtime = name + "_runtime")

    if rules_python.cc_toolchain:
        cc.library(
            name = name + "_libpython",
            srcs = native.glob(["{}/lib/libpython{}.so*".format(folder, python)], allow_empty = True),
            tags = ["manual"],
            deps = [":python_headers"],
        )
        optional = {"libs": name + "_libpython"} if rules_python.has_libs else {}
        if getattr(features, "headers_abi3", False):
            optional["headers_abi3"] = ":python_headers"

        # These attributes arrived with py_extension. Their defaults would need a bazel_dep on platforms.
        if "//python/cc:py_extension.bzl" in getattr(features, "loadable_symbols", {}):
            optional |= {"platform_machine": constraint, "sys_platform": native_system or "linux"}
        _declare_toolchain(
            name + "_cc",
            rules_python.cc_toolchain,
            rules_python.cc_type,
            conditions,
            headers = ":python_headers",
            python_version = version,
            **optional
        )

def python_exec_tools(name):
    """Declare the exec tools toolchain, which runs the Python for build tools."""
    if rules_python.exec_tools:
        _declare_toolchain(name, rules_python.exec_tools, rules_python.exec_tools_type, {}, precompiler = rules_python.precompiler)
