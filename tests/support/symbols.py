"""Wheels with made-up debug files, and projects that publish them."""

import hashlib
import shutil
from pathlib import Path

from support import projects
from support.wheels import make_wheel, with_record
from wheelyard.release import pipeline
from wheelyard.release.dist.record import DebugFile
from wheelyard.release.gate.target import Target

SHARED, OWN = "5a" * 20, "0b" * 20
"""Two build ids."""


def make_wheel_with_symbols(folder, version, contents, *, files=None, **fields):
    """`contents` has each debug file's bytes by build id. The folder is as `build` leaves it."""
    wheel, listed = make_wheel(folder, version, files=files), []
    for build_id, content in contents.items():
        sha256 = hashlib.sha256(content).hexdigest()
        projects.write_files(folder, {f".symbols/{sha256}.debug": content})
        listed.append(DebugFile(f"tiny/{build_id}.so", build_id, sha256, len(content)))
    return with_record(wheel, debug_files=tuple(listed), **fields)


def enter_project(root, monkeypatch, **publish):
    """Make `root` the current folder, whose config `publishing.publish` reads."""
    projects.configure(root, publish=publish)
    monkeypatch.chdir(root)


def publish_with_symbols(destination, version, contents, *, files=None, dry_run=False):
    shutil.rmtree("dist", ignore_errors=True)
    wheel = make_wheel_with_symbols(Path("dist"), version, contents, files=files)
    target = Target(destination, dry_run, connections=1)
    return pipeline.publish(wheel.path.parent, target, partial=False).outcome


def symbols_in(storage):
    """What a debuginfod client would get, by build id."""
    served = (name.split("/") for name in storage.entries("buildid/"))
    return {parts[1]: storage.read(f"buildid/{parts[1]}/debuginfo")[0] for parts in served}
