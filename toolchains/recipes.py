"""How each kind of component is locked and installed. A new kind is a row of `RECIPES`."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelyard.core import console, files
from wheelyard.core.errors import ToolchainError
from wheelyard.core.project import Project
from wheelyard.toolchains import prefixes
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.cxx import debug_info, exec_hook, runtime
from wheelyard.toolchains.glibc import building, patches, sysroots, tarball
from wheelyard.toolchains.lock.lockfile import Pin, Pins
from wheelyard.toolchains.python import packages
from wheelyard.toolchains.sources import conda, licenses, npm, pypi


class Installation(NamedTuple):
    """What a recipe gets. It fills `folder`. `inputs` are the folders of `component.made_from`."""

    project: Project
    component: Component
    pins: Sequence[Pin]
    inputs: Sequence[Path]
    patches: Sequence[patches.Patch]
    folder: Path
    step: console.Step


Install = Callable[[Installation], None]


class Recipe(NamedTuple):
    """Raise `revision` when the output of `install` changes, since it is part of each digest."""

    install: Install
    revision: int = 2
    lock: Callable[[Component, Pins], list[Pin]] = lambda component, _: conda.solve(component)
    """It also gets the pins of the components before it."""
    refresh: Callable[[Path], None] = lambda folder: None
    """Runs before each use."""
    reads_variant: bool = False
    """Whether two components that are made from the same inputs can differ."""


def _conda(*adapt: Callable[[Path], None], unused: str = "") -> Install:
    """`unused` has globs to remove, separated by spaces."""

    def install(job: Installation) -> None:
        if not job.pins:
            return
        conda.install(job.component, job.pins, job.folder, job.step)
        licenses.keep_from_prefix(job.folder)
        for pattern in ("conda-meta", *unused.split()):
            for path in list(job.folder.glob(pattern)):
                prefixes.remove(path)
        for change in (debug_info.strip_linked, *adapt):
            change(job.folder)

    return install


def _wheels(layout: Mapping[str, str]) -> Install:
    """Headers and libraries from any wheels. `layout` has each folder's glob in site-packages."""

    def install(job: Installation) -> None:
        site_packages = job.folder / "wheels"
        pypi.install(job.component, job.pins, site_packages)
        for name, pattern in layout.items():
            (job.folder / name).mkdir(exist_ok=True)
            if not (found := sorted(site_packages.glob(pattern))):
                raise ToolchainError(f"the wheels of {job.component.name} have no {pattern}")
            for path in found:
                if not path.name.startswith("__") and not (job.folder / name / path.name).exists():
                    path.rename(job.folder / name / path.name)
        shutil.rmtree(site_packages)

    return install


def _lock_cudart(component: Component, locked: Pins) -> list[Pin]:
    """Code is compiled against the host toolkit's headers, so the versions must match."""
    toolkit = locked[f"cuda-{component.variant.partition('-')[0]}"]
    version = next(pin.version for pin in toolkit if pin.name == "cuda-cudart-static")
    return pypi.solve(component, [f"{component.specs[0]}=={version}"], "--no-deps")


def _lock_openmp(component: Component, _: Pins) -> list[Pin]:
    if conda.is_available(component):
        return conda.solve(component)
    console.warn(f"{conda.CHANNEL} has no {component.name}, so -fopenmp cannot work there")
    return []


def _patch_sysroot(job: Installation) -> None:
    # Hard links are safe, because git replaces each file that it patches.
    stock, folder = job.inputs[0], job.folder
    shutil.copytree(stock, folder, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
    patches.apply(job.patches, folder, job.component.made_from[0].name, "usr/include/stdio.h")
    sysroots.keep_links_inside(folder)


def _build_sysroot(job: Installation) -> None:
    files.make_output_folder(job.project.artifacts)
    log = job.project.artifacts / f"{job.component.name}.log"
    building.build(job.component, job.inputs, job.patches, job.folder, log, job.step)


def _fetch_glibc(job: Installation) -> None:
    tarball.fetch(job.component.glibc_config, job.project.root, job.folder, job.step)


_DEV = "include lib/*.a lib/cmake lib/pkgconfig"
# `specs` would add an RPATH to every link, and `libstdc++.so` would link too new a version.
_GCC = (
    f"{_DEV} lib/gcc/*/*/specs lib/gcc/*/*/libstdc++.so lib/gcc/*/*/plugin */sysroot share "
    "libexec/gcc/*/*/cc1obj*"
)
_CLANG = f"{_DEV} lib/libLTO* lib/libRemarks* libexec share"
_SYSROOT = "*/sysroot/usr/share */sysroot/usr/lib64/locale */sysroot/usr/*bin"
_CUDA = "targets/*/lib/libnvptxcompiler_static.a share"
_PYTHON = "include/[!p]* lib/*.a man share/doc share/info share/man"
# The .jsa files are start-up caches for other JVM settings.
_BAZEL = f"{_DEV} fonts share/[!b]* lib/jvm/lib/src.zip lib/jvm/lib/fonts lib/jvm/*/*/classes_*.jsa"
_for_bazel = sysroots.keep_links_inside  # Bazel refuses an input that links to nothing.

RECIPES = {
    "gcc": Recipe(_conda(debug_info.strip_gcc_libraries, _for_bazel, unused=_GCC), 4),
    "clang": Recipe(_conda(prefixes.keep_clangs_programs, _for_bazel, unused=_CLANG)),
    "llvm-openmp": Recipe(_conda(), 3, _lock_openmp),
    "cxx-runtime": Recipe(
        lambda job: runtime.install(job.component, job.inputs, job.folder), 4, reads_variant=True
    ),
    "sysroot": Recipe(_conda(prefixes.keep_only_sysroot, _for_bazel, unused=_SYSROOT)),
    "patched-sysroot": Recipe(_patch_sysroot),
    "built-sysroot": Recipe(_build_sysroot),
    "glibc-source": Recipe(_fetch_glibc),
    "glibc-tools": Recipe(_conda(), 3),
    "python": Recipe(_conda(prefixes.mark_bytecode_unchecked, unused=_PYTHON), 3),
    "cuda": Recipe(_conda(prefixes.link_cuda_runtime, _for_bazel, unused=_CUDA), 4),
    "cuda-sanitizer": Recipe(_conda()),
    "cudart": Recipe(_wheels({".": "nvidia/*/lib/*.a"}), 3, _lock_cudart),
    "cuda-libraries": Recipe(
        _wheels({"include": "nvidia/*/include/*", "lib": "nvidia/*/lib/*.so*"}),
        lock=lambda component, _: pypi.solve(component, component.specs),
    ),
    "package": Recipe(
        lambda job: packages.install(job.component, job.pins, job.folder),
        lock=lambda component, _: packages.lock(component),
    ),
    "qemu": Recipe(_conda(unused=f"{_DEV} share"), 3),
    "exec-hook": Recipe(lambda job: exec_hook.install(job.component, job.inputs, job.folder)),
    "patchelf": Recipe(_conda(), 3),
    "bazel": Recipe(_conda(prefixes.wrap_bazel, unused=_BAZEL), 4, refresh=prefixes.postdate_bazel),
    "bazelisk": Recipe(
        lambda job: npm.install(job.component, job.pins, job.folder, job.step),
        lock=lambda component, _: npm.solve(component),
    ),
}
