"""The `releases.*` tasks, run as commands."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from support import cli
from support.publishing import (
    assert_consistent,
    copy_stored_format,
    overwrite,
    publish,
    publish_versions,
    read_all,
    remove,
)
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import repair, yank
from wheelyard.release.publish.storage.destination import open_destination

OLD, NEW = "1.0/tiny-1.0-py3-none-any.whl", "2.0/tiny-2.0-py3-none-any.whl"


@pytest.fixture
def run(destination, tmp_path):
    def task(name, *words, status=0):
        words = f"releases.{name}", *words, f"--at={destination}"
        return cli.run(*words, cwd=tmp_path, status=status)

    return task


def test_a_yank_moves_latest_back_until_it_is_undone(run, storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    assert "would be yanked. Latest would be 1.0" in run("yank", "2.0", "--dry-run").stdout
    assert_consistent(storage, "2.0")
    run("yank", "2", "--reason", "It <b>crashes</b>\n::error::")
    assert_consistent(storage, "1.0")
    listed = json.loads(run("list", "--format=json").stdout)
    assert [(one["version"], one["state"], one["commit"]) for one in listed["releases"]] == [
        ("2.0", "yanked", "c0ffee"),
        ("1.0", "live", "c0ffee"),
    ]
    assert listed["latest"] == "1.0"
    assert "It <b>crashes</b>" in run("list").stdout
    assert b"<b>" not in storage.read("index.html")[0]
    with pytest.raises(PublishError, match="is yanked"):
        publish_versions(storage, tmp_path, "2.0")
    yank.yank(storage, "1.0", "", dry_run=False)
    assert list(storage.entries("latest/")) == ["latest/index.html"]
    run("yank", "2.0", "--undo")
    assert_consistent(storage, "2.0")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("yank 3.0 --at=out", 1, "It has: 1.0"),
        ("yank one --at=out", 2, "not a version"),
        ("yank 1.0 --undo --reason=x --at=out", 2, "--undo"),
        ("list --at=absent", 1, "nothing is published"),
        ("repair --at=absent", 1, "nothing is published"),
        ("list", 2, "Add --at"),
        ("list --at=~no-such-user/x", 2, "no known user"),
        ("prune --keep=-1 --at=out", 2, "--keep"),
        ("prune --older-than=2w --at=out", 2, "--older-than"),
        ("promote 1.0 --at=out", 2, "--to is needed"),
        ("promote 1.0 --at=out --to=./out", 2, "are both"),
        ("upload 1.0 --at=out", 2, "--index is needed"),
    ],
)
def test_wrong_usage_names_its_cause(tmp_path, words, status, cause):
    publish(open_destination("out", tmp_path), make_wheel(tmp_path))
    assert cause in cli.run(*f"releases.{words}".split(), cwd=tmp_path, status=status).stderr
    assert not (tmp_path / "absent").exists()


def test_a_lost_wheel_is_reported_until_it_is_published_again(run, storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    remove(storage, OLD)
    assert f"{OLD} is missing" in run("verify", status=1).stdout
    assert "are correct" in run("verify", "--version=2.0").stdout
    assert f"not repaired: {OLD} is missing" in run("repair", status=1).stdout
    publish_versions(storage, tmp_path, "1.0")
    assert_consistent(storage, "2.0")


def test_prune_shows_its_plan_and_deletes_only_with_yes(run, storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0", "1.1rc1", "2.0.dev1", "2.0.dev2", "2.0.dev3")
    before = read_all(storage)
    for words in ([], ["--yes", "--dry-run"]):
        assert run("prune", "--keep=1", *words).stdout.startswith(
            "delete 2.0.dev2\ndelete 2.0.dev1\nThat frees"
        )
    assert run("prune", "--older-than=1 day", "--yes").stdout == "Nothing to prune.\n"
    assert read_all(storage) == before
    done = json.loads(run("prune", "--keep=1", "--older-than=0", "--yes", "--format=json").stdout)
    assert done["deleted"] == done["plan"]["versions"] == ["2.0.dev2", "2.0.dev1"]
    assert storage.entries("2.0.dev1/") == {}
    assert_consistent(storage, "1.0")
    with pytest.raises(PublishError, match="is pruned"):
        publish_versions(storage, tmp_path, "2.0.dev1")


@pytest.mark.parametrize("kind", ["folder", "gcs"])
def test_a_promoted_release_has_the_same_bytes(run, storage, request, tmp_path, kind):
    if kind == "folder":
        to = str(tmp_path / "final")
    else:
        to = f"{storage.location if storage.is_bucket else request.getfixturevalue('bucket')}-final"
    publish_versions(storage, tmp_path, "1.0", "2.0")
    final = open_destination(to, tmp_path)
    assert f"would write {OLD}" in run("promote", "1.0", "--to", to, "--dry-run").stdout
    assert final.entries("") == {}
    assert "Published 1.0" in run("promote", "1.0", "--to", to).stdout
    assert "Already published 1.0" in run("promote", "1.0", "--to", to).stdout
    assert_consistent(final, "1.0")
    staged = {name: storage.read(name)[0] for name in storage.entries("1.0/")}
    assert staged.items() <= read_all(final).items()
    overwrite(storage, NEW, b"tampered")
    assert f"{NEW} is missing or has changed" in run("promote", "2.0", "--to", to, status=1).stderr
    yank.yank(storage, "1.0", "", dry_run=False)
    assert "is yanked" in run("promote", "1.0", "--to", to, status=1).stderr


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_every_task_opens_each_released_format(tmp_path, number):
    stored = Path(__file__).with_name(f"format_{number}")
    storage = copy_stored_format(number, tmp_path / "copy")
    before = catalog_files.read(storage)[0]
    for words in ("list", "verify", "promote 1.0 --to=final", "yank 1.0", "yank 1.0 --undo"):
        cli.run(*f"releases.{words}".split(), "--at=copy", cwd=tmp_path)
    revisions = {"revision": before.revision, "pages_revision": before.pages_revision}
    assert replace(catalog_files.read(storage)[0], **revisions) == before
    assert repair.repair(storage).done == []
    assert_consistent(storage, "1.0")
    assert publish(storage, make_wheel(tmp_path, "3.0")).warnings == []
    assert_consistent(storage, "3.0")
    for path in (stored / "1.0").iterdir():
        assert storage.read(f"1.0/{path.name}")[0] == path.read_bytes()
