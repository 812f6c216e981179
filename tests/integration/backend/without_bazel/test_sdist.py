import os
import shutil
import tarfile
import zipfile

import pytest
from packaging.metadata import Metadata

from support import backend, cli, projects
from wheelyard.core import project
from wheelyard.core.errors import ConfigError


def members_of(sdist):
    with tarfile.open(sdist) as archive:
        return {member.name.partition("/")[2]: member for member in archive}


def unpack(sdist, folder):
    with tarfile.open(sdist) as archive:
        archive.extractall(folder, filter="data")
    return folder / sdist.name.removesuffix(".tar.gz")


def wheel_without_git(sdist, folder):
    """It is unpacked in a repository that ignores everything, and git is not on PATH."""
    projects.write_files(folder, {".gitignore": "*\n"})
    cli.git(folder, "init")
    return backend.call("build_wheel", unpack(sdist, folder), folder / "out", env={"PATH": ""})


def test_it_holds_the_tracked_files_of_submodules_too_and_the_lock_file(write, tmp_path):
    root = write()
    projects.write_files(tmp_path / "library", {"inner é.h": ""})
    cli.commit_all(tmp_path / "library")
    projects.write_files(root, {".gitignore": "*.lock\n*.log\n", "gone.c": ""})
    (root / "link.c").symlink_to("ext.c")
    (root / "outside.h").symlink_to(tmp_path / "library/inner é.h")
    cli.commit_all(root)
    cli.git(root, "-c", "protocol.file.allow=always", "submodule", "add", "../library", "vendor")
    projects.write_files(root, {"secret.env": "", "build.log": ""})
    (root / "gone.c").unlink()
    members = members_of(backend.call("build_sdist", root, tmp_path / "out"))
    assert {"vendor/inner é.h", "wheelyard.lock", "PKG-INFO", "tiny/__init__.py"} <= set(members)
    assert not {"secret.env", "build.log", "gone.c", "vendor/.git"} & set(members)
    assert (members["link.c"].linkname, members["outside.h"].isfile()) == ("ext.c", True)
    cli.git(root, "submodule", "deinit", "--force", "vendor")
    assert "is not checked out" in backend.call("build_sdist", root, tmp_path / "out", status=1)


def test_it_is_reproducible(write, tmp_path):
    sdists = []
    for name, mode in (("first", 0o644), ("a second é", 0o600)):
        root = write(tmp_path / name)
        (root / "ext.c").chmod(mode)
        os.utime(root / "ext.c", (mode, mode))
        if name == "first":
            cli.commit_all(root)
        else:
            projects.write_files(root, {"dist/old.whl": "", "env/pyvenv.cfg": ""})
        sdists.append(backend.call("build_sdist", root, tmp_path / f"{name}-out").read_bytes())
    assert sdists[0] == sdists[1]
    again = backend.call("build_sdist", unpack(next(tmp_path.glob("first-out/*")), tmp_path), root)
    assert again.read_bytes() == sdists[0]


def test_it_keeps_the_version_from_a_tag_and_a_tracked_file_that_git_would_ignore(write, tmp_path):
    root = write(metadata={"version": None, "dynamic": ["version"]}, version={"git-tag": True})
    projects.write_files(root, {".gitignore": "*.bin\n", "tiny/table.bin": "1"})
    cli.git(root, "init")
    cli.git(root, "add", "--force", "tiny/table.bin")
    cli.commit_all(root)
    cli.git(root, "tag", "v2.5")
    sdist = backend.call("build_sdist", root, tmp_path / "out")
    wheel = wheel_without_git(sdist, tmp_path / "elsewhere")
    assert (sdist.name, wheel.name) == ("tiny-2.5.tar.gz", "tiny-2.5-py3-none-any.whl")
    assert wheel.read_bytes() == backend.call("build_wheel", root, tmp_path / "out").read_bytes()


def test_a_project_in_a_subfolder_brings_the_definition_of_its_workspace(write, tmp_path):
    root = write(tmp_path / "repo/python/é", metadata={"license-files": ["COPYING"]})
    shutil.move(root / "MODULE.bazel", tmp_path / "repo")
    projects.write_files(root, {"COPYING": "Free", "../../pyproject.toml": "# Another's."})
    cli.commit_all(tmp_path / "repo")
    sdist = backend.call("build_sdist", root, tmp_path / "out")
    assert {"workspace/MODULE.bazel", "COPYING"} <= set(members_of(sdist))
    assert "workspace/pyproject.toml" not in members_of(sdist)
    with zipfile.ZipFile(wheel_without_git(sdist, tmp_path / "elsewhere")) as wheel:
        assert "tiny/__init__.py" in wheel.namelist()


def test_a_later_sdist_of_the_same_name_and_size_replaces_the_copy_in_the_cache(write, tmp_path):
    root = write()
    for number, name in enumerate(("old", "new")):
        shutil.rmtree(root / "tiny")
        projects.write_files(root, {"tiny/__init__.py": f"A = {number}", f"tiny/{name}/a.py": ""})
        sdist = backend.call("build_sdist", root, tmp_path / "out")
        with zipfile.ZipFile(wheel_without_git(sdist, tmp_path / name)) as wheel:
            assert wheel.read("tiny/__init__.py") == b"A = %d" % number
            assert [one for one in wheel.namelist() if "/a.py" in one] == [f"tiny/{name}/a.py"]


@pytest.mark.parametrize(
    ("config", "dynamic"),
    [({}, None), ({"contents": None, "target": "//:w"}, ["requires-dist", "provides-extra"])],
)
def test_pkg_info_is_valid_and_marks_what_a_build_decides(write, tmp_path, config, dynamic):
    root = write(metadata={"dependencies": ["numpy"]}, **config)
    unpacked = unpack(backend.call("build_sdist", root, tmp_path / "out"), tmp_path)
    metadata = Metadata.from_email((unpacked / "PKG-INFO").read_bytes())
    assert (metadata.metadata_version, metadata.dynamic) == ("2.2", dynamic)
    assert bool(metadata.requires_dist) == (dynamic is None)


def test_sdist_needs_this_backend(write):
    root = write(sdist=True)
    projects.edit(root / "pyproject.toml", "wheelyard.backend", "setuptools.build_meta")
    with pytest.raises(ConfigError, match=r'sdist: needs build-backend = "wheelyard\.backend"'):
        project.find(root)
