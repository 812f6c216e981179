"""Symbols that `publish.symbols` sends to a destination of their own."""

import shutil

import pytest

from support import cli, projects
from support.publishing import assert_consistent, publish, read_all, remove
from support.symbols import OWN, SHARED, enter_project, publish_with_symbols, symbols_in
from support.wheels import make_wheel
from wheelyard.core import project
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import PublishError, UsageError, WheelyardError
from wheelyard.release import pipeline
from wheelyard.release.gate.target import Target
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish.maintain import verify, yank
from wheelyard.release.publish.publisher import VersionTaken
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.layout import CATALOG, CATALOG_COPY, debuginfo
from wheelyard.release.publish.symbols import symbols_destination
from wheelyard.release.run import Request

FIRST, SECOND = {SHARED: b"secret one"}, {OWN: b"secret two"}


@pytest.fixture
def wheels(destination, tmp_path, monkeypatch):
    enter_project(tmp_path, monkeypatch, to="wheels", symbols=destination)
    return open_destination("wheels", tmp_path)


@pytest.mark.parametrize("destination", ["gcs"], indirect=True)
def test_nothing_of_them_reaches_the_wheels_and_a_trial_blocks_nothing(wheels, storage, tmp_path):
    publish_with_symbols("wheels", "1.0", FIRST, dry_run=True)
    assert read_all(storage) == read_all(wheels) == {}
    publish_with_symbols("trial", "1.0", SECOND, files={"trial.py": ""})
    outcome = publish_with_symbols("wheels", "1.0", FIRST)
    assert (outcome.result, outcome.symbols.destination) == ("published", storage.location)
    assert symbols_in(storage) == FIRST | SECOND
    assert [word for word in ("secret", "symbols", SHARED) if word in str(read_all(wheels))] == []
    assert_consistent(wheels, "1.0")
    assert verify.verify(storage, None).problems == []
    before = read_all(storage)
    assert publish_with_symbols("wheels", "1.0", FIRST).result == "already published"
    with pytest.raises(VersionTaken):
        publish_with_symbols("wheels", "1.0", {"cc": b"refused"}, files={"more.py": ""})
    with pytest.raises(PublishError, match="holds only symbols"):
        publish(storage, make_wheel(tmp_path))
    assert read_all(storage) == before


@pytest.mark.parametrize("destination", ["folder"], indirect=True)
def test_a_prune_follows_the_wheels(wheels, storage, tmp_path):
    nightlies = open_destination("wheels/nightly", tmp_path)
    for number in range(1, 5):
        publish_with_symbols(nightlies.location, f"1.0.dev{number}", {f"0{number}": b"%d" % number})
    pipeline.promote(nightlies, "1.0.dev1", Target(wheels.location))
    yank.yank(nightlies, "1.0.dev4", "", dry_run=False)
    publish_with_symbols(wheels.location, "1.0", {"ff": b"final"})
    words = "releases.prune", "--at=wheels/nightly", "--keep=1"
    assert "delete the symbols 1.0.dev2+symbols." in cli.run(*words, cwd=tmp_path).stdout
    assert len(symbols_in(storage)) == 5
    cli.run(*words, "--yes", cwd=tmp_path)
    assert sorted(symbols_in(storage)) == ["01", "03", "ff"]


