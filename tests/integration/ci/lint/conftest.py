import pytest

from support import linting
from support.linting import isolated_environment, repo  # noqa: F401


@pytest.fixture
def load_plugin(repo, tmp_path, monkeypatch):  # noqa: F811
    def load(body, **options):
        (tmp_path / "plugins").mkdir(exist_ok=True)
        (tmp_path / "plugins/custom.py").write_text(linting.plugin(body, **options))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "plugins"))
        repo.write({".pylintrc": linting.QUIET_CONFIG + "load-plugins=custom\n"})

    return load
