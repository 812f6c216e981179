import pytest

from support.glibcs import diff
from support.projects import AARCH64, CUDA, X86_64, load_tiny
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains import lockfile, usage
from wheelyard.toolchains.lockfile import Pin
from wheelyard.toolchains.store import Store

PIN = Pin("conda-forge", "linux-64", "package-1-0.conda", "ab" * 32)


def test_a_folder_is_keyed_by_the_pins_of_its_component_alone(tmp_path):
    project = load_tiny(tmp_path)
    before = Store(project)
    gcc, bazel = before.components.gcc(Arch.X86_64), before.components.bazel()
    after = Store(project, pins=lockfile.read(project.lock_path)["x86_64"] | {gcc.name: [PIN]})
    assert after.folder(gcc) != before.folder(gcc)
    assert after.folder(bazel) == before.folder(bazel)


def test_folders_keep_the_names_that_earlier_releases_gave_them(tmp_path):
    files = {"a.patch": diff("usr/new", "", "a\n")}
    project = load_tiny(tmp_path, files, glibc={X86_64: {"patches": ["a.patch"]}})
    store = Store(project, pins={f"sysroot-{X86_64}": [PIN]})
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
        Store(load_tiny(tmp_path, **settings))


@pytest.mark.parametrize("is_pinned", [True, False])
def test_build_tools_use_the_hosts_python_only_if_it_is_pinned(tmp_path, is_pinned):
    project = load_tiny(tmp_path, platforms=[AARCH64])
    lock = lockfile.read(project.lock_path)
    if not is_pinned:
        del lock["x86_64"][f"python-3.12-{X86_64}"]
    lockfile.write(project.lock_path, lock)
    tools = Store(project).tools_build(project.config.matrix[0])
    assert str(tools.platform) == (X86_64 if is_pinned else AARCH64)


def test_clearing_keeps_only_the_folders_of_existing_projects(tmp_path):
    kept, deleted = load_tiny(tmp_path / "kept"), load_tiny(tmp_path / "deleted", pythons=["3.13"])
    folders = []
    for project in (kept, deleted):
        store = Store(project)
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
    store = Store(load_tiny(tmp_path), pins={f"sysroot-{X86_64}": [PIN]})
    store.record_use()
    assert not store.is_pinned(store.components.cxx_runtime(store.components.host_platform))
    assert capsys.readouterr().err == ""
