from pathlib import Path

import pytest

from wheelyard.release.elf.reader import Binary
from wheelyard.release.repair import runpath
from wheelyard.release.repair.bundle import LinkPlan
from wheelyard.release.wheel import install_paths
from wheelyard.release.wheel.pack import Member


def patches(rpaths, folders=(), *, name="tiny/_ext.so", has_runpath=True, is_bundled=False):
    binary = Binary(name, Path(), "x86_64", rpaths=rpaths, has_runpath=has_runpath)
    folders = list(map(install_paths.path_of, folders))
    plan = LinkPlan(Member(name, Path(), ""), binary, [], is_bundled, library_folders=folders)
    return list(runpath.patchelf_arguments(plan))


def test_a_correct_runpath_is_left_alone():
    assert patches(("${ORIGIN}/../tiny.libs/",), ["tiny.libs"]) == []


def test_absolute_and_bazel_entries_are_removed():
    assert patches(("/build", "", "$ORIGIN/../_solib_k8")) == [["--remove-rpath"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["--set-rpath", "$ORIGIN/plugins:$ORIGIN/lib"]),
        ({"has_runpath": False}, ["--force-rpath", "--set-rpath", "$ORIGIN/plugins:$ORIGIN/lib"]),
        ({"has_runpath": False, "is_bundled": True}, ["--set-rpath", "$ORIGIN/lib"]),
    ],
)
def test_other_entries_stay_except_in_a_bundled_library(options, expected):
    assert patches(("$ORIGIN/plugins",), ["tiny/lib", "tiny/lib"], **options) == [expected]


def test_a_script_gets_an_entry_for_each_python():
    ((_, entries),) = patches((), ["tiny.libs"], name="tiny-1.0.data/scripts/tool")
    for python in ("3.10", "3.14t"):
        assert f"$ORIGIN/../lib/python{python}/site-packages/tiny.libs" in entries.split(":")
