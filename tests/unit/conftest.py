"""The tests below need no network beyond loopback, no Bazel and no toolchain."""

import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache. A test that installs a toolchain in it belongs in tests/integration."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("WHEELYARD_CACHE", str(folder))
    yield folder
    assert not (folder / "downloads").exists(), "it downloaded a toolchain"
