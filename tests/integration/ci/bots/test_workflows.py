"""The bots' workflows, with only the permissions that their jobs ask for."""

from support import cli
from support.github_server import TOKEN
from support.runner import Runner, load


def test_the_workflows_own_steps_route_and_remind(bots, github, tmp_path_factory, monkeypatch):
    bots.configure(partners={"chips": {"logins": ["kim"], "labels": ["Chips"]}})
    project = bots.folder / "repository/runtime"
    project.mkdir(parents=True)
    (bots.folder / "pyproject.toml").rename(project / "pyproject.toml")
    cli.commit_all(project.parent)
    cli.git(project, "branch", "--move", "trunk")
    pull = bots.open_pull(days=30)
    bots.receive({"action": "opened", "pull_request": {"number": pull.number}})
    monkeypatch.delenv("GITHUB_TOKEN")
    context = {"token": TOKEN, "event": {"repository": {"default_branch": "trunk"}}}
    runner = Runner(project.parent, tmp_path_factory.mktemp("runners"), github=context)
    for name in ("remind", "triage"):
        path = f".github/workflows/{name}.yml"
        github.permissions = set(load(path)["jobs"][name]["permissions"])
        runner.call(path, {"project": "runtime"})
    assert runner.results == {"Triage": "success", "Remind": "success"}, runner.log
    assert pull.labels == ["Chips"]
    assert len(github.comments_on(pull.number)) == 1
