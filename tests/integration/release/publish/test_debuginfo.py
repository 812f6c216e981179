"""Symbols that are published with their wheels, in `buildid/`."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from support import publishing as processes
from support.publishing import assert_consistent, overwrite, prune_to_one_nightly, read_all, remove
from support.symbols import (
    OWN,
    SHARED,
    enter_project,
    make_wheel_with_symbols,
    publish_with_symbols,
    symbols_in,
)
from wheelyard.core.errors import CheckError
from wheelyard.release import pipeline
from wheelyard.release.gate.target import Target
from wheelyard.release.publish import bundle, changes, claims
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.model import File, State
from wheelyard.release.publish.maintain import prune, repair, verify
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import Conflict
from wheelyard.release.publish.storage.layout import CATALOG, CATALOG_COPY, debuginfo

BOTH = {SHARED: b"shared symbols", OWN: b"own symbols"}
FIRST = {SHARED: BOTH[SHARED]}


@pytest.fixture
def storage(destination, tmp_path):
    """One connection spares the threads' waits for the folder's lock."""
    return open_destination(destination, tmp_path, connections=1)


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    enter_project(tmp_path, monkeypatch, symbols=True)


def test_they_are_stored_once_and_a_dry_run_writes_nothing(destination, storage):
    planned = publish_with_symbols(destination, "1.0", BOTH, dry_run=True)
    assert (read_all(storage), planned.latest) == ({}, "1.0")
    outcome = publish_with_symbols(destination, "1.0", BOTH)
    assert outcome.symbols == planned.symbols
    assert " " not in outcome.symbols.url  # DEBUGINFOD_URLS splits at spaces.
    holding = [name for name, content in read_all(storage).items() if content in BOTH.values()]
    assert sorted(holding) == [debuginfo(OWN), debuginfo(SHARED)]
    assert_consistent(storage, "1.0")
    before = storage.entries("buildid/")
    assert publish_with_symbols(destination, "1.0", BOTH).result == "already published"
    publish_with_symbols(destination, "1.1", BOTH)
    assert storage.entries("buildid/") == before


def test_a_prune_keeps_what_another_version_uses(destination, storage):
    publish_with_symbols(destination, "1.0.dev1", BOTH)
    publish_with_symbols(destination, "1.0.dev2", FIRST)
    in_folder = sum(entry.size for entry in storage.entries("1.0.dev1/").values())
    assert prune.make_plan(storage, prune.Retention(1, None)).size == in_folder + len(BOTH[OWN])
    prune_to_one_nightly(storage)
    assert symbols_in(storage) == FIRST
    assert prune.make_plan(storage, prune.Retention(1, None)).is_empty
    publish_with_symbols(destination, "1.0.dev3", {})
    prune_to_one_nightly(storage)
    assert symbols_in(storage) == {}


def test_a_build_id_keeps_its_first_bytes_while_a_version_uses_it(destination, storage):
    publish_with_symbols(destination, "1.0.dev1", FIRST)
    outcome = publish_with_symbols(destination, "1.0.dev2", {SHARED: b"other"})
    assert (outcome.result, SHARED in outcome.warnings[0]) == ("published", True)
    prune_to_one_nightly(storage)
    assert symbols_in(storage) == FIRST
    assert_consistent(storage, "1.0.dev2")
    remove(storage, debuginfo(SHARED))
    assert publish_with_symbols(destination, "1.0.dev3", {SHARED: b"other"}).result == "published"


@pytest.mark.parametrize("content", [BOTH[SHARED], b"other"])
def test_a_publish_defeats_a_prune_that_is_about_to_delete(destination, storage, content):
    publish_with_symbols(destination, "1.0.dev1", FIRST)
    publish_with_symbols(destination, "1.0.dev2", {})
    # A prune has come as far as finding that no version uses the file.
    changes.apply(storage, lambda c: c.with_updated([replace(c.releases[0], state=State.PRUNED)]))
    listed = storage.stat(debuginfo(SHARED))
    publish_with_symbols(destination, "1.0.dev3", {SHARED: content})
    with pytest.raises(Conflict):
        storage.delete(listed)
    prune_to_one_nightly(storage)
    assert symbols_in(storage) == {SHARED: content}
    assert_consistent(storage, "1.0.dev3")


def test_publishers_race_prunes(destination, storage, tmp_path):
    publish_with_symbols(destination, "1.0.dev1", BOTH)
    publish_with_symbols(destination, "1.0.dev2", {})
    for number in (3, 4, 5):
        make_wheel_with_symbols(tmp_path / str(number), f"1.{number}", {SHARED: b"%d" % number})
    work = [(processes.publish_folder, tmp_path / str(number), destination) for number in (3, 4, 5)]
    work += [(processes.run_on_storage, prune_to_one_nightly, destination)] * 2
    barrier = processes.barrier(len(work))
    racers = [processes.start(*one, start_barrier=barrier) for one in work]
    assert list(map(processes.wait_for_exit, racers)) == [0] * len(work)
    assert list(symbols_in(storage)) == [SHARED]
    assert_consistent(storage, "1.5")


@pytest.mark.parametrize("destination", ["folder"], indirect=True)
def test_a_foreign_file_is_kept_and_blocks_nothing(destination, storage):
    overwrite(storage, debuginfo(SHARED), b"theirs")
    assert debuginfo(SHARED) in publish_with_symbols(destination, "1.0.dev1", BOTH).warnings[0]
    assert_consistent(storage, "1.0.dev1")
    publish_with_symbols(destination, "1.0.dev2", {})
    prune_to_one_nightly(storage)
    assert symbols_in(storage) == {SHARED: b"theirs"}


@pytest.mark.parametrize("destination", ["folder"], indirect=True)
def test_damage_is_reported_and_undone(destination, storage):
    publish_with_symbols(destination, "1.0", BOTH)
    overwrite(storage, debuginfo(OWN), b"changed")
    remove(storage, "1.0/symbols.json")
    for version in (None, "1.0"):
        names = {problem.split()[0] for problem in verify.verify(storage, version).problems}
        assert names == {debuginfo(OWN), "1.0/symbols.json"}
    assert [one.split()[0] for one in repair.repair(storage).problems] == [debuginfo(OWN)]
    publish_with_symbols(destination, "1.0", BOTH)
    assert_consistent(storage, "1.0")


def test_a_lost_catalog_is_recovered_with_its_symbols(destination, storage):
    publish_with_symbols(destination, "1.0.dev1", BOTH)
    publish_with_symbols(destination, "1.0.dev2", {SHARED: b"other"})
    before = [(one.files, one.symbols) for one in catalog_files.read(storage)[0].releases]
    for name in (CATALOG, CATALOG_COPY):
        remove(storage, name)
    assert repair.repair(storage).problems == []
    assert [(one.files, one.symbols) for one in catalog_files.read(storage)[0].releases] == before
    prune_to_one_nightly(storage)
    assert symbols_in(storage) == FIRST


@pytest.mark.parametrize("destination", ["folder"], indirect=True)
def test_an_abandoned_claim_takes_only_its_own_symbols(destination, storage, tmp_path):
    publish_with_symbols(destination, "1.0", FIRST)
    claim = bundle.make([make_wheel_with_symbols(tmp_path, "2.0", {})]).claim
    claim = claim.with_symbols(File.of(*pair) for pair in BOTH.items())
    catalog_files.update(storage, lambda catalog: catalog.with_claim(claim))
    storage.create(debuginfo(OWN), BOTH[OWN])
    claims.abandon(storage, "2.0")
    assert symbols_in(storage) == FIRST


@pytest.mark.parametrize("destination", ["gcs"], indirect=True)
@pytest.mark.parametrize("setting", [True, False, "private", "no project"])
def test_a_promotion_follows_the_config(destination, storage, tmp_path, monkeypatch, setting):
    staging, private = (open_destination(name, tmp_path) for name in ("staging", "private"))
    publish_with_symbols(staging.location, "1.0", BOTH)
    enter_project(tmp_path, monkeypatch, symbols=setting)
    if setting == "no project":
        Path("pyproject.toml").unlink()
    pipeline.promote(staging, "1.0", Target(destination))
    assert symbols_in(storage) == (BOTH if setting in (True, "no project") else {})
    assert symbols_in(private) == (BOTH if setting == "private" else {})
    assert storage.read("1.0/manifest.json")[0] == staging.read("1.0/manifest.json")[0]
    assert_consistent(storage, "1.0")


@pytest.mark.parametrize("fault", ["is missing", "has changed", "has a bad build id"])
def test_a_bad_debug_file_stops_the_release(tmp_path, fault):
    wheel = make_wheel_with_symbols(tmp_path / "dist", "1.0", FIRST)
    (debug,), record = tmp_path.glob("dist/.symbols/*"), Path(f"{wheel.path}.build.json")
    if fault == "is missing":
        debug.unlink()
    elif fault == "has changed":
        debug.write_text("changed")
    else:
        fields = json.loads(record.read_text())
        fields["debug_files"][0]["build_id"] = "../1.0"
        record.write_text(json.dumps(fields))
    with pytest.raises(CheckError, match=fault):
        processes.publish_folder(tmp_path / "dist", "wheels")
    assert read_all(open_destination("wheels", tmp_path)) == {}


def test_none_is_published_by_default(tmp_path, monkeypatch, capfd):
    enter_project(tmp_path, monkeypatch)
    assert publish_with_symbols("wheels", "1.0", BOTH).symbols is None
    assert "symbols are left out" in capfd.readouterr().err
    assert "symbols" not in str(read_all(open_destination("wheels", tmp_path)))
    enter_project(tmp_path, monkeypatch, symbols=True)
    assert "never changes" in publish_with_symbols("wheels", "1.0", BOTH).warnings[0]
