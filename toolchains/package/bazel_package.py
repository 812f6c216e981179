"""Generate the Bazel package `//wheelyard` from installed components.

Each component is symlinked into the package under a name that includes its digest, and its files
are declared inputs of the actions that use them. No action names an absolute path.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from wheelyard.core import files, instruments
from wheelyard.core.matrix import Build, first_of_each_platform
from wheelyard.core.platforms import Platform
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.cxx import wrappers
from wheelyard.toolchains.cxx.flags import Flags
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package import cuda_targets, package_targets, python_toolchain
from wheelyard.toolchains.package import texts as package_files
from wheelyard.toolchains.package.build_file import BuildFile
from wheelyard.toolchains.package.rule_sets import RuleSets, Target
from wheelyard.toolchains.python.packages import Installed

PACKAGE = "wheelyard"

_ZLIB = "lib/libz.so.1"
_DO_NOT_SEARCH = (
    "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN"
)


def write(
    tools: LockedTools, builds: Sequence[Build], rule_sets: RuleSets, *, with_host_tools: bool
) -> Path:
    """Write the package, and return the folder to add to Bazel's --package_path."""
    platforms = list(dict.fromkeys(build.platform for build in builds))
    package = BuildFile(tools, platforms)
    _add_platforms(package, builds, with_host_tools)
    _add_python_headers(package, builds)
    _add_interpreters(package, builds)
    cuda_targets.add(package)
    installed = {build: tools.packages(build) for build in builds}
    package_targets.add(package, package.config, installed, partial(_link_package, package))
    if test_type := rule_sets.get(Target.TEST_TYPE):
        for platform in platforms:
            package.call("test_toolchain", platform=str(platform), toolchain_type=test_type)
    if Target.PYTHON_RUNTIME_TYPE in rule_sets:
        _add_python_toolchains(package, builds)
    texts = package_files.render(package, rule_sets)
    links = {}
    for name, target in package.links.items():
        links[name] = "../" * (name.count("/") + 3) + f"toolchains/{target}"
        texts[str(Path(name).with_name(_DO_NOT_SEARCH))] = ""
    folder = files.cache_folder() / "bazel-packages" / files.digest(texts, links)[:20]
    return files.make_once(folder, lambda new: files.write_tree(new / PACKAGE, texts, links))


def python_repository(
    package_path: Path, tools: LockedTools, build: Build, *, for_tools: bool
) -> Path:
    """Write the repository that overrides a Python that rules_python would download."""
    interpreter = tools.components.tools_build(build) if for_tools else build
    name = _toolchain_name(build, for_tools=for_tools)
    return python_toolchain.write_repository(package_path / PACKAGE, name, str(interpreter))


def _link_package(package: BuildFile, installed: Installed, path: str) -> str:
    package.links[installed.folder.name] = installed.folder.name
    return f"{installed.folder.name}/{path}"


def _toolchain_name(build: Build, *, for_tools: bool) -> str:
    return f"python_tools_{build.python_tag}" if for_tools else f"python_{build}"


def _add_platforms(package: BuildFile, builds: Sequence[Build], with_host_tools: bool) -> None:
    components, platforms = package.components, package.platforms
    if package.config.uses_project_compiler:
        package.call("platforms_by_flag", name="platform", platforms=list(map(str, platforms)))
    else:
        package.call("glibc_constraints", versions=sorted({one.glibc for one in platforms}))
    for build in first_of_each_platform(builds):
        if compiler := components.compiler(build.platform):
            _add_compiler(package, compiler, build.platform)
        _add_runner(package, build)
    if with_host_tools and components.host_compiler:
        _add_compiler(package, components.host_compiler, None)


