"""The cache's folder and entries, and the fingerprints that decide whether an entry is reused."""

import os
import runpy
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from support.linting import write_files
from wheelyard.ci.lint import cache, fingerprints
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.protocol import ExitRules, Inputs, LintResult, Plan, SearchPath, Source
from wheelyard.ci.lint.repository import Repository
from wheelyard.ci.lint.snapshot import Fingerprint, Snapshot

SOURCE = Source("app.py", "app")


@pytest.fixture
def invocation(tmp_path):
    return Invocation(Repository(tmp_path), tmp_path, Path(sys.executable), (), ())


def snapshot_of(folder):
    search = SearchPath(str(folder), (str(folder),), (str(folder / "site"),), {})
    rules = ExitRules("10", 10, frozenset(), exit_zero=False)
    return Snapshot(Plan((SOURCE,), (), rules, search, Inputs(files=("rc",)), False, ()))


@pytest.mark.parametrize("edited", ["protocol.py", "engine/checking.py"])
def test_another_version_of_the_code_never_reads_these_pickles(invocation, tmp_path, edited):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(cache.__file__).parent, tmp_path / "lint", ignore=ignored)
    folder_for = runpy.run_path(str(copy / "cache.py"))["folder_for"]
    assert folder_for(invocation) == cache.folder_for(invocation)
    write_files(copy, {edited: ""})
    assert folder_for(invocation) != cache.folder_for(invocation)


@pytest.mark.parametrize(
    "change", [{"folder": Path("other")}, {"python": Path("other")}, {"args": ("--disable=C",)}]
)
def test_each_invocation_has_its_own_folder(invocation, change):
    assert cache.folder_for(replace(invocation, **change)) != cache.folder_for(invocation)


def test_a_value_is_not_stored_if_an_input_was_written_during_the_run(tmp_path):
    store = cache.Cache(tmp_path / "lint/one", "head")
    store.put("before", Fingerprint(b"1", 1), "value")
    store.put("during", Fingerprint(b"2", time.time_ns()), "value")
    assert (store.get("before"), store.get("during")) == ((b"1", "value"), None)


def test_a_cache_that_is_in_use_is_not_removed_as_unused(tmp_path):
    folder = tmp_path / "lint/one"
    cache.Cache(folder, "head").put("key", Fingerprint(b"1"), "value")
    os.utime(folder, (0, 0))
    assert cache.Cache(folder, "head").get("key") == (b"1", "value")


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        ({"app.py": "edited"}, True),
        ({"rc": "edited"}, True),
        ({"pkg/lib.py": "edited"}, True),
        ({"pkg/lib.py": None}, True),
        ({"pkg/lib.pyi": ""}, True),
        ({"pkg/lib/__init__.py": ""}, True),
        ({"pkg/__init__.py": "edited"}, True),
        ({"site/pkg/lib.py": ""}, True),
        ({"site/new.pth": ""}, True),
        ({"plugin.py": "edited"}, True),
        ({"pkg/lib.py": ""}, False),
        ({"pkg/other.py": "", "pkg/lib.txt": "", "site/other.py": ""}, False),
    ],
)
def test_a_files_fingerprint_covers_exactly_its_inputs(tmp_path, change, matters):
    names = "app.py", "rc", "pkg/__init__.py", "pkg/lib.py", "plugin.py", "site/old.pth"
    write_files(tmp_path, dict.fromkeys(names, ""))
    result = LintResult((), crashed=False, inputs=Inputs(("pkg.lib",), ("plugin.py",)))
    before = fingerprints.for_file(snapshot_of(tmp_path), SOURCE, result)
    write_files(tmp_path, change)
    after = fingerprints.for_file(snapshot_of(tmp_path), SOURCE, result)
    assert (before.digest != after.digest) == matters


@pytest.mark.parametrize(
    ("variable", "matters"), [("PYTHONPATH", True), ("PYLINTHOME", True), ("UNRELATED", False)]
)
def test_the_plans_fingerprint_covers_pythons_variables(invocation, monkeypatch, variable, matters):
    snapshot = snapshot_of(invocation.folder)
    before = fingerprints.for_plan(snapshot, invocation, ["app.py"])
    monkeypatch.setenv(variable, "changed")
    assert (fingerprints.for_plan(snapshot, invocation, ["app.py"]) != before) == matters
