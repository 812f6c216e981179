"""Generate the Bazel package `//wheelyard` from installed components.

Each component is symlinked into the package under a name that includes its digest, and its files
are declared inputs of the actions that use them. No action names an absolute path.
"""

import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.platforms import Arch, Build, Platform
from wheelyard.toolchains import cuda_libraries, cuda_root, generated, python_toolchain, wrappers
from wheelyard.toolchains.components import Component
from wheelyard.toolchains.rule_sets import BUILT_IN_RUNTIME_TYPE, RuleSets, Target, repository_of
from wheelyard.toolchains.store import Store

PACKAGE = "wheelyard"

_LOADS = """load(":cuda_toolchain.bzl", "cuda_toolchain", "nvidia_library")
load(":platforms.bzl", "cc_platform", "glibc_constraints", "runner", "test_toolchain")
load(":python.bzl", "python_headers")
load(":settings.bzl", "cuda_setting", "platforms_by_flag")
load(":version.bzl", "version_files")

package(default_visibility = ["//visibility:public"])

toolchain_type(name = "cuda_toolchain_type")

version_files(name = "version")

config_setting(name = "with_thin_lto", values = {"features": "thin_lto"})
"""
_FROM_RULES_CC = """load("{0}//cc:cc_library.bzl", _cc_library = "cc_library")
load("{0}//cc/common:cc_common.bzl", _cc_common = "cc_common")
load("{0}//cc/common:cc_info.bzl", _CcInfo = "CcInfo")
load("{0}//cc/toolchains:cc_toolchain.bzl", _cc_toolchain = "cc_toolchain")

cc = struct(common = _cc_common, Info = _CcInfo, library = _cc_library, toolchain = _cc_toolchain)
"""
_EMULATOR_FILES = ("{qemu}/bin/qemu-*", "{qemu}/lib/*.so*", "{sysroot}/lib*/*")
_PYTHON_LOADS = 'load(":python_toolchain.bzl", "python_exec_tools", "python_toolchain")\n'
_DO_NOT_SEARCH = (
    "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN"
)


def write(
    store: Store, builds: Sequence[Build], rule_sets: RuleSets, *, with_host_tools: bool
) -> Path:
    """Write the package, and return the folder to add to Bazel's --package_path."""
    platforms = list(dict.fromkeys(build.platform for build in builds))
    package = _Package(store, platforms)
    package.add_platforms(with_host_tools)
    package.add_python_headers(builds)
    package.add_interpreters(builds)
    package.add_cuda()
    package.add_cuda_libraries()
    starlark = resources.files("wheelyard.toolchains") / "starlark"
    texts = {file.name: file.read_text(encoding="utf-8") for file in starlark.iterdir()}
    texts["include/assert.h"] = texts.pop("assert.h")
    if rules_cc := rule_sets.get(Target.CC_COMMON):
        texts["cc.bzl"] = _FROM_RULES_CC.format(repository_of(rules_cc))
    if test_type := rule_sets.get(Target.TEST_TYPE):
        for platform in platforms:
            package.call("test_toolchain", platform=str(platform), toolchain_type=test_type)
    loads = _LOADS
    if Target.PYTHON_RUNTIME_TYPE in rule_sets:
        package.add_python_toolchains(builds)
        if rule_sets[Target.PYTHON_RUNTIME_TYPE] != BUILT_IN_RUNTIME_TYPE:
            texts["rules_python.bzl"] = python_toolchain.rules_python_bzl(rule_sets)
        loads = _PYTHON_LOADS + loads
    texts["BUILD.bazel"] = "\n".join([loads, *package.calls])
    texts |= package.scripts
    links = {}
    for name, target in package.links.items():
        links[name] = "../" * (name.count("/") + 3) + f"toolchains/{target}"
        texts[str(Path(name).with_name(_DO_NOT_SEARCH))] = ""
    folder = files.cache_folder() / "presented" / files.digest(texts, links)[:20]
    return files.make_once(folder, lambda new: generated.write(new / PACKAGE, texts, links))


