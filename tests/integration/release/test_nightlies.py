"""A nightly's version, and its other name."""

import zipfile

import pytest

from support import cli
from support.projects import edit, write_files, write_pure
from support.wheels import pip_install

FROM_TAGS = {"metadata": {"version": None, "dynamic": ["version"]}, "version": {"git-tag": True}}


def upcoming(root):
    return cli.run_json("preflight", "--nightly", cwd=root)["version"].partition(".dev")[0]


@pytest.mark.parametrize("settings", [FROM_TAGS, {}], ids=["tags", "stated"])
def test_a_nightly_sorts_above_a_release_on_another_branch(tmp_path, settings):
    cli.commit_all(root := write_pure(tmp_path, **settings))
    cli.git(root, "tag", "v1.0.0rc1")
    assert upcoming(root) == "1.0.0rc2"
    elsewhere = cli.git(root, "commit-tree", "-p", "HEAD", "-m", "Fix", "HEAD^{tree}").strip()
    cli.git(root, "tag", "v1.0.0", elsewhere)
    assert upcoming(root) == "1.0.1"
    cli.git(root, "tag", "v1.1.0.dev0")
    assert upcoming(root) == ("1.1.0" if settings else "1.0.1")


def test_a_nightly_sorts_above_a_release_without_a_tag(tmp_path):
    cli.commit_all(root := write_pure(tmp_path))
    assert upcoming(root) == "1.0"
    cli.run("release", cwd=root)
    assert upcoming(root) == "1.0.1"


@pytest.mark.slow
def test_siblings_and_sdists_take_the_other_name_in_a_split_release(tmp_path):
    front = {"abi": "pure", "files": {"front": "front"}, "project": {"dependencies": ["tiny"]}}
    publish = {"nightly-name": "{name}-nightly"}
    root = write_pure(
        tmp_path / "p", wheels={"tiny": {}, "front": front}, publish=publish, sdist=True
    )
    write_files(root, {"front/__init__.py": "from tiny import VALUE\n"})
    cli.commit_all(root)
    version = cli.run_json("preflight", "--nightly", cwd=root)["version"]
    cli.run("build", "--test", f"--as-version={version}", cwd=root)
    cli.run("try", "dist", cwd=root)
    cli.run("release", "--nightly", "--built=dist", cwd=root)
    folder = root / "releases/nightly" / version
    assert sorted(path.name.partition("-")[0] for path in folder.glob("*.gz")) == [
        "front_nightly",
        "tiny_nightly",
    ]
    options = "--no-index", f"--find-links={folder}", "--python-version=3.12", "--only-binary=:all:"
    pip_install(tmp_path / "site", *options, "--pre", "front-nightly")
    assert (tmp_path / f"site/tiny_nightly-{version}.dist-info").is_dir()
    assert cli.run_json("build", cwd=root)["wheels"][0]["wheel"].startswith("tiny-1.0-")


@pytest.mark.slow
def test_an_adopted_wheel_takes_the_other_name(tmp_path):
    command = ["python", "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "-w{out}", "."]
    settings = {"command": command, "requires": ["pip", "setuptools"], "abi": "pure"}
    root = write_pure(
        tmp_path / "p", contents=None, publish={"nightly-name": "ty-nightly"}, **settings
    )
    write_files(
        root, {"setup.cfg": "[options]\npackages = tiny", ".gitignore": "build\n*.egg-info"}
    )
    edit(root / "pyproject.toml", "wheelyard.backend", "setuptools.build_meta")
    cli.commit_all(root)
    (record,) = cli.run_json("build", "--nightly", cwd=root)["wheels"]
    with zipfile.ZipFile(root / "dist" / record["wheel"]) as wheel:
        stem = record["wheel"].removesuffix("-py3-none-any.whl")
        assert b"\nName: ty-nightly\n" in wheel.read(f"{stem}.dist-info/METADATA")
