"""Write compile_commands.json. No path in it leads through Bazel's execution root."""

import json
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from wheelyard.bazel import workdir
from wheelyard.bazel.events import Events
from wheelyard.core import console, files, git
from wheelyard.core import version as versions
from wheelyard.core.errors import BuildError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import host_arch
from wheelyard.release.build.builder import Builder
from wheelyard.release.editors.clang_flags import Translator
from wheelyard.release.run import Request
from wheelyard.release.toolchain import locked
from wheelyard.release.toolchain.locked import LockedToolchain
from wheelyard.toolchains.package.bazel_package import PACKAGE

_GROUP = "wheelyard_generated"
_STUBS = {
    "stubs/curand_mtgp32_kernel.h": "",  # Clang includes this header of cuRAND in every .cu file.
    "stubs/wheelyard_cuda.h": "#undef __noinline__\n",  # CUDA's macro breaks libstdc++'s headers.
}


def write(request: Request, targets: Sequence[str]) -> tuple[Path, int]:
    """For the first selected build, preferably of this machine. Also return the count of files."""
    project = request.project
    build = min(request.builds, key=lambda one: one.platform.arch != host_arch())
    toolchains = locked.for_builds(project, [build], request.bazel_arguments)
    toolchain = max(toolchains, key=lambda one: bool(one.distribution.config.cuda))
    distribution, build = toolchain.distribution, toolchain.plans[0].build
    patterns = targets or ["//...", *distribution.labels.values()]
    folder = files.cache_folder() / "editors" / files.digest(os.fsencode(project.workspace))[:20]
    with workdir.locked(project):
        toolchain.install(for_wheels=False, keep_for="editors")
        builder, logs = Builder(toolchain), distribution.logs("compile-commands")
        with console.step(f"List the compile commands of {build}") as step:
            job = builder.prepare(build, versions.choose(project), logs, step)
            events = builder.bazel.build_aspect(job, "generated", _GROUP, patterns, step)
            _keep_generated(events, folder)
            actions = builder.bazel.compile_actions(job, patterns, step)
        assert events.output_base, "every build reports it"
        roots = {"bazel-out": folder / "bazel-out", "external": events.output_base / "external"}
        roots[PACKAGE] = toolchain.bazel.settings().package_path / PACKAGE
    entries = _entries(actions, _translator(toolchain, build, roots, folder), project.workspace)
    if not entries:
        raise BuildError(f"{' '.join(patterns)} has no C, C++ or CUDA file to compile")
    path = project.workspace / "compile_commands.json"
    files.replace_file(path, json.dumps(entries, indent=1, ensure_ascii=False).encode())
    git.exclude(path)
    return path, len(entries)


def _keep_generated(events: Events, folder: Path) -> None:
    """Another build would replace them. A link to a source stays one, so that edits show."""
    shutil.rmtree(folder, ignore_errors=True)
    files.write_tree(folder, _STUBS)
    for name, path in events.named_aspect_outputs(_GROUP).items():
        (kept := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if "bazel-out" not in path.resolve().parts:
            kept.symlink_to(path.resolve())
        elif path.is_file():
            shutil.copyfile(path, kept)


def _translator(
    toolchain: LockedToolchain, build: Build, roots: dict[str, Path], folder: Path
) -> Translator:
    config, tools, arch = toolchain.distribution.config, toolchain.tools, build.platform.arch
    gcc, cuda = None, []
    if not config.uses_project_compiler:
        gcc = next(tools.folder(tools.components.gcc(arch)).glob("lib/gcc/*/*/crtbegin.o")).parent
    if config.cuda:
        cuda = ["-xcuda", "--cuda-host-only", f"--cuda-path={toolchain.cuda_root(build)}"]
        cuda += [f"--cuda-gpu-arch=sm_{config.cuda.capabilities[0]}", "-nocudalib"]
        cuda += [
            "--no-cuda-version-check",
            "-Wno-unknown-cuda-version",
            f"-idirafter{folder}/stubs",
            f"-include{folder}/stubs/wheelyard_cuda.h",
        ]
    return Translator(roots, arch.triple, gcc, cuda)


def _entries(
    actions: Iterable[Sequence[str]], translator: Translator, workspace: Path
) -> list[dict[str, object]]:
    """One for each file. Of several, the first is for the target, and not for a build tool."""
    found: dict[str, dict[str, object]] = {}
    for arguments in sorted(actions, key=lambda one: "-exec" in one[one.index("-o") + 1]):
        path = str(workspace / translator.source_of(arguments))
        entry = {
            "directory": str(workspace),
            "file": path,
            "arguments": translator.translate(arguments),
        }
        found.setdefault(path, dict(entry))
    return [found[path] for path in sorted(found)]
