import dataclasses
import subprocess

import pytest

from support import cli
from support.caches import scratch_cache
from support.projects import AARCH64, BUILD, CUDA, X86_64, load_tiny, write_tiny
from support.wheels import read_elf
from wheelyard.core.errors import ToolchainError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.locked_tools import LockedTools

pytestmark = pytest.mark.slow


def corrupt_hash(project, component):
    lock = lockfile.read(project.lock_path)
    pins = lock["x86_64"][component.name]
    pins[-1] = dataclasses.replace(pins[-1], sha256="0" * 64)
    lockfile.write(project.lock_path, lock)


@pytest.mark.parametrize("source", ["conda", "pypi", "npm"])
def test_a_download_with_another_hash_is_not_installed(tmp_path, monkeypatch, source):
    if source == "conda":  # A refused package must not touch the user's own downloads.
        monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path / "cache"))
    project = load_tiny(tmp_path, cuda=CUDA)
    components = LockedTools(project.distributions[0]).components
    component = {
        "conda": components.runner(Arch.X86_64),
        "pypi": components.cudart(project.config.cuda, Arch.AARCH64),
        "npm": components.bazelisk,
    }[source]
    corrupt_hash(project, component)
    with pytest.raises(ToolchainError, match=r"(?i)hash|checksum"):
        LockedTools(project.distributions[0]).install([component])
    assert not LockedTools(project.distributions[0]).folder(component).exists()


def test_a_stale_lock_is_found_before_any_download(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELYARD_CACHE", str(tmp_path / "cache"))
    write_tiny(tmp_path, pythons=["3.12", "3.11"])
    for task in ("build", "test", "toolchains.install", "toolchains.configure"):
        error = cli.run(task, f"--only={BUILD}", cwd=tmp_path, status=2).stderr
        assert "does not pin python-3.11" in error
        assert "Run `wheelyard toolchains.lock`" in error
    assert [path.suffix for path in tmp_path.glob("cache/**/*") if path.is_file()] == [".lock"]


def test_only_what_the_chosen_builds_need_is_installed_and_once(tmp_path):
    write_tiny(tmp_path, pythons=["3.12", "3.13"], platforms=[X86_64, AARCH64])
    with scratch_cache() as cache:
        env = {"WHEELYARD_CACHE": str(cache)}
        words = ("toolchains.install", f"--only={BUILD}")
        first = cli.run(*words, cwd=tmp_path, env=env).stderr
        second = cli.run(*words, cwd=tmp_path, env=env).stderr
    assert f"Install python-3.12-{X86_64}" in first
    assert not any(word in first for word in ("aarch64", "3.13", "cuda", "clang"))
    assert second == ""


def test_downloads_are_discarded_and_an_installed_python_has_no_debug_information(tmp_path):
    env = {"WHEELYARD_CACHE": str(cache := tmp_path / "cache")}
    code = (
        "import pathlib; from wheelyard.core import project; "
        "\nfrom wheelyard.toolchains.locked_tools import LockedTools"
        "\ns = LockedTools(one := project.find(pathlib.Path()).distributions[0])"
        "\ns.install([s.components.python(one.config.matrix[0])])"
    )
    cli.run("-c", code, cwd=write_tiny(tmp_path / "project"), program="python", env=env)
    assert sorted(path.name for path in cache.iterdir()) == ["downloads", "toolchains", "uses"]
    assert list((cache / "downloads").iterdir()) == []
    (python,) = cache.glob("toolchains/python-*/bin/python3.12")
    assert read_elf(python).get_section_by_name(".debug_info").data_size == 0
    assert subprocess.check_output([python, "-c", "import decimal; print(1)"]) == b"1\n"


def test_locking_adds_what_is_missing_and_keeps_the_rest(tmp_path):
    project = load_tiny(tmp_path, pythons=["3.11"])
    before = lockfile.read(project.lock_path)
    before["aarch64"] = {"patchelf": before["x86_64"]["patchelf"]}
    lockfile.write(project.lock_path, before)
    assert "python-3.11" in cli.run("toolchains.lock", cwd=tmp_path).stdout
    after = lockfile.read(project.lock_path)
    added = after["x86_64"].pop(f"python-3.11-{X86_64}")
    assert any(pin.file.startswith("python-3.11.") for pin in added)
    assert after["aarch64"] == before["aarch64"]
    assert all(pins == before["x86_64"][name] for name, pins in after["x86_64"].items())
    assert "up to date" in cli.run("toolchains.lock", cwd=tmp_path).stdout


def test_a_version_that_does_not_exist_leaves_the_lock_alone(tmp_path):
    before = load_tiny(tmp_path, gcc="99").lock_path.read_bytes()
    assert "cannot lock gcc-99" in cli.error_of("toolchains.lock", cwd=tmp_path)
    assert (tmp_path / "wheelyard.lock").read_bytes() == before
