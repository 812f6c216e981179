"""Versions from git, and what `release` refuses before it builds."""

import zipfile

import pytest

from support import cli
from support.projects import edit, write_pure, write_tiny
from support.wheels import make_sdist
from wheelyard.core import project
from wheelyard.core import version as versions
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.release import preflight

FROM_TAGS = {"metadata": {"version": None, "dynamic": ["version"]}, "version": {"git-tag": True}}
NIGHTLY = ".dev20260301233005"


@pytest.fixture(autouse=True)
def _commits_late_in_a_utc_day(monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-02T08:30:05+09:00")
    monkeypatch.setenv("TZ", "America/Los_Angeles")


def version_of(root, nightly=False):
    return str(versions.choose(project.find(root), nightly=nightly))


def refusal(root, *words):
    done = cli.run("release", *words, cwd=root, status=1)
    assert "Pack" not in done.stderr
    return done.stderr


def commit_again(root):
    cli.git(root, "commit", "--allow-empty", "--message=More")


def test_a_version_from_tags(tmp_path, monkeypatch):
    cli.commit_all(write_pure(tmp_path, **FROM_TAGS))
    assert version_of(tmp_path) == f"0.0.1{NIGHTLY}"
    assert "git tag v0.0.1" in refusal(tmp_path)
    cli.git(tmp_path, "tag", "--annotate", "--message=Release", "v1.2")
    for other in ("v1.2rc1", "other-v9.0", "nightly"):
        cli.git(tmp_path, "tag", other)
    assert cli.run_json("release", cwd=tmp_path)["release"]["version"] == "1.2"
    monkeypatch.setenv("GITHUB_REF", "refs/tags/v1.2rc1")
    assert version_of(tmp_path) == "1.2rc1"
    commit_again(tmp_path)
    assert version_of(tmp_path, nightly=True) == f"1.2.1{NIGHTLY}"
    cli.git(tmp_path, "clone", "--depth=1", tmp_path.as_uri(), "shallow")
    with pytest.raises(UsageError, match="shallow"):
        version_of(tmp_path / "shallow", nightly=True)


@pytest.mark.parametrize(
    ("version", "tag", "prefix", "agrees"),
    [
        ("1.0", "v1.0.0", None, True),
        ("1.0+cu129", "V1.0", None, True),
        ("1.0", "other-v2.0", None, True),
        ("1.0", "v2.0", "tiny-v", True),
        ("1.0", "tiny-v2.0", "tiny-v", False),
        ("1.0", "Tiny/v2.0", None, False),
        ("1.0", "1.0rc1", None, False),
    ],
)
def test_a_tag_must_agree_with_the_version(tmp_path, version, tag, prefix, agrees):
    cli.commit_all(write_pure(tmp_path, metadata={"version": version}, **{"tag-prefix": prefix}))
    cli.git(tmp_path, "tag", tag)
    loaded = project.find(tmp_path)
    if agrees:
        preflight.require_agreeing_tag(loaded, loaded.version)
    else:
        with pytest.raises(PublishError, match=f"tagged {tag}, but the project's version is 1.0"):
            preflight.require_agreeing_tag(loaded, loaded.version)


def test_a_wrong_tag_and_a_version_of_another_commit_stop_a_release(tmp_path):
    first = cli.commit_all(write_pure(tmp_path))
    cli.run("release", cwd=tmp_path)
    commit_again(tmp_path)
    assert f"git checkout {first[:12]}" in refusal(tmp_path)
    cli.git(tmp_path, "tag", "v1.1")
    assert "tagged v1.1" in refusal(tmp_path)


def test_nightlies_go_to_their_own_destination(tmp_path, monkeypatch):
    write_pure(tmp_path, metadata={"version": "1.0+cu129"})
    assert "Commit the project" in cli.run("release", "--nightly", cwd=tmp_path, status=2).stderr
    cli.commit_all(tmp_path)
    cli.git(tmp_path, "tag", "v0.9")

    def nightly():
        outcome = cli.run_json("release", "--nightly", cwd=tmp_path)["release"]
        assert outcome["destination"] == str(tmp_path / "releases/nightly")
        return outcome["result"], outcome["latest"]

    assert nightly() == ("published", f"1.0{NIGHTLY}+cu129")
    assert nightly()[0] == "already published"
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-03-01T23:59:00Z")
    commit_again(tmp_path)
    assert nightly() == ("published", "1.0.dev20260301235900+cu129")
    assert cli.git(tmp_path, "status", "--porcelain") == ""
    done = cli.run("release", "--nightly", "--to=releases", cwd=tmp_path, status=2)
    assert "need their own" in done.stderr


def test_preflight_and_release_choose_the_same_post_release(tmp_path):
    root = write_pure(tmp_path / "project", publish={"if-version-taken": "post-release"})

    def both(*words):
        announced = cli.run_json("preflight", cwd=root)["version"]
        outcome = cli.run_json("release", *words, cwd=root)["release"]
        assert outcome["version"] == announced
        return announced, outcome["result"]

    # Without a clean commit, the wheels' bytes decide.
    assert both() == ("1.0", "published")
    assert both() == ("1.0", "already published")
    edit(root / "tiny/__init__.py", "1", "2")
    assert both() == ("1.0.post1", "published")
    # With one, the commit decides.
    cli.commit_all(root)
    assert both() == ("1.0.post2", "published")
    assert both() == ("1.0.post2", "already published")
    commit_again(root)
    sdist = make_sdist(tmp_path / "more", "1.0.post3")
    assert both("--include", sdist.path.parent) == ("1.0.post3", "published")


def test_version_zero_is_a_version(tmp_path):
    write_pure(tmp_path, metadata={"version": "0.0.0"})
    assert cli.run_json("preflight", cwd=tmp_path)["version"] == "0.0.0"
    assert cli.run_json("release", cwd=tmp_path)["release"]["version"] == "0.0.0"


def test_bazel_gets_the_version_and_compiles_only_what_reads_it(workspace):
    build = """
cc_library(name = "v", srcs = ["stamp.c"], deps = ["//wheelyard:version_header"], alwayslink = 1)
cc_binary(
    name = "ext", srcs = ["ext.c"], linkshared = True, deps = [":v", "//wheelyard:python_headers"]
)
"""
    stamp = '#include "wheelyard/version.h"\nconst char stamp[] = "<" WHEELYARD_VERSION ">";\n'
    contents = {
        "tiny": "tiny",
        "tiny/_ext.so": "//:ext",
        "tiny/_version.py": "//wheelyard:version.py",
        "tiny/VERSION": "//wheelyard:version.txt",
    }
    cli.commit_all(
        write_tiny(workspace, {"BUILD.bazel": build, "stamp.c": stamp}, contents=contents)
    )
    cli.run("build", cwd=workspace)
    said = cli.run("build", "--nightly", "--", "--subcommands", cwd=workspace).stderr
    assert ("Compiling stamp.c" in said, "Compiling ext.c" in said) == (True, False)
    (wheel,), version = workspace.glob("dist/*.whl"), f"1.0{NIGHTLY}"
    with zipfile.ZipFile(wheel) as archive:
        assert f"<{version}>".encode() in archive.read("tiny/_ext.so")
        assert archive.read("tiny/_version.py").decode() == f'__version__ = "{version}"\n'
        assert archive.read("tiny/VERSION").decode() == f"{version}\n"
    assert cli.git(workspace, "status", "--porcelain") == ""
