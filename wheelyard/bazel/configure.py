"""Set a workspace up so that plain bazelisk builds with the locked toolchains."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import bazelrc, flags
from wheelyard.bazel.invocation import Invocation
from wheelyard.bazel.locked import Bazel
from wheelyard.core import console, files, git, tables
from wheelyard.core.matrix import Build
from wheelyard.core.project import Project
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.package import python_flag

_FOLDER = ".wheelyard"
_WRAPPER = """#!/bin/sh
for input in {inputs}; do
  [ "$input" -nt {fragment} ] &&
    printf 'WARNING: %s has changed. Run `wheelyard toolchains.configure`.\\n' "$input" >&2
done
[ -x {bazel} ] && exec {bazel} "$@"
echo 'ERROR: the locked Bazel is gone. Run `wheelyard toolchains.configure`.' >&2
exit 2
"""


@dataclass(frozen=True)
class Configured:
    """The files that were written, and the command to build with."""

    fragment: Path
    edited: Path | None
    """The workspace's .bazelrc, if it did not import the fragment yet."""
    command: str


def configure_workspace(project: Project, builds: Sequence[Build]) -> Configured:
    # Plain Bazel has one set of toolchains, so it gets CUDA if any distribution has it.
    chosen = [one for one in project.distributions if set(one.config.matrix) & set(builds)]
    distribution = max(chosen, key=lambda one: (one.config.is_default, bool(one.config.cuda)))
    matrix = distribution.config.matrix
    builds = [build for build in builds if build in matrix] or matrix
    tools, workspace = LockedTools(distribution), project.workspace
    bazel = Bazel(distribution, tools, builds)
    flags.Bazelrcs(workspace / ".bazelrc", workspace)  # It refuses a line that Bazel would skip.
    tools.install([*bazel.needs(), *tools.components.host_compiler])
    tools.record_use("fragment")  # The fragment uses these folders even after the config changes.
    files.make_output_folder(project.artifacts)
    with console.step("Find the rule sets") as step:
        bazel.find_rule_sets(Invocation(builds[0], None, distribution.logs("configure")), step)
    python_flag.set_default(project.root, builds[0].python)
    fragment = project.root / _FOLDER / "bazelrc"
    files.make_output_folder(fragment.parent)
    files.replace_file(fragment, bazelrc.render_fragment(bazel.settings()).encode())
    edited = _add_import(workspace / ".bazelrc", fragment)

    words = [str(bazel.launcher.bazelisk), "build", f"--config={builds[-1].platform}", "//..."]
    bazeliskrc, command = workspace / ".bazeliskrc", shlex.join(words)
    is_generated = bazel_version.is_generated_bazeliskrc(bazeliskrc)
    if (locked := bazel.launcher.locked) is None:
        if is_generated:
            bazeliskrc.unlink()
        return Configured(fragment, edited, command)
    wrapper = _write_wrapper(project, tools.folder(locked), fragment)
    if is_generated or not bazeliskrc.exists():
        text = f"{bazel_version.BAZELISKRC_HEADING}\n{bazel_version.VARIABLE}={wrapper}\n"
        files.replace_file(bazeliskrc, text.encode())
        git.exclude(bazeliskrc)
    else:
        console.note(f"{bazeliskrc} has settings of your own, so it is left alone.")
        command = f"{bazel_version.VARIABLE}={shlex.quote(str(wrapper))} {command}"
    return Configured(fragment, edited, command)


def _add_import(bazelrc_path: Path, fragment: Path) -> Path | None:
    relative = fragment.relative_to(bazelrc_path.parent)
    line = f"try-import {bazelrc.quote(f'%workspace%/{relative}')}"
    before = tables.read_bytes(bazelrc_path) if bazelrc_path.exists() else b""
    if os.fsencode(line) in map(bytes.strip, before.splitlines()):
        return None
    files.append_lines(bazelrc_path, f"{line}\n")
    return bazelrc_path


def _write_wrapper(project: Project, bazel: Path, fragment: Path) -> Path:
    """Write a script that warns if the fragment is out of date, then runs the locked Bazel."""
    patches = [name for glibc in project.config.glibc.values() for name in glibc.series]
    inputs = [project.lock_path, *(project.root / name for name in ("pyproject.toml", *patches))]
    text = _WRAPPER.format(
        inputs=shlex.join(map(str, inputs)),
        fragment=shlex.quote(str(fragment)),
        bazel=shlex.quote(str(bazel / "bazel")),
    )
    wrapper = fragment.with_name("bazel")
    files.replace_file(wrapper, os.fsencode(text))
    wrapper.chmod(0o755)
    return wrapper
