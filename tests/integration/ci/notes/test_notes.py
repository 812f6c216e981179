"""`releases.notes`, from git alone and with a token."""

import re

import pytest

from support import cli
from support.github_server import ACTIVE_MARKUP, days_ago


def titles(notes):
    return re.findall(r"(?m)^- (.*) \((?:#\d+|[0-9a-f]{10})\)$", notes)


@pytest.mark.parametrize("token", [False, True])
def test_what_was_rolled_back_and_not_relanded_is_left_out(team, repo, token):
    old = repo.land("Old feature")
    team.release("1.0")
    repo.merge(repo.open_pull("Merged"))
    repo.copybara(repo.open_pull("Imported"))
    gone, back = repo.land("Gone"), repo.land("Back")
    repo.merge(repo.open_revert(gone))
    repo.squash(undone := repo.open_revert(back))
    repo.commit(f"Another take at #{back.number}, which was reverted in #{undone.number} (#90)")
    repo.squash(repo.open_revert(old))
    repo.revert(repo.commit("Pushed by mistake"))
    repo.commit("Pushed")
    team.release("1.1")
    notes = team.run("releases.notes", "1.1", token=token).stdout
    assert titles(notes) == ["Merged", "Imported", "Back", 'Revert "Old feature"', "Pushed"]
    assert notes.startswith("## Changes since 1.0\n")
    assert "| 1.1 | tiny |" in notes
    assert re.search(r"(?m)^    pip install .* tiny==1.1$", notes)


def test_a_token_adds_labels_and_rebased_pull_requests_and_titles_stay_text(team, repo):
    team.release("1.0")
    repo.land("Plain", labels=["size:M"], created_at=days_ago(-1))
    repo.land("Ping @ada on #1 <!-- [x](https://a.example) *b*", labels=["ready to pull", "bug"])
    repo.rebase(repo.open_pull("Rebased", labels=["bug", "enhancement"]))
    team.release("1.1")
    notes = team.run("releases.notes", "1.1").stdout
    headings = ["enhancement", "bug", "Other changes", "Commits without a pull request"]
    assert re.findall(r"(?m)^### (.*)", notes) == headings
    rebased, hostile, plain, _ = titles(notes)
    assert (rebased, plain) == ("Rebased", "Plain")
    assert not ACTIVE_MARKUP.search(hostile)
    assert hostile.endswith(r"\[x\](https\://a.example) \*b\*")


def test_each_line_of_releases_has_its_own_previous_release(team, repo):
    team.release("1.0")
    repo.git("branch", "r1.0")
    fix = repo.land("Fix")
    repo.land("Feature")
    repo.git("switch", "r1.0")
    repo.git("cherry-pick", "-x", fix.landed)
    team.release("1.0.1")
    repo.git("switch", "main")
    team.release("1.1rc1")
    (repo.folder / "CHANGELOG.md").write_bytes(
        b"\xef\xbb\xbf## [1.1.0]\r\n\r\nOurs.\r\n\r\n## 1.0\r\n"
    )
    repo.land("Last")
    team.release("1.1")
    repo.git("switch", "r1.0")
    repo.land("Late fix")
    team.release("1.0.2")
    notes = team.run("releases.notes", "1.1", token=False).stdout
    assert notes.startswith("Ours.\n\n## Changes since 1.0.1\n")
    assert titles(notes) == ["Feature", "Last"]
    assert titles(team.run("releases.notes", "1.0.2", token=False).stdout) == ["Late fix"]
    assert titles(cli.run("releases.notes", "1.0.1", cwd=repo.folder).stdout) == ["Fix"]
    assert "no commit or tag" in cli.error_of("releases.notes", "7", cwd=repo.folder, status=2)


def test_a_backported_rollback_has_shipped_and_a_backport_that_was_undone_has_not(team, repo):
    old = repo.land("Old feature")
    team.release("1.0")
    repo.git("branch", "r1.0")
    repo.squash(rollback := repo.open_revert(old))
    fix = repo.land("Fix")
    repo.git("switch", "r1.0")
    repo.git("cherry-pick", "-x", rollback.landed, fix.landed)
    repo.git("revert", "--no-edit", "HEAD")
    team.release("1.0.1")
    repo.git("switch", "main")
    repo.land("Feature")
    team.release("1.1")
    assert titles(team.run("releases.notes", "1.1", token=False).stdout) == ["Fix", "Feature"]


def test_a_change_stays_listed_while_the_release_has_a_part_of_it(team, repo):
    def two_commits():
        repo.commit("First half")
        repo.commit("Second half")

    def revert_and_more():
        repo.revert(gone.landed)
        repo.commit("New work")

    team.release("1.0")
    repo.merge(halves := repo.open_pull("Halves", two_commits))
    repo.revert(repo.git("rev-parse", f"{halves.landed}^2").strip())
    gone = repo.land("Gone")
    repo.squash(repo.open_pull("Replacement", revert_and_more))
    picked = repo.land("Picked again")
    repo.revert(picked.landed)
    repo.git("cherry-pick", picked.landed)
    repo.squash(repo.open_revert(repo.land("By the button")), title_only=False)
    team.release("1.1")
    notes = team.run("releases.notes", "1.1", token=False).stdout
    assert titles(notes) == ["Halves", "Replacement", "Picked again"]
