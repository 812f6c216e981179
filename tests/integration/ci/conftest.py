import threading

import pytest

from support.github_server import GitHubServer
from support.hub import Hub


@pytest.fixture
def hub(tmp_path):
    return Hub(tmp_path / "dépôt clone")


@pytest.fixture
def github(hub):
    with GitHubServer(hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
    assert server.violations == []
