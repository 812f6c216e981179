"""`github.release`, against a server with immutable releases."""

import pytest

from support import cli
from support.github_server import DROP, Fault


def assets(release):
    return {one["name"]: one["content"] for one in release["assets"]}


def test_the_files_go_into_a_draft_and_a_rerun_changes_nothing(team, github, repo):
    repo.land("Add a cache")
    wheel = team.release("1.0", tag=False)
    built = repo.head
    repo.commit("Later")
    assert "would be published" in team.run("github.release", "1.0", "--dry-run").stdout
    assert github.writes == []
    team.run("github.release", "1.0", "--files")
    release, sums = github.release("v1.0"), f"{wheel.record.sha256}  {wheel.path.name}\n"
    assert assets(release) == {
        "SHA256SUMS": sums.encode(),
        wheel.path.name: wheel.path.read_bytes(),
    }
    assert (release["draft"], github.latest_tag, repo.git("rev-parse", "v1.0")) == (
        False,
        "v1.0",
        built,
    )
    assert "- Add a cache (#1)" in release["body"]
    assert sums in release["body"]
    assert team.at not in release["body"]
    github.requests.clear()
    assert "is unchanged" in team.run("github.release", "1.0", "--files").stdout
    assert github.writes == []


@pytest.mark.parametrize("operation", ["create-release", "upload-release-asset", "update-release"])
def test_a_lost_reply_or_a_refusal_leaves_one_whole_release(team, github, operation):
    team.release("1.0")
    github.faults.append(Fault(f"repos/{operation}", 422))
    team.run("github.release", "1.0", "--files", status=1)
    assert all(one["draft"] for one in github.releases.values())
    for draft in (one for one in github.releases.values() if not one["assets"]):
        draft["assets"].append({"id": 1, "name": "SHA256SUMS", "state": "open", "size": 0})
    github.faults.append(Fault(f"repos/{operation}", DROP, stored=True))
    team.run("github.release", "1.0", "--files")
    assert len(assets(github.release("v1.0"))) == 2
    assert not github.release("v1.0")["draft"]


def test_latest_is_the_highest_final_release_that_is_not_yanked(team, github, repo):
    for version in ("1.0", "2.0", "1.0.1", "3.0rc1"):
        repo.commit(f"Prepare {version}")
        team.release(version)
        team.run("github.release", version)
    assert (github.latest_tag, github.release("v3.0rc1")["prerelease"]) == ("v2.0", True)
    before = dict(github.release("v2.0"))
    team.run("releases.yank", "2.0", "--reason=Ask @ada\nwhy")
    team.run("github.release", "2.0")
    yanked = github.release("v2.0")
    assert (yanked["name"], github.latest_tag) == ("2.0 (yanked)", "v1.0.1")
    assert yanked["body"].startswith("> [!CAUTION]\n> This version is yanked. Ask @\u200bada why\n")
    team.run("releases.yank", "2.0", "--undo")
    team.run("github.release", "2.0")
    assert (github.release("v2.0"), github.latest_tag) == (before, "v2.0")


def test_a_persons_release_keeps_its_text(team, github):
    team.release("1.0")
    github.add_release("v1.0", name="Autumn", body="Thanks, all.")
    assert "is immutable" in team.run("github.release", "1.0", "--files", status=1).stderr
    team.run("github.release", "1.0")
    release = github.release("v1.0")
    assert (release["name"], release["body"][:19]) == ("Autumn", "Thanks, all.\n\n<!-- ")


def test_a_moved_tag_and_a_dirty_release_are_refused(team, github, repo):
    team.release("1.0")
    repo.git("tag", "--force", "v1.0", repo.commit("Later"))
    assert "v1.0 is at" in team.run("github.release", "1.0", status=1).stderr
    team.release("1.1", commit=f"{repo.head}-dirty")
    assert "is dirty" in team.run("github.release", "1.1", status=1).stderr
    assert "GITHUB_TOKEN" in cli.error_of("github.release", "1.0", cwd=repo.folder, status=2)
    assert github.writes == []