@pytest.mark.parametrize("destination", ["folder"], indirect=True)
def test_verify_and_repair_cover_it(wheels, storage, tmp_path):
    publish(wheels, make_wheel(tmp_path, "0.9", tag="py3-none-linux_x86_64"))
    publish_with_symbols("wheels", "1.0", FIRST)
    for name in (CATALOG, CATALOG_COPY):
        remove(storage, name)
    assert f"{CATALOG} is missing" in cli.run("releases.verify", cwd=tmp_path, status=1).stdout
    cli.run("releases.repair", cwd=tmp_path)
    remove(storage, debuginfo(SHARED))
    found = cli.run_json("releases.verify", cwd=tmp_path, status=1)
    assert found["problems"] == [f"in {storage.location}, {debuginfo(SHARED)} is missing"]
    assert found["warnings"] == [f"in {storage.location}, there are no symbols for 0.9"]
    publish_with_symbols("wheels", "1.0", FIRST)
    assert symbols_in(storage) == FIRST


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"symbols": "s3://acme/symbols"}, "publish.symbols: .* is not a destination"),
        ({"symbols": ""}, "publish.symbols: .* is not a destination"),
        ({"symbols": "false"}, "is the string"),
        ({"symbols": "releases/"}, "where wheels go"),
        ({"symbols": "each night", "nightly-to": "each night"}, "where wheels go"),
        ({"symbols": "releases/private"}, "one is inside the other"),
        ({"symbols": "another"}, "holds the wheels of other"),
        ({"symbols": "pyproject.toml/symbols"}, "cannot use the destination"),
        ({"symbols": "gs://no-such-bucket"}, "does not exist"),
        ({"symbols": "private"}, "would be lost with this runner"),
    ],
)
def test_the_preflight_refuses_a_bad_one(bucket, tmp_path, monkeypatch, settings, problem):
    if "runner" in problem:
        monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")
        settings = settings | {"to": bucket}
    projects.write_pure(tmp_path, publish=settings)
    publish(open_destination("another", tmp_path), make_wheel(tmp_path / "other", name="other"))
    shutil.rmtree(tmp_path / "other")
    with pytest.raises(WheelyardError, match=problem):
        Preflight.open(Request(project.find(tmp_path)), Target(None), for_later_jobs=True)


@pytest.mark.parametrize(
    ("settings", "to"),
    [
        ({"symbols": "releases/private"}, "trial"),
        ({"symbols": "out/a/b", "to": "./out/"}, "trial"),
        ({"symbols": "each night/private", "nightly_to": "each night"}, "trial"),
        ({"symbols": "trial/private"}, "trial"),
        ({"symbols": "private"}, "private/trial"),
        ({"symbols": "all", "to": "all/wheels"}, "trial"),
        ({"symbols": "into releases/private"}, "trial"),
        ({"symbols": "private", "to": "linking"}, "trial"),
        ({"symbols": "linking/deep/out/inner", "to": "linking"}, "trial"),
        ({"symbols": "gs://acme/wheels/private", "to": "gs://acme/wheels"}, "trial"),
        ({"symbols": "GS://acme//private", "to": "gs://acme"}, "trial"),
        ({"symbols": "gs://acme", "nightly_to": "gs://acme/nightly"}, "trial"),
        ({"symbols": "gs://acme/trial/private"}, "gs://acme/trial"),
    ],
)
def test_one_that_overlaps_the_wheels_is_refused(bucket, tmp_path, settings, to):
    (tmp_path / "into releases").symlink_to("releases")
    (tmp_path / "linking/deep").mkdir(parents=True)
    (tmp_path / "linking/deep/out").symlink_to("../../private")
    with pytest.raises(UsageError, match=r"one is inside the other|deep/out joins them"):
        symbols_destination.choose(open_destination(to, tmp_path), Publish(**settings), tmp_path)


@pytest.mark.parametrize(
    ("symbols", "to"),
    [("releases-private", "releases"), ("gs://acme-private/a", "gs://acme"), ("acme", "gs://acme")],
)
def test_a_similar_name_is_no_overlap(bucket, tmp_path, symbols, to):
    settings, wheels = Publish(to=to, symbols=symbols), open_destination(to, tmp_path)
    assert symbols_destination.choose(wheels, settings, tmp_path).location.endswith(symbols)


def test_a_folder_of_them_stays_out_of_git(tmp_path, monkeypatch):
    enter_project(tmp_path / "project", monkeypatch, symbols="private")
    cli.commit_all(tmp_path / "project")
    publish_with_symbols("../wheels", "1.0", FIRST)
    assert symbols_in(open_destination("private", tmp_path / "project")) == FIRST
    assert cli.git(tmp_path / "project", "status", "--porcelain") == "?? dist/\n"


@pytest.mark.parametrize("task", ["preflight", "build"])
def test_symbols_need_stripping(tmp_path, task):
    projects.write_pure(tmp_path, strip=False, publish={"symbols": True})
    assert "strip = false" in cli.run(task, cwd=tmp_path, status=2).stderr
