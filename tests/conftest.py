import compileall
import os
import threading
import uuid
from contextlib import ExitStack

import pytest
from google.cloud.storage import Client
from hypothesis import settings

from support import caches, projects
from support.gcs_server import GcsServer
from wheelyard.release.publish.storage.destination import open_destination

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")

_LONGEST = (
    "test_example.py",
    "test_glibc_source.py",
    "test_cuda_libraries.py",
    "test_cxx_runtime.py",
    "test_wheels.py",
    "test_clang.py",
)
_SETTINGS_OF_THE_MACHINE = (
    "CI",
    "CI_MERGE_REQUEST_IID",
    "GITLAB_CI",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "STORAGE_EMULATOR_HOST",
    "USE_BAZEL_VERSION",
)


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return
    # Under PYTHONDONTWRITEBYTECODE, each command would compile wheelyard anew.
    for folder in ("wheelyard", "ci", "release", "toolchains"):
        compileall.compile_dir(projects.REPOSITORY / folder, quiet=1)
    config.add_cleanup((stack := ExitStack()).close)
    os.environ["WHEELYARD_CACHE"] = str(stack.enter_context(caches.shared_cache()))  # For workers.


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no core waits for them at the end."""
    items.sort(key=lambda item: item.path.name not in _LONGEST)


@pytest.fixture(scope="session", autouse=True)
def _clean_environment():
    with pytest.MonkeyPatch.context() as patch:
        of_actions = [name for name in os.environ if name.startswith("GITHUB_")]
        for name in (*_SETTINGS_OF_THE_MACHINE, *of_actions):
            patch.delenv(name, raising=False)
        patch.setenv("NO_GCE_CHECK", "true")
        yield


@pytest.fixture
def gcs_server():
    with GcsServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def _new_bucket(endpoint, monkeypatch):
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", endpoint)
    name = f"wheels-{uuid.uuid4().hex[:12]}"
    Client(project="tests").create_bucket(name)
    return f"gs://{name}/team wheels"


@pytest.fixture
def bucket(gcs_server, monkeypatch):
    """A destination on our own server, for tests that inject faults or count requests."""
    return _new_bucket(gcs_server.url, monkeypatch)


@pytest.fixture(params=["folder", "gcs"])
def destination(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return str(tmp_path / "équipe wheels")
    if endpoint := os.environ.get("WHEELYARD_TEST_GCS_ENDPOINT"):
        return _new_bucket(endpoint, monkeypatch)
    return request.getfixturevalue("bucket")


@pytest.fixture
def storage(destination, tmp_path):
    return open_destination(destination, tmp_path)
