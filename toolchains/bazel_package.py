"""Presents installed components to Bazel, as the package `//wheelyard`.

Each component is linked into the package under a name that holds its digest, and its files are
inputs of the actions that use them. No action names a path of the machine.
"""

import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.platforms import Arch, Build, Platform
from wheelyard.toolchains import python_toolchain
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.rule_sets import BUILT_IN_RUNTIME_TYPE, RuleSets, Target, repository_of
from wheelyard.toolchains.store import Store

PACKAGE = "wheelyard"

_LOADS = """load(":cuda_toolchain.bzl", "cuda_toolchain")
load(":platforms.bzl", "cc_platform", "emulator", "glibc_constraints", "test_toolchain")
load(":python.bzl", "python_headers")
load(":settings.bzl", "cuda_setting", "platforms_by_flag")
load(":version.bzl", "version_files")

package(default_visibility = ["//visibility:public"])

toolchain_type(name = "cuda_toolchain_type")

version_files(name = "version")
"""


_FROM_RULES_CC = """load("{0}//cc:cc_library.bzl", _cc_library = "cc_library")
load("{0}//cc/common:cc_common.bzl", _cc_common = "cc_common")
load("{0}//cc/common:cc_info.bzl", _CcInfo = "CcInfo")
load("{0}//cc/toolchains:cc_toolchain.bzl", _cc_toolchain = "cc_toolchain")

cc = struct(common = _cc_common, Info = _CcInfo, library = _cc_library, toolchain = _cc_toolchain)
"""
# For --run_under: runs a binary under qemu, and a script as it is.
_EMULATOR = """#!/bin/sh
program=$1 && shift
while [ ! -f "$program" ] && [ $# -gt 0 ]; do # `bazel run` splits its path at spaces.
  program="$program $1" && shift
done
set -- "$program" "$@"
[ "$(head -c 4 "$1" | tail -c 3)" = ELF ] || exec "$@"
here=${{0%/*}}
[ -d "$here/{qemu}" ] || here=$TEST_SRCDIR/$TEST_WORKSPACE/wheelyard
exec "$here/{qemu}/bin/qemu-execve-{arch}" -L "$here/{sysroot}" "$@"
"""
_PYTHON_LOADS = 'load(":python_toolchain.bzl", "python_exec_tools", "python_toolchain")\n'
_DO_NOT_SEARCH = (
    "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN"
)


def present(
    store: Store, builds: Sequence[Build], rule_sets: RuleSets, *, with_host_tools: bool
) -> Path:
    """Write the package, and return the folder to put on Bazel's package path."""
    package = _Package(store)
    platforms = list(dict.fromkeys(build.platform for build in builds))
    package.add_platforms(platforms, with_host_tools)
    package.add_python_headers(builds)
    package.add_interpreters(builds)
    package.add_cuda(platforms)
    starlark = resources.files("wheelyard.toolchains") / "starlark"
    texts = {file.name: file.read_text(encoding="utf-8") for file in starlark.iterdir()}
    texts["include/assert.h"] = texts.pop("assert.h")
    if rules_cc := rule_sets.get(Target.CC_COMMON):
        texts["cc.bzl"] = _FROM_RULES_CC.format(repository_of(rules_cc))
    if test_type := rule_sets.get(Target.TEST_TYPE):
        package.add_test_toolchains(platforms, test_type)
    loads = _LOADS
    if Target.PYTHON_RUNTIME_TYPE in rule_sets:
        package.add_python_toolchains(builds)
        if rule_sets[Target.PYTHON_RUNTIME_TYPE] != BUILT_IN_RUNTIME_TYPE:
            texts["rules_python.bzl"] = python_toolchain.rules(rule_sets)
        loads = _PYTHON_LOADS + loads
    texts["BUILD.bazel"] = "\n".join([loads, *package.calls])
    texts |= package.scripts

    def fill(folder: Path) -> None:
        for name in (*texts, *package.links):
            (folder / PACKAGE / name).parent.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / PACKAGE / name).write_text(text, encoding="utf-8")
        for name in package.scripts:
            (folder / PACKAGE / name).chmod(0o755)
        for name, target in package.links.items():
            up = "../" * (name.count("/") + 3)
            (folder / PACKAGE / name).symlink_to(f"{up}toolchains/{target}")
            (folder / PACKAGE / name).with_name(_DO_NOT_SEARCH).touch()

    name = files.digest(texts, package.links)[:20]
    return files.make_once(files.cache_folder() / "presented" / name, fill)


def python_repository(presented: Path, store: Store, build: Build, *, for_tools: bool) -> Path:
    """What takes the place of a Python that rules_python would download."""
    runs = store.tools_build(build) if for_tools else build
    name = _toolchain_name(build, for_tools=for_tools)
    return python_toolchain.replacement(presented / PACKAGE, name, str(runs))


def _toolchain_name(build: Build, *, for_tools: bool) -> str:
    return f"python_tools_{build.python_tag}" if for_tools else f"python_{build}"


