"""A destination in the work tree survives `git clean`."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import cli, projects
from support.publishing import (
    assert_consistent,
    copy_stored_format,
    prune_to_one_nightly,
    publish,
    read_all,
)
from support.symbols import SHARED, enter_project, publish_with_symbols, symbols_in
from support.wheels import make_wheel
from wheelyard.core import files, project
from wheelyard.release.gate.target import Target
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish.maintain import yank
from wheelyard.release.publish.publisher import VersionTaken
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.run import Request

WHEEL = "1.0/tiny-1.0-py3-none-any.whl"
BACKUPS = Path(".git/wheelyard/destinations")


@pytest.fixture
def enter(tmp_path, monkeypatch):
    def enter_repository(**settings):
        enter_project(tmp_path / "project", monkeypatch, **settings)
        Path(".gitignore").write_text("/dist/\n")
        cli.commit_all(Path())

    return enter_repository


def opened(name):
    return open_destination(name, Path(), 1)


def release(to, version="1.0", symbols=None, **options):
    return publish_with_symbols(to, version, symbols or {}, **options)


def git(*words):
    return cli.git(Path(), *words)


@pytest.mark.parametrize("to", ["releases", "out/my [wheels]"])
@pytest.mark.parametrize("flags", ["-xfd", "-Xfd", "-ffdx"])
def test_a_version_stays_taken(enter, to, flags):
    enter(to=to)
    release(to)
    before = read_all(opened(to))
    assert [name for name in before if ".git/" in name] == []
    git("add", "-A")
    assert git("status", "--porcelain") == ""
    git("clean", flags)
    assert Path(to, WHEEL).exists() == (flags != "-ffdx")
    with pytest.raises(VersionTaken):
        release(to, files={"more.py": ""})
    assert read_all(opened(to)) == before
    git("clean", "-xfd")
    assert Path(to, WHEEL).exists()


def test_the_preflight_protects_the_default_and_any_task_restores_it(tmp_path, tmp_path_factory):
    projects.write_pure(tmp_path)
    cli.commit_all(tmp_path)
    preflight = Preflight.open(Request(project.find(tmp_path)), Target(None))
    publish(preflight.destination.storage, make_wheel(tmp_path_factory.mktemp("dist")))
    assert (tmp_path / "releases" / WHEEL).samefile(tmp_path / BACKUPS / "releases" / WHEEL)
    assert not Preflight.open(Request(project.find(tmp_path)), Target(None)).origin.dirty
    cli.git(tmp_path, "clean", "-ffdx")
    done = cli.run("releases.list", cwd=tmp_path)
    assert "1.0" in done.stdout
    assert cli.git(tmp_path, "status", "--porcelain") == ""
    subprocess.run(["sh", "-c", done.stderr.split("`")[1]], check=True)  # It starts over.
    assert read_all(open_destination("releases", tmp_path)) == {}


def test_nightlies_symbols_yanks_and_prunes_are_kept(enter):
    enter(symbols="private")
    files.make_output_folder(Path("releases"))  # As the preflight does.
    for version in ("1.0.dev1", "1.0.dev2"):
        release("releases/nightly", version)
    git("clean", "-xfd")
    assert git("status", "--porcelain") == ""
    assert Path(".git/info/exclude").read_text().count("/releases/nightly") == 1
    for version in ("1.0", "2.0"):
        release("releases", version, {SHARED: b"secret"})
    prune_to_one_nightly(opened("releases/nightly"))
    yank.yank(opened("releases"), "2.0", "", dry_run=False)
    Path("releases/nightly/.wheelyard/reserve").unlink()  # Only filler.
    before = read_all(opened("releases"))
    assert list(BACKUPS.rglob("*dev1*")) == []
    git("clean", "-ffdx")
    assert_consistent(opened("releases/nightly"), "1.0.dev2")
    assert_consistent(opened("releases"), "1.0")
    assert read_all(opened("releases")) == before
    assert symbols_in(opened("private")) == {SHARED: b"secret"}
    assert git("status", "--porcelain") == ""


def test_a_folder_of_an_earlier_release_is_protected_with_what_it_has(enter):
    enter()
    copy_stored_format(2, Path("releases"))
    release("./releases/", "3.0")
    git("clean", "-ffdx")
    assert_consistent(opened("releases"), "3.0")
    assert Path("releases", WHEEL).exists()


def test_a_trial_and_a_dry_run_are_left_alone(enter):
    enter()
    release("releases", dry_run=True)
    release("trial")
    assert (list(Path().glob("*/.git")), BACKUPS.exists()) == ([], False)
    release("releases")
    release("releases/trial")
    release("releases", "2.0")
    git("clean", "-ffdx")
    assert read_all(opened("trial")) == read_all(opened("releases/trial")) == {}
    assert opened("releases").entries("trial/") == {}


@pytest.mark.parametrize("kind", ["tracked", "repository", "outside", "no git"])
def test_other_folders_are_left_alone(enter, tmp_path, kind):
    to = "../releases" if kind == "outside" else "releases"
    enter(to=to)
    projects.write_files(Path(to), {"README": ""})
    if kind == "tracked":
        cli.commit_all(Path())
    elif kind == "repository":
        cli.commit_all(Path(to))
    elif kind == "outside":
        cli.git(tmp_path, "init")
    else:
        shutil.rmtree(".git")
    release(to)
    assert list(tmp_path.rglob("wheelyard-destination")) == []
    assert list(tmp_path.rglob("destinations")) == []


def test_a_folder_that_was_replaced_is_not_mixed_with_its_backup(enter, capsys):
    enter()
    release("releases")
    release("other", "2.0")
    shutil.rmtree("releases")
    Path("other").rename("releases")
    assert opened("releases").entries("1.0/") == {}
    assert Path(capsys.readouterr().err.split(" are in ")[1].strip(), WHEEL).exists()
    git("clean", "-ffdx")
    assert_consistent(opened("releases"), "2.0")


def test_an_interrupted_clean_and_a_stale_backup(enter):
    enter()
    release("releases")
    (BACKUPS / "releases" / WHEEL).unlink()  # As after a kill between a write and its link.
    yank.yank(opened("releases"), "1.0", "", dry_run=False)
    before = read_all(opened("releases"))
    for name in (".git", "1.0"):
        shutil.rmtree(Path("releases", name))
    assert read_all(opened("releases")) == before


@pytest.mark.parametrize("kind", ["linked work tree", "another file system"])
def test_a_git_directory_elsewhere(enter, tmp_path, monkeypatch, kind):
    enter()
    device = tmp_path.stat().st_dev
    others = [one for one in ("/dev/shm", "/tmp") if Path(one).stat().st_dev != device]
    if kind == "another file system" and not others:
        pytest.skip("there is only one file system")
    with tempfile.TemporaryDirectory(dir=others[0] if others else None) as elsewhere:
        if kind == "linked work tree":
            git("worktree", "add", "../linked")
            monkeypatch.chdir("../linked")
        else:
            shutil.move(".git", elsewhere)
            Path(".git").write_text(f"gitdir: {elsewhere}/.git\n")
        for version in ("1.0", "2.0"):
            release("releases", version)
        before = read_all(opened("releases"))
        git("clean", "-ffdx")
        assert read_all(opened("releases")) == before
        assert git("status", "--porcelain") == ""
        assert Path(git("rev-parse", "--git-common-dir").strip(), "wheelyard").is_dir()
        if kind == "linked work tree":
            linked = Path.cwd()
            monkeypatch.chdir(Path(git("rev-parse", "--git-common-dir").strip()).parent)
            git("worktree", "remove", linked)
            git("worktree", "add", "--detach", linked)
            assert read_all(opened(str(linked / "releases"))) == before
