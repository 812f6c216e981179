"""Files that wheelyard did not write are kept."""

import hashlib
import os
import shlex
import subprocess

import pytest

from support import cli
from support.publishing import (
    assert_consistent,
    overwrite,
    publish,
    publish_versions,
    read_all,
    remove,
)
from support.symbols import SHARED, enter_project, publish_with_symbols, symbols_in
from support.wheels import make_sdist, make_wheel, pip_install
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.maintain import prune, repair, verify, yank
from wheelyard.release.publish.publisher import PublishStatus
from wheelyard.release.publish.storage.destination import open_destination


def test_every_task_keeps_an_older_scripts_uploads(storage, tmp_path):
    same = make_wheel(tmp_path, "1.0")
    theirs = {
        "0.9/tiny-0.9-py3-none-any.whl": b"old",
        "0.9/manifest.json": b"{}",
        "1.1.dev1/notes.txt": b"notes",
        "latest/tiny-0.9-py3-none-any.whl": b"old",
        "latest/SHA256SUMS": b"sums",
        f"latest/{same.path.name}": same.path.read_bytes(),
        f"1.0/{same.path.name}": same.path.read_bytes(),
        "index.html": b"<h1>Ours</h1>",
        "simple/tiny/index.html": b"<h1>Ours</h1>",
    }
    for name, content in theirs.items():
        overwrite(storage, name, content)
    planned = publish(storage, same, dry_run=True)
    outcome = publish(storage, same)
    assert outcome.warnings == planned.warnings
    assert "index.html, latest/SHA256SUMS" in outcome.warnings[0]
    assert "latest/tiny-0.9-py3-none-any.whl" in outcome.warnings[1]
    pip_install(tmp_path / "installed", *shlex.split(outcome.install)[2:])
    assert "1.1.dev1/notes.txt" in publish(storage, make_wheel(tmp_path, "1.1.dev1")).warnings[0]
    publish(storage, make_wheel(tmp_path, "2.0"))
    yank.yank(storage, "2.0", "", dry_run=False)
    assert prune.execute(storage, prune.make_plan(storage, prune.Retention(0, None))) == [
        "1.1.dev1"
    ]
    assert "index.html is another tool's file" in repair.repair(storage).problems
    assert verify.verify(storage, None).problems
    assert theirs.items() <= read_all(storage).items()


def test_the_warning_gives_a_command_that_moves_the_file(storage, tmp_path):
    overwrite(storage, "latest/manifest.json", b"theirs")
    wheel = make_wheel(tmp_path)
    command = publish(storage, wheel).warnings[0].split("`")[1]
    if storage.is_bucket:
        assert command.startswith(f"gcloud storage mv '{storage.location}/latest/manifest.json' ")
        remove(storage, "latest/manifest.json")
    else:
        subprocess.run(["sh", "-c", command], check=True)
        assert storage.read("older/latest/manifest.json")[0] == b"theirs"
    assert publish(storage, wheel).warnings == []
    assert_consistent(storage, "1.0")


@pytest.mark.parametrize("name", ["latest/NOTICE", "index.html", "latest/manifest.json"])
def test_a_foreign_file_added_later_is_kept(storage, tmp_path, name):
    publish(storage, make_wheel(tmp_path))
    overwrite(storage, name, b"mine")
    assert name in publish(storage, make_wheel(tmp_path, "2.0")).warnings[0]
    assert storage.read(name)[0] == b"mine"


def test_other_bytes_under_a_files_name_are_refused_with_both_hashes(storage, tmp_path):
    wheel = make_wheel(tmp_path)
    overwrite(storage, f"1.0/{wheel.path.name}", b"theirs")
    before = read_all(storage)
    both = f"{hashlib.sha256(b'theirs').hexdigest()}.*{wheel.record.sha256}"
    with pytest.raises(PublishError, match=both):
        publish(storage, wheel)
    assert read_all(storage) == before


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("name", "earlier"), [("tiny-1.0-py3-none-any.whl", []), ("tiny-1.0.tar.gz", ["2.0"])]
)
def test_other_bytes_in_latest_under_a_files_name_are_refused(
    storage, tmp_path, name, earlier, dry_run
):
    publish_versions(storage, tmp_path, *earlier)
    overwrite(storage, f"latest/{name}", b"theirs")
    before, files = read_all(storage), (make_wheel(tmp_path), make_sdist(tmp_path))
    with pytest.raises(PublishError, match=f"holds latest/{name}, which") as raised:
        publish(storage, *files, dry_run=dry_run)
    assert read_all(storage) == before
    command = raised.value.advice.split("`")[1]
    assert shlex.split(command)[-2] == f"{storage.location}/latest/{name}"
    if storage.is_bucket:
        remove(storage, f"latest/{name}")
    else:
        subprocess.run(["sh", "-c", command], check=True)
    assert publish(storage, *files).warnings == []


def test_that_refusal_comes_before_the_symbols_are_published(tmp_path, monkeypatch):
    enter_project(tmp_path, monkeypatch, symbols="private")
    overwrite(open_destination("out", tmp_path), "latest/tiny-1.0-py3-none-any.whl", b"theirs")
    with pytest.raises(PublishError, match="which wheelyard did not publish"):
        publish_with_symbols("out", "1.0", {SHARED: b"secret"})
    assert symbols_in(open_destination("private", tmp_path)) == {}


@pytest.mark.parametrize("kind", ["link", "file"])
@pytest.mark.parametrize("name", ["latest", "simple", "1.0"])
def test_a_link_or_a_file_in_place_of_a_folder_is_refused(tmp_path, name, kind):
    storage, wheel = open_destination("out", tmp_path), make_wheel(tmp_path)
    overwrite(storage, "0.9/SHA256SUMS", b"theirs")
    path = tmp_path / "out" / name
    if kind == "link":
        path.symlink_to("0.9")
    else:
        path.write_text("0.9")
    before = read_all(storage)
    with pytest.raises(PublishError, match=f"{name} is a {kind}") as raised:
        publish(storage, wheel)
    assert read_all(storage) == before
    subprocess.run(["sh", "-c", raised.value.advice.split("`")[1]], check=True)
    assert publish(storage, wheel).result is PublishStatus.PUBLISHED


def test_a_name_that_is_not_utf_8_is_kept_too(tmp_path):
    name = os.fsdecode(b"latest/r\xe9sum\xe9")
    overwrite(open_destination("out", tmp_path), name, b"theirs")
    make_wheel(tmp_path)
    assert cli.run_json("publish", ".", "--to=out", cwd=tmp_path)["release"]["warnings"]
    assert (tmp_path / "out" / name).exists()
