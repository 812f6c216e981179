import json

import pytest

from support import cli, projects
from wheelyard.ci.init import origin

COMMIT = "ab" * 20


@pytest.fixture
def installed_with(tmp_path, monkeypatch):
    def source_of(direct_url):
        files = {"METADATA": "Name: wheelyard\nVersion: 1\n", "direct_url.json": direct_url}
        projects.write_files(tmp_path / "site/wheelyard-1.dist-info", files)
        monkeypatch.syspath_prepend(tmp_path / "site")
        return origin.on_github()

    return source_of


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://github.com/acme/yard.git", f"acme/yard@{COMMIT}"),
        ("https://me:secret@GitHub.com/acme/yard/", f"acme/yard@{COMMIT}"),
        ("ssh://git@github.com:22/acme/yard", f"acme/yard@{COMMIT}"),
        ("https://github.com.example/acme/yard", None),
        ("https://git.example/github.com/acme/yard", None),
    ],
)
def test_the_source_is_detected_from_a_git_url(installed_with, url, source):
    assert installed_with(json.dumps({"url": url, "vcs_info": {"commit_id": COMMIT}})) == source


def test_the_source_is_detected_from_a_clone_but_not_from_its_subfolder(installed_with, tmp_path):
    def installed_from(folder):
        return installed_with(json.dumps({"url": folder.as_uri(), "dir_info": {}}))

    clone = tmp_path / "a clone"
    projects.write_files(clone, {"vendored/file": ""})
    commit = cli.commit_all(clone)
    assert installed_from(clone) is None
    cli.git(clone, "remote", "add", "origin", "git@github.com:acme/yard.git")
    assert installed_from(clone) == f"acme/yard@{commit}"
    assert installed_from(clone / "vendored") is None
    assert installed_from(clone / "gone") is None


@pytest.mark.parametrize("text", ["", "{", "[]", '{"url": "file:///a.whl", "archive_info": {}}'])
def test_any_other_installation_has_no_source(installed_with, text):
    assert installed_with(text) is None


@pytest.mark.parametrize(
    ("direct_url", "requirement"),
    [
        (
            {
                "url": "https://me:secret@git.example/a.git",
                "vcs_info": {"vcs": "git", "commit_id": COMMIT},
            },
            f"wheelyard-backend @ git+https://git.example/a.git@{COMMIT}#subdirectory=backend",
        ),
        (
            {"url": "https://files.example/a.zip", "archive_info": {}, "subdirectory": "yard"},
            "wheelyard @ https://files.example/a.zip#subdirectory=yard",
        ),
        (
            {"url": "file:///no/such%20clone", "dir_info": {}},
            "wheelyard-backend @ file:///no/such%20clone#subdirectory=backend",
        ),
        ({}, "wheelyard==1"),
    ],
)
def test_the_requirement_names_where_wheelyard_came_from(installed_with, direct_url, requirement):
    installed_with(json.dumps(direct_url))
    assert origin.requirement(None) == requirement
    assert (
        origin.requirement("acme/yard@v1")
        == "wheelyard-backend @ git+https://github.com/acme/yard@v1#subdirectory=backend"
    )


def test_a_clone_is_named_by_its_github_url_only_once_its_commit_is_there(installed_with, tmp_path):
    projects.write_files(clone := tmp_path / "clone", {"file": ""})
    commit = cli.commit_all(clone)
    cli.git(clone, "remote", "add", "origin", "git@github.com:acme/yard.git")
    installed_with(json.dumps({"url": clone.as_uri(), "dir_info": {}}))
    assert origin.requirement(None) == f"wheelyard-backend @ {clone.as_uri()}#subdirectory=backend"
    cli.git(clone, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert (
        origin.requirement(None)
        == f"wheelyard-backend @ git+https://github.com/acme/yard@{commit}#subdirectory=backend"
    )
