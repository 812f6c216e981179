"""A destination's guarantees, after a kill at each storage operation and among racing processes."""

import itertools
import re
import shutil
import signal
from pathlib import Path

import pytest
from packaging.version import Version

from support import publishing
from support.publishing import (
    assert_consistent,
    check_all_pointers,
    publish,
    read_all,
    start,
    wait_for_exit,
)
from support.symbols import (
    SHARED,
    enter_project,
    make_wheel_with_symbols,
    publish_with_symbols,
    symbols_in,
)
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import repair

pytestmark = pytest.mark.slow


@pytest.fixture(params=["folder", "gcs"])
def destination(request, tmp_path):
    """Always our own server, because `kill_repeatedly` must restore its objects."""
    return (
        str(tmp_path / "wheels") if request.param == "folder" else request.getfixturevalue("bucket")
    )


def without_attempt_details(files):
    """Remove the attempt's ID and time, which differ in each run."""
    own = re.compile(rb"\b[0-9a-f]{32}\b|\d{4}-\d\d-\d\d[T ][\d:]+")
    return sorted((own.sub(b"", name.encode()), own.sub(b"", files[name])) for name in files)


@pytest.fixture
def kill_repeatedly(destination, storage, gcs_server, tmp_path):
    """Kill the work at each operation in turn, and yield the files before and after.

    Each run starts from the same state. A kill that leaves the same files as the last is skipped.
    """

    def kill_at_each(work, *arguments, count_reads=False):
        before, last = read_all(storage), None
        buckets = {name: dict(objects) for name, objects in gcs_server.buckets.items()}
        if not storage.is_bucket:
            Path(destination).mkdir(exist_ok=True)
            shutil.copytree(destination, tmp_path / "before")
        for operation in itertools.count():
            status = wait_for_exit(
                start(work, *arguments, kill_at=operation, count_reads=count_reads)
            )
            if status == 0:
                assert operation > 8
                return
            assert status == -signal.SIGKILL
            gcs_server.wait_until_idle()
            left = read_all(storage)
            if last != (last := without_attempt_details(left)):
                yield before, left
            gcs_server.buckets.update({name: dict(kept) for name, kept in buckets.items()})
            if not storage.is_bucket:
                shutil.rmtree(destination)
                shutil.copytree(tmp_path / "before", destination)

    return kill_at_each


def in_version_folders(files):
    return {name: content for name, content in files.items() if name[0].isdigit()}


@pytest.mark.parametrize(
    ("earlier", "then"),
    [
        ("1.0", "other bytes"),
        ("1.0", "the same"),
        ("1.0", "repair"),
        ("3.0", "the same"),
        (None, "the same"),
    ],
)
def test_a_publisher_killed_at_any_operation(
    kill_repeatedly, destination, storage, tmp_path, earlier, then
):
    if earlier:
        publish(storage, make_wheel(tmp_path, earlier))
    wheel = make_wheel(tmp_path / "dist", "2.0")
    rival = make_wheel(tmp_path, "2.0", files={"more.py": ""})
    highest, claims = max("2.0", earlier or ""), set()
    # A kill at a read leaves what a kill at the next change does, so one case covers reads.
    reads = {"count_reads": (earlier, then) == ("1.0", "the same")}
    for before, left in kill_repeatedly(
        publishing.publish_folder, wheel.path.parent, destination, **reads
    ):
        assert in_version_folders(before).items() <= in_version_folders(left).items()
        assert check_all_pointers(left) in (earlier and Version(earlier), Version(highest))
        claimed = bool(catalog_files.read(storage)[0].find(Version("2.0")))
        claims.add(claimed)
        winner = rival if then == "other bytes" and not claimed else wheel
        if then == "repair" and claimed:
            assert repair.repair(storage).problems == []
        elif then == "other bytes" and claimed:
            with pytest.raises(PublishError, match="never changes"):
                publish(storage, rival)
        else:
            publish(storage, winner)
        assert_consistent(storage, highest)
        after = read_all(storage)
        assert in_version_folders(left).items() <= after.items()
        assert after[f"2.0/{wheel.path.name}"] == winner.path.read_bytes()
    assert claims == {False, True}


