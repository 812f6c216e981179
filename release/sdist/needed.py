"""Find the files outside a project's folder that its wheel needs, for the sdist of a subfolder."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from wheelyard.bazel import flags, workspace_files
from wheelyard.core import console
from wheelyard.core.config import is_label
from wheelyard.core.matrix import Build
from wheelyard.core.project import Distribution
from wheelyard.release.build.builder import Builder
from wheelyard.toolchains.package.bazel_package import PACKAGE

_LABEL = re.compile(r"""(?:["'=\s]|--(?:no)?)@{0,2}(//[\w./+-]*(?::[\w./+-]+)?)""")
# A registered toolchain is always loaded, and built only if a target needs its type.
_QUERY = """let own = deps(set({targets})) in let named = set({named}) in
let toolchains = kind("toolchain rule", $named) in
let used = $toolchains intersect rdeps($toolchains, kind(toolchain_type, $own), 1) in
let all = $own + deps($used + $named - ($toolchains - $used)) + deps($toolchains, 1) in
kind("source file", $all) + buildfiles($all)"""


def outside_root(builder: Builder, build: Build, version: Version | None) -> set[Path]:
    """Files and folders. Bazel's answer covers every platform, as an sdist must."""
    distribution, project = builder.distribution, builder.distribution.project
    workspace, config = project.workspace, distribution.config
    if project.root == workspace or project.sdist:
        return set()
    bazelrcs = flags.Bazelrcs(workspace / ".bazelrc", workspace).files
    definition = workspace_files.starlark_files(workspace, ()).local
    found = {*bazelrcs, *definition, *workspace_files.settings_files(workspace)}
    found |= {workspace / name for name in (workspace_files.MODULE_LOCK, ".bazeliskrc")}
    found |= {
        *distribution.config_files(),
        *_named_in_config(distribution),
        *_local_modules(workspace),
    }
    texts = [os.fsdecode(path.read_bytes()) for path in (*bazelrcs, *definition)]
    options = (config.options_for(platform) for platform in config.target_platforms)
    texts += [f" {flag}" for one in options for flag in one.bazel_flags]
    text = re.sub(r"(?m)^\s*#.*", "", "\n".join(texts))
    # Such as a --workspace_status_command.
    words = " ".join(os.fsdecode(path.read_bytes()) for path in bazelrcs)
    found |= set(_files_among(re.split(r"[\s\"'=]|%workspace%/", words), workspace))
    targets = [*distribution.labels.values(), *config.stubgen, *filter(None, [config.target])]
    if targets:
        own = sorted(set(map(project.absolute, targets)))
        named = sorted(one for one in set(_LABEL.findall(text)) if _is_in_workspace(one, workspace))
        found |= _query(builder, build, version, own, named)
    return {Path(os.path.normpath(path)) for path in found}


def _query(
    builder: Builder, build: Build, version: Version | None, own: list[str], named: list[str]
) -> set[Path]:
    distribution = builder.distribution
    expression = _QUERY.format(targets=_quoted(own), named=_quoted(named)).replace("\n", " ")
    with console.step(f"Find the sources of {distribution.name or 'the sdist'}") as step:
        job = builder.prepare(build, version, distribution.logs("sdist"), step)
        words = ["--consistent_labels", "--", *expression.split(" ")]
        labels = builder.bazel.query_any_config(job, words, step).splitlines()
        external = builder.bazel.output_base(job, step) / "external"
    found, folders = set(), {"": distribution.project.workspace}
    for label in labels:
        repository, _, name = label.lstrip("@").partition("//")
        if repository not in folders:  # Bazel reaches a local repository through a symlink.
            folders[repository] = (external / repository).resolve()
        path = folders[repository] / name.lstrip(":").replace(":", "/")
        found.add(path.resolve() if repository and path.is_symlink() else path)
    return found


def _quoted(labels: Sequence[str]) -> str:
    return " ".join(f'"{label}"' for label in labels)


def _is_in_workspace(label: str, workspace: Path) -> bool:
    package = label[2:].partition(":")[0].removesuffix("...")
    is_special = package in (PACKAGE, "visibility", "conditions")
    return not is_special and os.path.isdir(workspace / package)  # noqa: PTH112


def _named_in_config(distribution: Distribution) -> Iterator[Path]:
    root, config = distribution.project.root, distribution.config
    yield from (root / name for name in config.files.values() if not is_label(name))
    yield from (root / glibc.source for glibc in config.glibc.values() if glibc.source)
    yield from _files_among(config.before_build.command if config.before_build else (), root)


def _local_modules(workspace: Path) -> Iterator[Path]:
    """Bazel reads the definition of each, also if no target uses it."""
    for name in (workspace_files.MODULE, *workspace_files.WORKSPACES):
        for _, given in workspace_files.literal_calls(workspace / name):
            if isinstance(folder := given.get("path"), str):
                yield from workspace_files.starlark_files(workspace / folder, ()).local


def _files_among(words: Sequence[str], folder: Path) -> Iterator[Path]:
    return (folder / word for word in words if os.path.isfile(folder / word))  # noqa: PTH113
