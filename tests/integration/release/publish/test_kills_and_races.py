"""The promises, after a kill at each storage operation and among racing processes."""

import itertools
import re
import shutil
import signal
from pathlib import Path

import pytest
from packaging.version import Version

from support import publishing
from support.publishing import assert_settled, everything_in, follow_all, publish, start, status_of
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog, repair


@pytest.fixture(params=["folder", "gcs"])
def destination(request, tmp_path):
    """Never another server, because a sweep must put its objects back."""
    return (
        str(tmp_path / "wheels") if request.param == "folder" else request.getfixturevalue("bucket")
    )


def apart_from_the_attempt(files):
    """Each attempt has an ID and a time of its own."""
    own = re.compile(rb"\b[0-9a-f]{32}\b|\d{4}-\d\d-\d\d[T ][\d:]+")
    return sorted((own.sub(b"", name.encode()), own.sub(b"", files[name])) for name in files)


@pytest.fixture
def sweep(destination, storage, gcs_server, tmp_path):
    """From today's state each time, kill the work one operation later, and yield what is left.

    A kill that leaves just what the last one did, as after a read, is not yielded again.
    """

    def kill_at_each(work, *arguments, reads_count=False):
        before, last = everything_in(storage), None
        buckets = {name: dict(objects) for name, objects in gcs_server.buckets.items()}
        if not storage.is_bucket:
            Path(destination).mkdir(exist_ok=True)
            shutil.copytree(destination, tmp_path / "before")
        for operation in itertools.count():
            status = status_of(start(work, *arguments, dies_at=operation, reads_count=reads_count))
            if status == 0:
                assert operation > 8
                return
            assert status == -signal.SIGKILL
            gcs_server.wait_until_idle()
            left = everything_in(storage)
            if last != (last := apart_from_the_attempt(left)):
                yield before, left
            gcs_server.buckets.update({name: dict(kept) for name, kept in buckets.items()})
            if not storage.is_bucket:
                shutil.rmtree(destination)
                shutil.copytree(tmp_path / "before", destination)

    return kill_at_each


def versioned(files):
    return {name: content for name, content in files.items() if name[0].isdigit()}


@pytest.mark.parametrize(
    ("earlier", "then"),
    [
        ("1.0", "other bytes"),
        pytest.param("1.0", "the same", marks=pytest.mark.slow),
        pytest.param("1.0", "repair", marks=pytest.mark.slow),
        pytest.param("3.0", "the same", marks=pytest.mark.slow),
        pytest.param(None, "the same", marks=pytest.mark.slow),
    ],
)
def test_a_publisher_killed_at_any_operation(sweep, destination, storage, tmp_path, earlier, then):
    if earlier:
        publish(storage, make_wheel(tmp_path, earlier))
    wheel = make_wheel(tmp_path / "dist", "2.0")
    rival = make_wheel(tmp_path, "2.0", files={"more.py": ""})
    highest, claims = max("2.0", earlier or ""), set()
    # A kill at a read leaves what a kill at the next change does, so one sweep of those will do.
    reads = {"reads_count": (earlier, then) == ("1.0", "the same")}
    for before, left in sweep(publishing.publish_folder, wheel.path.parent, destination, **reads):
        assert versioned(before).items() <= versioned(left).items()
        assert follow_all(left) in (earlier and Version(earlier), Version(highest))
        claimed = bool(catalog.read(storage)[0].find(Version("2.0")))
        claims.add(claimed)
        winner = rival if then == "other bytes" and not claimed else wheel
        if then == "repair" and claimed:
            assert repair.repair(storage).problems == []
        elif then == "other bytes" and claimed:
            with pytest.raises(PublishError, match="never changes"):
                publish(storage, rival)
        else:
            publish(storage, winner)
        assert_settled(storage, highest)
        after = everything_in(storage)
        assert versioned(left).items() <= after.items()
        assert after[f"2.0/{wheel.path.name}"] == winner.path.read_bytes()
    assert claims == {False, True}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "versions", "latest", "folders"),
    [
        (publishing.pruning, ["1.0.dev1", "1.0.dev2"], "1.0.dev2", {"1.0.dev2"}),
        (publishing.yanking, ["1.0", "2.0"], "1.0", {"1.0", "2.0"}),
    ],
)
def test_upkeep_killed_at_any_operation(
    sweep, destination, storage, tmp_path, work, versions, latest, folders
):
    for version in versions:
        publish(storage, make_wheel(tmp_path, version))
    for _, left in sweep(publishing.on_storage, work, destination):
        assert str(follow_all(left)) in (latest, versions[-1])
        work(storage)
        assert_settled(storage, latest)
        assert {name.partition("/")[0] for name in versioned(everything_in(storage))} == folders


@pytest.mark.parametrize(
    ("versions", "same_bytes", "statuses"),
    [
        (["1.3", "1.10", "2.0rc1", "1.2", "1.9", "1.0", "1.5", "1.4"], True, [0] * 8),
        (["1.10"] * 8, True, [0] * 8),
        (["1.10"] * 8, False, [0] + [1] * 7),
    ],
    ids=["different versions", "the same release", "the same version"],
)
def test_eight_racing_processes(destination, storage, tmp_path, versions, same_bytes, statuses):
    wheels = [
        make_wheel(tmp_path / str(n), version, files={"n.py": "" if same_bytes else str(n)})
        for n, version in enumerate(versions)
    ]
    together = publishing.barrier(len(wheels))
    racers = [
        start(publishing.publish_folder, wheel.path.parent, destination, 4, together=together)
        for wheel in wheels
    ]
    pages = ["index.html", "latest/index.html", "simple/tiny/index.html"]
    while any(racer.is_alive() for racer in racers):
        publishing.follow_pointers(lambda name: storage.read(name)[0], pages)
    assert sorted(map(status_of, racers)) == statuses
    assert_settled(storage, "1.10")
    for wheel, racer in zip(wheels, racers, strict=True):
        stored = storage.read(f"{wheel.version}/{wheel.path.name}")[0]
        assert (stored == wheel.path.read_bytes()) == (racer.exitcode == 0)
    assert storage.entries(".wheelyard/staging/") == {}