def test_variants_killed_at_any_operation_stay_one_release(
    kill_repeatedly, destination, storage, tmp_path
):
    publish(storage, make_wheel(tmp_path, "1.0"))
    wheels = publishing.make_variants(tmp_path / "dist", "2.0")
    for _, left in kill_repeatedly(publishing.publish_folder, tmp_path / "dist", destination):
        check_all_pointers(left)
        if any(b"tiny-2.0" in left[name] for name in left if "simple/" in name):
            assert all(f"2.0/{wheel.path.name}" in left for wheel in wheels)
        publish(storage, *wheels)
        assert_consistent(storage, "2.0")
        assert b"tiny-2.0+cu130" in storage.read("cu130/simple/tiny/index.html")[0]


@pytest.mark.parametrize(
    ("work", "versions", "latest", "folders"),
    [
        (publishing.prune_to_one_nightly, ["1.0.dev1", "1.0.dev2"], "1.0.dev2", {"1.0.dev2"}),
        (publishing.yank_version_2, ["1.0", "2.0"], "1.0", {"1.0", "2.0"}),
    ],
)
def test_a_prune_or_yank_killed_at_any_operation(
    kill_repeatedly, destination, storage, tmp_path, work, versions, latest, folders
):
    publish(storage, *publishing.make_variants(tmp_path, versions[0]))
    publish(storage, make_wheel(tmp_path, versions[1]))
    for _, left in kill_repeatedly(publishing.run_on_storage, work, destination):
        assert str(check_all_pointers(left)) in (latest, versions[-1])
        work(storage)
        assert_consistent(storage, latest)
        assert {name.partition("/")[0] for name in in_version_folders(read_all(storage))} == folders


@pytest.mark.parametrize(
    ("versions", "same_bytes", "statuses"),
    [
        (["1.3", "1.10", "2.0rc1", "1.2", "1.9", "1.0", "1.5", "1.4"], True, [0] * 8),
        (["1.10"] * 8, True, [0] * 8),
        (["1.10"] * 8, False, [0] + [publishing.VERSION_TAKEN] * 7),
    ],
    ids=["different versions", "the same release", "the same version"],
)
def test_eight_racing_processes(destination, storage, tmp_path, versions, same_bytes, statuses):
    wheels = [
        make_wheel(tmp_path / str(n), version, files={"n.py": "" if same_bytes else str(n)})
        for n, version in enumerate(versions)
    ]
    start_barrier = publishing.barrier(len(wheels))
    racers = [
        start(
            publishing.publish_folder,
            wheel.path.parent,
            destination,
            4,
            start_barrier=start_barrier,
        )
        for wheel in wheels
    ]
    pages = ["index.html", "latest/index.html", "simple/tiny/index.html"]
    while any(racer.is_alive() for racer in racers):
        publishing.check_pointers(lambda name: storage.read(name)[0], pages)
    assert sorted(map(wait_for_exit, racers)) == statuses
    assert_consistent(storage, "1.10")
    for wheel, racer in zip(wheels, racers, strict=True):
        stored = storage.read(f"{wheel.version}/{wheel.path.name}")[0]
        assert (stored == wheel.path.read_bytes()) == (racer.exitcode == 0)
    assert storage.entries(".wheelyard/staging/") == {}


@pytest.mark.parametrize("destination", ["folder"], indirect=True)
@pytest.mark.parametrize("killed", ["publish", "prune"])
def test_shared_symbols_survive_a_kill_at_any_operation(
    kill_repeatedly, destination, storage, tmp_path, monkeypatch, killed
):
    enter_project(tmp_path, monkeypatch, symbols=True)
    shared, newest = {SHARED: b"shared"}, {SHARED: b"shared", "02": b"new"}
    publish_with_symbols(destination, "1.0.dev1", shared | {"01": b"old"})
    make_wheel_with_symbols(tmp_path / "newest", "1.0.dev2", newest)
    work = publishing.publish_folder, tmp_path / "newest", destination
    if killed == "prune":
        publishing.publish_folder(*work[1:])
        work = publishing.run_on_storage, publishing.prune_to_one_nightly, destination
    for _, left in kill_repeatedly(*work):
        served = newest if "1.0.dev2/manifest.json" in left else shared
        assert served.items() <= symbols_in(storage).items()
        if catalog_files.read(storage)[0].find(Version("1.0.dev2")):
            if killed == "publish":
                publishing.run_on_storage(repair.repair, destination)
            else:
                publishing.run_on_storage(publishing.prune_to_one_nightly, destination)
            assert symbols_in(storage) == newest | ({"01": b"old"} if killed == "publish" else {})
            assert_consistent(storage, "1.0.dev2")
