"""The contract of `Storage`, for a folder and a bucket."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from wheelyard.core.errors import UsageError
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import ABSENT, Conflict


def test_a_missing_object_is_absent(storage):
    assert storage.read("nothing") == (b"", ABSENT)
    assert storage.entries("nothing") == storage.entries("nothing/") == {}


def test_a_write_needs_the_current_generation(storage):
    storage.write("a/é b", b"one", ABSENT)
    _, first = storage.read("a/é b")
    storage.write("a/é b", b"two", first)
    for stale in (ABSENT, first):
        with pytest.raises(Conflict):
            storage.write("a/é b", b"three", stale)
    assert storage.read("a/é b")[0] == b"two"


def test_a_delete_needs_the_current_generation(storage):
    storage.write("a", b"one", ABSENT)
    first = storage.entries("a")["a"]
    storage.write("a", b"two", first.generation)
    with pytest.raises(Conflict):
        storage.delete(first)
    second = storage.entries("a")["a"]
    storage.delete(second)
    storage.delete(second)
    assert storage.read("a") == (b"", ABSENT)


def test_a_copy_needs_its_source_and_the_current_generation(storage):
    storage.write("a", b"one", ABSENT)
    source = storage.if_intact(storage.entries("a")["a"], hashlib.sha256(b"one").hexdigest())
    storage.write("b/c", source, ABSENT)
    assert storage.compute_sha256(storage.entries("b/")["b/c"]) == source.sha256
    with pytest.raises(Conflict):
        storage.write("b/c", source, ABSENT)
    storage.write("a", b"two", source.entry.generation)
    with pytest.raises(Conflict):
        storage.write("d", source, ABSENT)
    storage.delete(storage.entries("a")["a"])
    with pytest.raises(Conflict):
        storage.write("d", source, ABSENT)


def test_a_listing_is_complete_and_stops_at_its_prefix(storage):
    names = {f"1.0/{number}" for number in range(8)}
    for name in (*names, "1.0.1/other", "index.html", "index.html.bak"):
        storage.write(name, b"", ABSENT)
    assert set(storage.entries("1.0/")) == names
    assert set(storage.entries("index.html")) == {"index.html"}


def test_one_of_many_racing_creates_wins(storage):
    def create(number):
        try:
            storage.write("prize", b"%d" % number, ABSENT)
        except Conflict:
            return None
        return b"%d" % number

    with ThreadPoolExecutor(8) as pool:
        winners = [content for content in pool.map(create, range(8)) if content]
    assert winners == [storage.read("prize")[0]]


@pytest.mark.parametrize(
    "typed", ["gs:/bucket", "gs://", "gs://Bucket/x", "s3://bucket", "gs://bucket/../x", " "]
)
def test_a_mistyped_url_does_not_become_a_folder(typed, tmp_path, bucket):
    with pytest.raises(UsageError, match="is not a destination"):
        open_destination(typed, tmp_path)


def test_spellings_of_one_url_are_one_destination(bucket, tmp_path):
    for typed in (bucket + "/", bucket.replace("gs:", "GS:"), bucket.replace("/team", "//team")):
        assert open_destination(typed, tmp_path).location == bucket
