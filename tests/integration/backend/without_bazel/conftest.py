import pytest

from support import backend, projects


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path / "caché"))


@pytest.fixture
def write(tmp_path):
    """A project of Python files, outside whose matrix the running Python lies."""

    def write_project(root=tmp_path / "my projét", **settings):
        defaults = {"pythons": [backend.OTHER_PYTHON], "abi": "pure"}
        return projects.write_pure(root, **defaults | settings)

    return write_project
