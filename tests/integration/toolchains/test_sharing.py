"""Several processes and projects that share one store."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import cli
from support.glibcs import diff
from support.projects import X86_64, edit, write_tiny

INSTALL = """
import os, pathlib, sys
from wheelyard.core import project
from wheelyard.toolchains.store import Store

def die_while_patching(event, arguments):
    if event == "subprocess.Popen" and "apply" in arguments[1] and sys.argv[1:]:
        os.kill(os.getpid(), 9)

sys.addaudithook(die_while_patching)
store = Store(project.find(pathlib.Path()))
sysroot = store.components.sysroot(store.components.host_platform)
store.install([sysroot])
print(store.folder(sysroot).joinpath("usr/new").read_text(), end="")
"""


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """A separate cache, because clearing deletes downloads too."""
    monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/toolchains"


def write(root, word):
    files = {"a.patch": diff("usr/new", "", f"{word}\n")}
    return write_tiny(root, files, glibc={X86_64: {"patches": ["a.patch"]}})


def start(root, *words):
    command = [sys.executable, "-c", INSTALL, *words]
    return subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)


def test_a_killed_install_leaves_nothing_and_racing_ones_agree(tmp_path, store):
    root = write(tmp_path / "project", "one")
    with start(root, "die") as killed:
        assert killed.wait() == -9
    assert not list(store.glob("patched-*"))
    assert list(store.glob(".patched-*.partial-*"))
    racers = [start(root) for _ in range(4)]
    assert [racer.communicate()[0] for racer in racers] == ["one\n"] * 4
    assert len(list(store.glob("patched-*"))) == 1
    assert not list(store.glob(".*.partial-*"))


def test_only_what_no_project_uses_is_cleared(tmp_path, store):
    first, second = write(tmp_path / "first", "one"), write(tmp_path / "second", "two")
    for root in (first, second):
        assert start(root).communicate()[0]
    edit(first / "a.patch", "one", "three")
    start(first, "die").communicate()

    found = cli.run_json("toolchains.list", cwd=first)
    users = sorted(
        (entry["name"].partition("-")[0], sorted(entry["used_by"])) for entry in found["toolchains"]
    )
    assert users == [
        ("patched", []),
        ("patched", [str(second)]),
        ("sysroot", [str(first), str(second)]),
    ]
    assert all(20e6 < entry["size"] < found["size"] for entry in found["toolchains"])
    assert "unused" in cli.run("toolchains.list", cwd=tmp_path).stdout

    done = cli.run_json("toolchains.list", "--clear-unused", cwd=first)
    (cleared,) = done["cleared"]
    assert done["freed"] == found["size"] - done["size"] > cleared["size"]
    assert not Path(cleared["path"]).exists()
    assert not list(store.glob(".*.partial-*"))
    assert [path.read_text() for path in store.glob("patched-*/usr/new")] == ["two\n"]

    for root in (first, second):
        root.rename(root.with_suffix(".gone"))
    assert cli.run_json("toolchains.list", "--clear-unused", cwd=tmp_path)["size"] < 1e4