def python_repository(package_path: Path, store: Store, build: Build, *, for_tools: bool) -> Path:
    """Write the repository that overrides a Python that rules_python would download."""
    interpreter = store.tools_build(build) if for_tools else build
    name = _toolchain_name(build, for_tools=for_tools)
    return python_toolchain.write_repository(package_path / PACKAGE, name, str(interpreter))


def _toolchain_name(build: Build, *, for_tools: bool) -> str:
    return f"python_tools_{build.python_tag}" if for_tools else f"python_{build}"


class _Package:
    """The BUILD file's macro calls, and the symlinks and scripts that they refer to."""

    def __init__(self, store: Store, platforms: Sequence[Platform]) -> None:
        self._store = store
        self._platforms = platforms
        self._components = store.components
        self._config = store.components.config
        self.calls: list[str] = []
        self.links: dict[str, str] = {}
        self.scripts: dict[str, str] = {}

    def add_platforms(self, with_host_tools: bool) -> None:
        platforms = self._platforms
        if self._config.uses_project_compiler:
            self.call("platforms_by_flag", name="platform", platforms=list(map(str, platforms)))
        else:
            self.call("glibc_constraints", versions=sorted({one.glibc for one in platforms}))
        for platform in platforms:
            if compiler := self._components.compiler(platform):
                self._add_compiler(str(platform), platform.arch, compiler, platform)
            emulator = self._link_emulator(platform)
            if (libraries := self._link_libraries(platform)) or emulator:
                name = f"{platform}_runner"
                self.scripts[f"{name}.sh"] = wrappers.runner(platform.arch, libraries, emulator)
                self.call("runner", name=name, files=self._files_to_run(platform))
        if with_host_tools and self._components.host_compiler:
            self._add_compiler("tools", self._components.host, self._components.host_compiler)

    def add_python_headers(self, builds: Sequence[Build]) -> None:
        def folder(build: Build) -> str:
            return self._link(self._components.python(build), f"include/python{build.python}")

        headers: dict[str, dict[str, str]] = {}
        for build in builds:
            headers.setdefault(str(build.platform), {})[build.python] = folder(build)
        self.call(
            "python_headers",
            name="python_headers",
            by_platform=headers,
            for_tools={one.python: folder(self._store.tools_build(one)) for one in builds},
            limited=sorted({one.python for one in builds if self._config.is_abi3(one)}),
        )

    def add_interpreters(self, builds: Sequence[Build]) -> None:
        """Add a prefix for each Python, whose `bin/python3` starts it, under qemu if needed."""
        for build in dict.fromkeys([*builds, *map(self._store.tools_build, builds)]):
            prefix = self._store.folder(self._components.python(build))
            python = f"python{build.python}"
            # Link only what Python needs: setup.py scripts often walk all of Bazel's symlinks.
            libraries = (f"lib/{path.name}" for path in sorted(prefix.glob("lib/*.so*")))
            for inner in (f"bin/{python}", f"include/{python}", f"lib/{python}", *libraries):
                self.links[f"{build}/{inner}"] = f"{prefix.name}/{inner}"
            emulator = self._link_emulator(build.platform)
            path = self._link_libraries(build.platform) if build in builds else []
            self.scripts[f"{build}/bin/python3"] = python_toolchain.launcher(build, path, emulator)

    def add_python_toolchains(self, builds: Sequence[Build]) -> None:
        for build in builds:
            self._add_python_toolchain(build, for_tools=False)
        for build in {one.python: one for one in builds}.values():
            self._add_python_toolchain(build, for_tools=True)
        self.call("python_exec_tools", name="python_exec_tools")

    def _add_python_toolchain(self, build: Build, *, for_tools: bool) -> None:
        interpreter = self._store.tools_build(build) if for_tools else build
        arch = self._components.host if for_tools else build.platform.arch
        self.call(
            "python_toolchain",
            name=_toolchain_name(build, for_tools=for_tools),
            python=build.python,
            constraint=arch.spelled.bazel_constraint,
            platform="" if for_tools else str(build.platform),
            folder=str(interpreter),
            support_files=self._files_to_run(interpreter.platform),
        )

    def _files_to_run(self, platform: Platform) -> list[str]:
        """Globs of every binary's runfiles. NVIDIA's libraries come with their own targets."""
        links = self._link_emulator(platform)
        globs = [glob.format(**links) for glob in _EMULATOR_FILES] if links else []
        if platform in self._platforms and not self._config.uses_project_compiler:
            globs.append(f"{self._link(self._components.cxx_runtime(platform))}/lib/*")
        return globs

    def _link_libraries(self, platform: Platform) -> list[str]:
        return list(map(self._link, self._components.shared_libraries(platform)))

    def _link_emulator(self, platform: Platform) -> dict[str, str]:
        """Return the symlink names of `qemu` and `sysroot`, or nothing for a native platform."""
        links = map(self._link, self._components.to_emulate(platform))
        return dict(zip(("qemu", "sysroot"), links, strict=False))

    def add_cuda(self) -> None:
        cuda = self._config.cuda
        self.call("cuda_setting", name="with_cuda", enabled="yes" if cuda else "no")
        if cuda is None or self._config.uses_project_compiler:
            return
        toolkit = self._components.cuda(cuda)
        for platform in self._platforms:
            runtime = self._components.cudart(cuda, platform.arch)
            self.call(
                "cuda_toolchain",
                platform=str(platform),
                toolkit=self._link(toolkit),
                target_directory=next(self._store.folder(toolkit).glob("targets/*")).name,
                runtime=self._link(runtime, "libcudart_static.a"),
                device_runtime=self._link(runtime, "libcudadevrt.a"),
                seed_flags=cuda_root.seed_flags(cuda.version),
                capabilities=cuda.capabilities,
                ptx_capability=cuda.ptx_capability,
            )

    def add_cuda_libraries(self) -> None:
        components = {
            str(platform): component
            for platform in self._platforms
            for component in self._components.cuda_libraries(platform)
        }
        for name in self._config.cuda.library_versions if self._config.cuda and components else ():
            self.call(
                "nvidia_library",
                name=name,
                folders={platform: self._link(one) for platform, one in components.items()},
                libraries={
                    platform: cuda_libraries.files_to_link(name, self._store.folder(one))
                    for platform, one in components.items()
                },
                cuda_headers=self._link_cuda_headers(),
            )

    def _link_cuda_headers(self) -> str:
        assert self._config.cuda
        toolkit = self._components.cuda(self._config.cuda)
        target = next(self._store.folder(toolkit).glob("targets/*")).name
        return f"{self._link(toolkit)}/targets/{target}/include"

    def _add_compiler(
        self, name: str, arch: Arch, compiler: list[Component], platform: Platform | None = None
    ) -> None:
        """Without a platform it is for build tools, which link libstdc++ statically."""
        gcc, sysroot, runtime, *clang = map(self._link, compiler)
        ld = f"{clang[0]}/bin/ld.lld" if clang else f"{gcc}/bin/{arch.triple}-ld"
        scripts = wrappers.linker(
            ld, runtime, self._link_libraries(platform) if platform else [runtime]
        )
        if clang:
            gcc_folder, *_, clang_folder = map(self._store.folder, compiler)
            scripts |= wrappers.clang(arch, clang_folder, gcc_folder, runtime)
        self.scripts |= {f"{name}_wrappers/{file}": text for file, text in scripts.items()}
        self.call(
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
            cxx_runtime=self._config.cxx_runtime if platform else "static",
        )

    def _link(self, component: Component, inner: str = "") -> str:
        folder = self._store.folder(component).name
        name = f"{folder}-{Path(inner).name}" if inner else folder
        self.links[name] = f"{folder}/{inner}".rstrip("/")
        return name

    def call(self, macro: str, **arguments: object) -> None:
        # JSON's strings, lists and objects are Starlark literals too.
        lines = "".join(f"    {key} = {json.dumps(value)},\n" for key, value in arguments.items())
        self.calls.append(f"{macro}(\n{lines})\n")
