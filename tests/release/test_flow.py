"""Whole releases of a pure Python project, for which Bazel need not run."""

import pytest

from support import cli
from support.gcs_server import Fault
from support.projects import BUILD, edit, write_tiny


def write_pure(root, **settings):
    settings = {"contents": {"tiny": "tiny"}, "tests": []} | settings
    return write_tiny(root, {"tiny/__init__.py": "VALUE = 1\n"}, **settings)


def release(root):
    outcome = cli.run_json("release", cwd=root)["release"]
    return outcome["result"], outcome["version"]


def test_an_edit_under_a_published_version_is_refused(tmp_path):
    assert release(write_pure(tmp_path)) == ("published", "1.0")
    assert release(tmp_path) == ("already published", "1.0")
    edit(tmp_path / "tiny/__init__.py", "1", "2")
    assert "Raise the version" in cli.error_of("release", cwd=tmp_path)


def test_edits_become_post_releases_where_the_config_says_so(tmp_path):
    release(write_pure(tmp_path, publish={"if-version-taken": "post-release"}))
    for old, new, version in (("1", "2", "1.0.post1"), ("2", "1", "1.0.post2")):
        edit(tmp_path / "tiny/__init__.py", old, new)
        assert release(tmp_path) == ("published", version)
    assert release(tmp_path) == ("already published", "1.0.post2")
    assert [path.name.split("-")[1] for path in tmp_path.glob("dist/*.whl")] == ["1.0.post2"]


def test_a_release_reaches_the_configured_bucket(tmp_path, bucket, gcs_server):
    lines = cli.run("release", cwd=write_pure(tmp_path, publish={"to": bucket})).stdout.splitlines()
    assert lines[-1].startswith(f"pip install --no-index --find-links {gcs_server.url}/")
    (objects,) = gcs_server.buckets.values()
    assert "team wheels/latest/manifest.json" in objects


def test_an_unwritable_destination_is_found_before_the_build(tmp_path, bucket, gcs_server):
    gcs_server.faults.append(Fault(lambda request: request.method == "POST", 403))
    for destination in (bucket, "ext.c/below a file"):
        done = cli.run("release", "--to", destination, cwd=write_tiny(tmp_path), status=1)
        assert "cannot use the destination" in done.stderr
        assert done.stderr.count("start ") == 1


@pytest.mark.parametrize(
    "words", ["release --dry-run", "--dry release", "-R release", "release -R"]
)
def test_every_spelling_of_a_dry_run_publishes_nothing(tmp_path, words):
    assert "Dry run: did not" in cli.run(*words.split(), cwd=write_pure(tmp_path)).stdout
    assert not (tmp_path / "releases").exists()


def test_builds_made_apart_are_published_together(tmp_path):
    write_pure(tmp_path, pythons=["3.12", "3.13"])
    cli.run("build", "--only", BUILD, "--out=all", cwd=tmp_path)
    assert "--partial" in cli.error_of("publish", "all", "--to=out", cwd=tmp_path)
    cli.run("build", "--only=cp313-*", "--out=all", cwd=tmp_path)
    cli.run("publish", "all", "--to=out", cwd=tmp_path)
    assert len(list(tmp_path.glob("out/latest/*.whl"))) == 2


def test_a_release_leaves_the_checkout_clean(tmp_path):
    head = cli.commit_all(write_pure(tmp_path))
    for _ in range(2):
        assert cli.run_json("release", cwd=tmp_path)["wheels"][0]["commit"] == head
    assert cli.git(tmp_path, "status", "--porcelain") == ""
