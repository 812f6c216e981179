import json

import pytest
import yaml

from support import cli, projects
from wheelyard.ci.init import workflows
from wheelyard.core.errors import UsageError

COMMIT = "ab" * 20


def job_of(folder, source):
    text = workflows.callers(folder, source)[".github/workflows/wheelyard-release.yml"]
    return yaml.safe_load(text)["jobs"]["release"]


@pytest.mark.parametrize("folder", [".", "1.10", "no", 'dé: "jà" #\\1', "__REF__", "🛞"])
def test_any_folder_name_stays_a_yaml_string(folder):
    assert job_of(folder, None)["with"]["project"] == folder


def test_the_source_is_filled_in_or_left_as_a_placeholder():
    assert job_of(".", "acme/yard@v1/x")["uses"] == "acme/yard/.github/workflows/release.yml@v1/x"
    assert job_of(".", None)["uses"] == "OWNER/wheelyard/.github/workflows/release.yml@COMMIT"


@pytest.mark.parametrize(
    ("folder", "source"), [("${{ github.token }}", None), ("a\nb", None), (".", "a/b@c # d")]
)
def test_values_that_would_inject_workflow_syntax_are_refused(folder, source):
    with pytest.raises(UsageError):
        workflows.callers(folder, source)


@pytest.fixture
def installed_with(tmp_path, monkeypatch):
    def source_of(direct_url):
        files = {"METADATA": "Name: wheelyard\nVersion: 1\n", "direct_url.json": direct_url}
        projects.write_files(tmp_path / "site/wheelyard-1.dist-info", files)
        monkeypatch.syspath_prepend(tmp_path / "site")
        return workflows.installed_from()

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
