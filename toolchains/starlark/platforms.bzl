"""Platforms, their C++ toolchains, and the emulator that runs their tests."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")
load(":cc.bzl", "cc")

_TOOL_NAMES = ["ar", "cpp", "dwp", "gcc", "gcov", "ld", "llvm-cov", "nm", "objcopy", "objdump", "strip"]
_TOOLS = {name: "gcov" if name == "llvm-cov" else name for name in _TOOL_NAMES}

_PROGRAMS = ["/**/bin/*", "/lib/*.so*", "/libexec/gcc/*/*/*"]

# Without these GCC reports headers by their absolute paths, which differ between machines.
_RELATIVE_PATHS = ["-no-canonical-prefixes", "-fno-canonical-system-headers"]

_FIXED_TIME = ["-Wno-builtin-macro-redefined"] + [
    "-D__{}__=\"redacted\"".format(name)
    for name in ["DATE", "TIME", "TIMESTAMP"]
]

def glibc_constraints(versions):
    native.constraint_setting(name = "glibc")
    for version in versions:
        native.constraint_value(name = "glibc_" + version, constraint_setting = ":glibc")

def cc_platform(name, constraint, cpu, triple, glibc, gcc, sysroot):
    """Declare a platform and its toolchain, or with no `glibc` only the toolchain for build tools."""
    constraints = ["@@platforms//os:linux", "@@platforms//cpu:" + constraint]
    if glibc:
        constraints.append(":glibc_" + glibc)
        native.platform(name = name, constraint_values = constraints)
        native.config_setting(name = "is_" + name, constraint_values = constraints)

    root = native.package_name() + "/"
    cc_toolchain_config(
        name = name + "_config",
        abi_libc_version = "glibc",
        abi_version = "gcc",
        builtin_sysroot = root + sysroot,
        compile_flags = ["-fstack-protector", "-Wall", "-fno-omit-frame-pointer", "-isystem" + root + "include"],
        compiler = "gcc",
        cpu = cpu,
        dbg_compile_flags = ["-g"],
        host_system_name = "local",
        link_flags = _RELATIVE_PATHS + [
            "-Wl,-z,relro,-z,now",
            # manylinux allows only an old libstdc++, so each binary carries its own. Exported,
            # it would mix with the copies in other extensions and corrupt their heaps.
            "-static-libgcc",
            "-Wl,--exclude-libs,libstdc++.a:libgcc.a:libgcc_eh.a",
            "-B{}{}/linker/".format(root, gcc),
        ],
        link_libs = ["-l:libstdc++.a", "-lm", "-pthread"],
        opt_compile_flags = [
            "-g0",
            "-O2",
            "-D_FORTIFY_SOURCE=1",
            "-DNDEBUG",
            "-ffunction-sections",
            "-fdata-sections",
        ],
        opt_link_flags = ["-Wl,--gc-sections"],
        target_libc = "glibc",
        target_system_name = triple,
        tool_paths = {key: "{}/bin/{}-{}".format(gcc, triple, tool) for key, tool in _TOOLS.items()},
        toolchain_identifier = name,
        unfiltered_compile_flags = _RELATIVE_PATHS + _FIXED_TIME,
    )

    # The sandbox symlinks every input of every action, so each action gets only the files it needs.
    headers = native.glob([gcc + "/**/include*/**", sysroot + "/usr/include/**", "include/*"])
    programs = native.glob([gcc + path for path in _PROGRAMS])
    libraries = native.glob(
        [gcc + "/**", sysroot + "/lib*/*", sysroot + "/usr/lib*/*"],
        exclude = [gcc + path for path in _PROGRAMS + ["/**/include*/**"]],
    )
    native.filegroup(name = name + "_programs", srcs = programs)
    native.filegroup(name = name + "_compiling", srcs = programs + headers)
    native.filegroup(name = name + "_linking", srcs = programs + libraries)
    native.filegroup(name = name + "_all", srcs = programs + headers + libraries)
    cc.toolchain(
        name = name + "_cc",
        all_files = name + "_all",
        ar_files = name + "_programs",
        as_files = name + "_compiling",
        compiler_files = name + "_compiling",
        dwp_files = name + "_programs",
        linker_files = name + "_linking",
        objcopy_files = name + "_programs",
        strip_files = name + "_programs",
        supports_param_files = True,
        toolchain_config = name + "_config",
    )

    # Bazel takes the first match in name order, so "tools" comes after each "manylinux".
    native.toolchain(
        name = name + "_toolchain",
        target_compatible_with = constraints,
        toolchain = name + "_cc",
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )

def test_toolchain(platform, toolchain_type):
    """Let Bazel 9 run tests on an execution platform that differs from the target platform."""
    native.toolchain(
        name = platform + "_test_toolchain",
        target_settings = [":is_" + platform],
        toolchain = "@bazel_tools//tools/test:empty_toolchain",
        toolchain_type = toolchain_type,
    )

def _emulator_impl(ctx):
    program = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = program, target_file = ctx.file.script, is_executable = True)
    return [DefaultInfo(executable = program, runfiles = ctx.runfiles(ctx.files.data))]

_emulator = rule(
    implementation = _emulator_impl,
    attrs = {"data": attr.label_list(allow_files = True), "script": attr.label(allow_single_file = True)},
    executable = True,
)

def emulator(name, files):
    """Declare the program that tests get as --run_under."""
    _emulator(name = name, data = native.glob(files), script = name + ".sh")
