"""Sets a workspace up so that plain bazelisk builds with the locked toolchains."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.bazel import bazelrc
from wheelyard.bazel.job import Job
from wheelyard.bazel.runner import Bazel
from wheelyard.core import console, files, git, tables
from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
from wheelyard.toolchains import bazel_version
from wheelyard.toolchains.store import Store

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
    """What was written, and how to use it."""

    fragment: Path
    edited: Path | None
    """The workspace's .bazelrc, if it did not import the fragment yet."""
    command: str


def configure(project: Project, builds: Sequence[Build]) -> Configured:
    # Plain Bazel has one set of toolchains, so it gets CUDA if any distribution has it.
    distribution = max(project.distributions, key=lambda one: bool(one.config.cuda))
    matrix = distribution.config.matrix
    builds = [build for build in builds if build in matrix] or matrix
    store, workspace = Store(project, distribution.config), project.workspace
    bazel = Bazel(distribution, store, builds)
    bazelrc.require_no_byte_order_mark(workspace / ".bazelrc")
    store.install([*bazel.needs(), *store.components.host_compiler])
    store.declare_use("fragment")  # It names these folders even after the config has changed.
    files.make_output_folder(project.artifacts)
    with console.step("Find the rule sets") as step:
        bazel.find_rule_sets(Job(builds[0], None, distribution.logs("configure")), step)
    fragment = project.root / _FOLDER / "bazelrc"
    files.make_output_folder(fragment.parent)
    files.replace_file(fragment, bazelrc.render_fragment(bazel.setting()).encode())
    edited = _import_from(workspace / ".bazelrc", fragment)

    words = [str(bazel.launcher.bazelisk), "build", f"--config={builds[-1].platform}", "//..."]
    bazeliskrc, variable = workspace / ".bazeliskrc", ""
    is_ours = bazel_version.is_our_bazeliskrc(bazeliskrc)
    if (locked := bazel.launcher.locked) is None:
        if is_ours:
            bazeliskrc.unlink()
    elif is_ours or not bazeliskrc.exists():
        setting = (
            f"{bazel_version.VARIABLE}={_write_wrapper(project, store.folder(locked), fragment)}"
        )
        files.replace_file(bazeliskrc, f"{bazel_version.OUR_HEADING}\n{setting}\n".encode())
        git.exclude(bazeliskrc)
    else:
        console.say(f"{bazeliskrc} has settings of your own, so it is left alone.")
        wrapper = _write_wrapper(project, store.folder(locked), fragment)
        variable = f"{bazel_version.VARIABLE}={shlex.quote(str(wrapper))} "
    return Configured(fragment, edited, variable + shlex.join(words))


def _import_from(users_own: Path, fragment: Path) -> Path | None:
    line = f"try-import {bazelrc.quote(f'%workspace%/{fragment.relative_to(users_own.parent)}')}"
    before = tables.read_bytes(users_own) if users_own.exists() else b""
    if os.fsencode(line) in map(bytes.strip, before.splitlines()):
        return None
    files.append_lines(users_own, f"{line}\n")
    return users_own


def _write_wrapper(project: Project, bazel: Path, fragment: Path) -> Path:
    """Bazel cannot know that the fragment is out of date, so this tells the user."""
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
