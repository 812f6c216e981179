import os

import pytest

from wheelyard.bazel import disk_cache
from wheelyard.core.errors import UsageError


@pytest.mark.parametrize(
    ("env", "gibibytes"),
    [
        ({}, 20),
        ({"GITHUB_ACTIONS": "true", "RUNNER_ENVIRONMENT": "github-hosted"}, 2),
        ({"GITHUB_ACTIONS": "true", "RUNNER_ENVIRONMENT": "self-hosted"}, 20),
        ({"GITHUB_ACTIONS": "true", "WHEELYARD_DISK_CACHE_SIZE": "5 GiB"}, 5),
    ],
)
def test_the_size_fits_githubs_limit(monkeypatch, env, gibibytes):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert disk_cache.max_bytes() == gibibytes * 2**30


def test_a_bad_size_is_named(monkeypatch):
    monkeypatch.setenv("WHEELYARD_DISK_CACHE_SIZE", "lots")
    with pytest.raises(UsageError, match="WHEELYARD_DISK_CACHE_SIZE cannot be 'lots'"):
        disk_cache.max_bytes()


def test_in_ci_the_oldest_entries_go(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path))
    monkeypatch.setenv("WHEELYARD_DISK_CACHE_SIZE", "2 MB")
    entries = [disk_cache.folder() / name for name in ("cas/00/b", "ac/00/a", "cas/01/a")]
    for seconds, path in enumerate(entries):
        path.parent.mkdir(parents=True)
        path.write_bytes(bytes(900_000))
        os.utime(path, (seconds, seconds))
    disk_cache.trim_in_ci()
    assert all(path.exists() for path in entries)
    monkeypatch.setenv("CI", "true")
    disk_cache.trim_in_ci()
    assert [path.exists() for path in entries] == [False, True, True]
