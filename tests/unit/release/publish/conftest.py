import pytest

from wheelyard.release.publish.storage.destination import open_destination


@pytest.fixture
def storage(destination, tmp_path):
    """A folder, then a bucket. One connection spares the threads' waits for the folder's lock."""
    return open_destination(destination, tmp_path, connections=1)


@pytest.fixture
def folder(tmp_path):
    """A destination for tests that do not depend on the kind of storage."""
    return open_destination("releases", tmp_path, connections=1)