def _add_compiler(package: BuildFile, compiler: list[Component], platform: Platform | None) -> None:
    """Without a platform it is for build tools, which link libstdc++ statically."""
    name, arch = (str(platform), platform.arch) if platform else ("tools", package.components.host)
    gcc, sysroot, runtime, *clang = map(package.link, compiler)
    ld = f"{clang[0]}/bin/ld.lld" if clang else f"{gcc}/bin/{arch.triple}-ld"
    libraries = package.link_libraries(platform) if platform else [runtime]
    scripts = wrappers.linker(ld, runtime, libraries)
    debug_info = platform is not None and package.config.debug_info
    has_coverage = platform is not None and package.config.instrument == instruments.COVERAGE
    if clang:
        gcc_folder, *_, clang_folder = map(package.tools.folder, compiler)
        scripts |= wrappers.clang(arch, clang_folder, gcc_folder, runtime)
    else:
        scripts |= wrappers.gcc(arch, gcc, debug_info=debug_info, coverage=has_coverage)
    package.scripts |= {f"{name}_wrappers/{file}": text for file, text in scripts.items()}
    is_static = platform is None or package.config.links_runtime_statically
    flags = Flags(PACKAGE, f"{name}_wrappers", runtime, is_static, bool(clang))
    package.call(
        "cc_platform",
        name=name,
        constraint=arch.spelled.bazel_constraint,
        cpu=arch.spelled.bazel_cpu,
        triple=arch.triple,
        glibc=platform.glibc if platform else "",
        gcc=gcc,
        clang="".join(clang),
        sysroot=sysroot,
        runtime=runtime,
        flags={
            kind: getattr(flags, kind) for kind in ("compile", "reproducible", "link", "libraries")
        },
        debug_info=int(debug_info),  # JSON's `true` is not Starlark.
    )


def _add_runner(package: BuildFile, build: Build) -> None:
    platform, name = build.platform, f"{build.platform}_runner"
    emulator, libraries = package.link_emulator(platform), package.link_libraries(platform)
    globs = package.files_to_run(platform)
    prefix = package.tools.folder(package.components.python(build))
    if emulator and (prefix / _ZLIB).exists():  # manylinux promises it, and cuDNN needs it.
        package.links[f"{platform}_zlib/{_ZLIB}"] = f"{prefix.name}/{_ZLIB}"
        libraries.append(f"{platform}_zlib")
        globs.append(f"{platform}_zlib/{_ZLIB}")
    if emulator or libraries:
        package.scripts[f"{name}.sh"] = wrappers.runner(
            platform.arch, libraries, emulator, instruments.ALL.get(package.config.instrument)
        )
        package.call("runner", name=name, files=globs)


def _add_python_headers(package: BuildFile, builds: Sequence[Build]) -> None:
    def folder(build: Build) -> str:
        return package.link(package.components.python(build), f"include/python{build.python}")

    headers: dict[str, dict[str, str]] = {}
    for build in builds:
        headers.setdefault(str(build.platform), {})[build.python] = folder(build)
    package.call(
        "python_headers",
        name="python_headers",
        by_platform=headers,
        for_tools={one.python: folder(package.tools.components.tools_build(one)) for one in builds},
        limited=sorted({one.python for one in builds if package.config.is_abi3(one)}),
    )


def _add_interpreters(package: BuildFile, builds: Sequence[Build]) -> None:
    """Add a prefix for each Python, whose `bin/python3` starts it, under qemu if needed."""
    for build in dict.fromkeys([*builds, *map(package.tools.components.tools_build, builds)]):
        prefix = package.tools.folder(package.components.python(build))
        python = f"python{build.python}"
        # Link only what Python needs: setup.py scripts often walk all of Bazel's symlinks.
        libraries = (f"lib/{path.name}" for path in sorted(prefix.glob("lib/*.so*")))
        for inner in (f"bin/{python}", f"include/{python}", f"lib/{python}", *libraries):
            package.links[f"{build}/{inner}"] = f"{prefix.name}/{inner}"
        emulator = package.link_emulator(build.platform)
        path = package.link_libraries(build.platform) if build in builds else []
        instrument = instruments.ALL.get(package.config.instrument) if path else None
        exports = instrument.exports(for_python=True) if instrument else ""
        launcher = python_toolchain.launcher(build, path, emulator, exports)
        package.scripts[f"{build}/bin/python3"] = launcher


def _add_python_toolchains(package: BuildFile, builds: Sequence[Build]) -> None:
    for build in builds:
        _add_python_toolchain(package, build, for_tools=False)
    for build in {one.python: one for one in builds}.values():
        _add_python_toolchain(package, build, for_tools=True)
    package.call("python_exec_tools", name="python_exec_tools")


def _add_python_toolchain(package: BuildFile, build: Build, *, for_tools: bool) -> None:
    interpreter = package.tools.components.tools_build(build) if for_tools else build
    arch = package.components.host if for_tools else build.platform.arch
    package.call(
        "python_toolchain",
        name=_toolchain_name(build, for_tools=for_tools),
        python=build.python,
        constraint=arch.spelled.bazel_constraint,
        platform="" if for_tools else str(build.platform),
        folder=str(interpreter),
        support_files=package.files_to_run(interpreter.platform),
    )
