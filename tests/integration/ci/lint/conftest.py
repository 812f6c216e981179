import pytest

from support import linting


@pytest.fixture(autouse=True)
def _isolated_environment(monkeypatch, tmp_path):
    for name in ("VIRTUAL_ENV", "PYLINTRC", "PYTHONPATH", "PRE_COMMIT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYLINTHOME", str(tmp_path / "pylint's own"))
    monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path / "caché"))


@pytest.fixture
def repo(tmp_path):
    """A repository whose one commit, on main, has a pylint config."""
    repository = linting.Repo(tmp_path / "mon dépôt")
    repository.commit({".pylintrc": linting.QUIET_CONFIG})
    return repository


@pytest.fixture
def load_plugin(repo, tmp_path, monkeypatch):
    def load(body, **options):
        (tmp_path / "plugins").mkdir(exist_ok=True)
        (tmp_path / "plugins/custom.py").write_text(linting.plugin(body, **options))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "plugins"))
        repo.write({".pylintrc": linting.QUIET_CONFIG + "load-plugins=custom\n"})

    return load