class _Package:
    """Collects the BUILD file's calls, and the links that they name."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._parts = store.components
        self.calls: list[str] = []
        self.links: dict[str, str] = {}
        self.scripts: dict[str, str] = {}

    def add_platforms(self, platforms: Sequence[Platform], with_host_tools: bool) -> None:
        if self._parts.config.uses_project_compiler:
            self._call("platforms_by_flag", name="platform", platforms=list(map(str, platforms)))
        else:
            self._call("glibc_constraints", versions=sorted({one.glibc for one in platforms}))
        for platform in platforms:
            if compiler := self._parts.compiler(platform):
                self._add_compiler(str(platform), platform.arch, platform.glibc, compiler)
            if emulator := self._emulator(platform):
                arch, qemu, sysroot = emulator
                name = f"{platform}_emulator"
                self.scripts[f"{name}.sh"] = _EMULATOR.format(arch=arch, qemu=qemu, sysroot=sysroot)
                self._call("emulator", name=name, files=self._emulator_files(platform))
        if with_host_tools and self._parts.host_compiler:
            self._add_compiler("tools", self._parts.host, "", self._parts.host_compiler)

    def add_test_toolchains(self, platforms: Sequence[Platform], toolchain_type: str) -> None:
        for platform in platforms:
            self._call("test_toolchain", platform=str(platform), toolchain_type=toolchain_type)

    def add_python_headers(self, builds: Sequence[Build]) -> None:
        def folder(build: Build) -> str:
            return self._link(self._parts.python(build), f"include/python{build.python}")

        headers: dict[str, dict[str, str]] = {}
        for build in builds:
            headers.setdefault(str(build.platform), {})[build.python] = folder(build)
        self._call(
            "python_headers",
            name="python_headers",
            by_platform=headers,
            for_tools={one.python: folder(self._store.tools_build(one)) for one in builds},
            limited=sorted({one.python for one in builds if self._parts.config.is_abi3(one)}),
        )

    def add_interpreters(self, builds: Sequence[Build]) -> None:
        """Each is a folder like a Python's prefix, whose `python3` starts it or its emulator."""
        for build in dict.fromkeys([*builds, *map(self._store.tools_build, builds)]):
            prefix, python = self._store.folder(self._parts.python(build)), f"python{build.python}"
            # No more than it needs, because many a setup.py walks all that Bazel's links lead to.
            libraries = (f"lib/{path.name}" for path in sorted(prefix.glob("lib/*.so*")))
            for inner in (f"bin/{python}", f"include/{python}", f"lib/{python}", *libraries):
                self.links[f"{build}/{inner}"] = f"{prefix.name}/{inner}"
            emulator = self._emulator(build.platform)
            self.scripts[f"{build}/bin/python3"] = python_toolchain.launcher(build.python, emulator)

    def add_python_toolchains(self, builds: Sequence[Build]) -> None:
        for build in builds:
            self._add_python_toolchain(build, build, for_tools=False)
        for build in {one.python: one for one in builds}.values():
            self._add_python_toolchain(build, self._store.tools_build(build), for_tools=True)
        self._call("python_exec_tools", name="python_exec_tools")

    def _add_python_toolchain(self, build: Build, runs: Build, *, for_tools: bool) -> None:
        self._call(
            "python_toolchain",
            name=_toolchain_name(build, for_tools=for_tools),
            python=build.python,
            constraint=(
                self._parts.host if for_tools else build.platform.arch
            ).spelled.bazel_constraint,
            platform="" if for_tools else str(build.platform),
            folder=str(runs),
            emulator=self._emulator_files(runs.platform),
        )

    def _emulator_files(self, platform: Platform) -> list[str]:
        if (emulator := self._emulator(platform)) is None:
            return []
        _, qemu, sysroot = emulator
        return [f"{qemu}/bin/qemu-*", f"{qemu}/lib/*.so*", f"{sysroot}/lib*/*"]

    def _emulator(self, platform: Platform) -> tuple[Arch, str, str] | None:
        if platform.arch == self._parts.host:
            return None
        qemu, sysroot = map(self._link, self._parts.to_emulate(platform))
        return platform.arch, qemu, sysroot

    def add_cuda(self, platforms: Sequence[Platform]) -> None:
        cuda = self._parts.config.cuda
        self._call("cuda_setting", name="with_cuda", enabled="yes" if cuda else "no")
        if cuda is None or self._parts.config.uses_project_compiler:
            return
        toolkit = self._parts.cuda(cuda)
        for platform in platforms:
            self._call(
                "cuda_toolchain",
                platform=str(platform),
                toolkit=self._link(toolkit),
                target_directory=next(self._store.folder(toolkit).glob("targets/*")).name,
                runtime=self._link(self._parts.cudart(cuda, platform.arch), "libcudart_static.a"),
                version=cuda.version,
                capabilities=cuda.capabilities,
                ptx_capability=cuda.ptx_capability,
            )

    def _add_compiler(self, name: str, arch: Arch, glibc: str, parts: Sequence[Component]) -> None:
        gcc, sysroot = parts
        self._call(
            "cc_platform",
            name=name,
            constraint=arch.spelled.bazel_constraint,
            cpu=arch.spelled.bazel_cpu,
            triple=arch.triple,
            glibc=glibc,
            gcc=self._link(gcc),
            sysroot=self._link(sysroot),
        )

    def _link(self, component: Component, inner: str = "") -> str:
        folder = self._store.folder(component).name
        name = f"{folder}-{Path(inner).name}" if inner else folder
        self.links[name] = f"{folder}/{inner}".rstrip("/")
        return name

    def _call(self, macro: str, **arguments: object) -> None:
        # JSON's strings, lists and objects are Starlark literals too.
        lines = "".join(f"    {key} = {json.dumps(value)},\n" for key, value in arguments.items())
        self.calls.append(f"{macro}(\n{lines})\n")
