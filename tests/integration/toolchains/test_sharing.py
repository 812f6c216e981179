"""Several processes and projects that share one store."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli
from support.glibcs import diff
from support.projects import X86_64, edit, load_tiny, write_tiny
from wheelyard.toolchains.locked_tools import LockedTools

pytestmark = pytest.mark.slow

INSTALL = """
import os, pathlib, sys
from wheelyard.core import project
from wheelyard.toolchains.locked_tools import LockedTools

def die_while_patching(event, arguments):
    if event == "subprocess.Popen" and "apply" in arguments[1] and sys.argv[1:]:
        os.kill(os.getpid(), 9)

sys.addaudithook(die_while_patching)
store = LockedTools(project.find(pathlib.Path()).distributions[0])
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
    # A patched sysroot shares all but its patched files with the original.
    assert 0 < done["freed"] == found["size"] - done["size"] < cleared["size"]
    assert not Path(cleared["path"]).exists()
    assert not list(store.glob(".*.partial-*"))
    assert [path.read_text() for path in store.glob("patched-*/usr/new")] == ["two\n"]

    for root in (first, second):
        root.rename(root.with_suffix(".gone"))
    assert cli.run_json("toolchains.list", "--clear-unused", cwd=tmp_path)["size"] < 1e4


def edit_a_header(sysroot):
    """The edit keeps the size and the time."""
    header = sysroot / "usr/include/limits.h"
    before = header.stat()
    header.write_bytes(header.read_bytes().replace(b"MB_LEN_MAX\t16", b"MB_LEN_MAX\t17"))
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = [
    ("limits.h has changed", edit_a_header),
    ("stdio.h has changed", lambda sysroot: os.truncate(sysroot / "usr/include/stdio.h", 9)),
    ("math.h is missing", lambda sysroot: (sysroot / "usr/include/math.h").unlink()),
    ("new.h was added", lambda sysroot: (sysroot / "usr/include/new.h").touch()),
]


def test_damage_is_noticed_and_undone(tmp_path, store, capsys):
    project = load_tiny(tmp_path / "project")

    def install():
        installer = LockedTools(project.distributions[0])
        sysroot = installer.components.sysroot(installer.components.host_platform)
        installer.install([sysroot])
        folder = installer.folder(sysroot)
        return folder, {path.name: path.read_bytes() for path in folder.glob("usr/include/*.h")}

    folder, headers = install()
    for cause, damage in DAMAGE:
        damage(folder)
        assert install() == (folder, headers)
        assert cause in capsys.readouterr().err

    # A CI cache gives every file a new inode, and keeps whatever damage it had.
    for is_damaged in (False, True):
        if is_damaged:
            edit_a_header(folder)
        shutil.copytree(store.rename(store.with_name("saved")), store, symlinks=True)
        shutil.rmtree(store.with_name("saved"))
        assert install() == (folder, headers)
        assert ("has changed" in capsys.readouterr().err) == is_damaged
