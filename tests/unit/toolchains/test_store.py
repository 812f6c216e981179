import pytest

from support.glibcs import diff
from support.projects import AARCH64, CUDA, X86_64, load_tiny
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.lock.lockfile import Pin
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.store import usage

PIN = Pin("conda-forge", "linux-64", "package-1-0.conda", "ab" * 32)


def test_a_folder_is_keyed_by_the_pins_of_its_component_alone(tmp_path):
    project = load_tiny(tmp_path)
    before = LockedTools(project.distributions[0])
    gcc, bazel = before.components.gcc(Arch.X86_64), before.components.bazel()
    after = LockedTools(
        project.distributions[0],
        pins=lockfile.read(project.lock_path)["x86_64"] | {gcc.name: [PIN]},
    )
    assert after.folder(gcc) != before.folder(gcc)
    assert after.folder(bazel) == before.folder(bazel)


def test_folders_keep_the_names_that_earlier_releases_gave_them(tmp_path):
    files = {"a.patch": diff("usr/new", "", "a\n")}
    project = load_tiny(tmp_path, files, glibc={X86_64: {"patches": ["a.patch"]}})
    store = LockedTools(project.distributions[0], pins={f"sysroot-{X86_64}": [PIN]})
    patched = store.components.sysroot(project.config.target_platforms[0])
    assert store.folder(patched.made_from[0]).name == "sysroot-9df3eeaf573eebea694a"
    assert store.folder(patched).name == "patched-sysroot-16814fd9311f80be67e7"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"pythons": ["3.11"]}, "does not pin python-3.11"),
        ({"cuda": CUDA | {"archs": ["sm_110"]}}, "cannot compile for sm_110"),
    ],
)
def test_a_config_that_changed_after_locking_is_refused(tmp_path, settings, cause):
    with pytest.raises(ConfigError, match=cause):
        LockedTools(load_tiny(tmp_path, **settings).distributions[0])


def test_an_old_lock_without_the_hosts_python_for_build_tools_is_refused(tmp_path):
    project = load_tiny(tmp_path, platforms=[AARCH64])
    lock = lockfile.read(project.lock_path)
    del lock["x86_64"][f"python-3.12-{X86_64}"]
    lockfile.write(project.lock_path, lock)
    with pytest.raises(ConfigError, match=f"does not pin python-3.12-{X86_64}"):
        LockedTools(project.distributions[0])


def test_clearing_keeps_only_the_folders_of_existing_projects(tmp_path):
    kept, deleted = load_tiny(tmp_path / "kept"), load_tiny(tmp_path / "deleted", pythons=["3.13"])
    folders = []
    for project in (kept, deleted):
        store = LockedTools(project.distributions[0])
        store.record_use()
        folders.append(store.folder(store.components.python(project.config.matrix[0])))
        folders[-1].mkdir(parents=True)
    deleted.lock_path.unlink()
    usage.list_store(clear_unused=False)
    assert [folder.exists() for folder in folders] == [True, True]
    usage.list_store(clear_unused=True)
    assert [folder.exists() for folder in folders] == [True, False]


def test_recording_a_use_solves_nothing_that_is_not_pinned(tmp_path, capsys):
    """`init` runs Bazel with only its own pins."""
    store = LockedTools(load_tiny(tmp_path).distributions[0], pins={f"sysroot-{X86_64}": [PIN]})
    store.record_use()
    assert not store.is_pinned(store.components.cxx_runtime(store.components.host_platform))
    assert capsys.readouterr().err == ""
