"""The release and nightly workflows' own commands, job by job, against the loopback bucket."""

import shlex
import shutil
from pathlib import Path

import pytest

from support import cli, projects
from support.fake_repo import REPO
from support.github_server import TOKEN
from support.projects import AARCH64, X86_64
from support.runner import Runner
from support.wheels import make_wheel, pip_install
from wheelyard.release import pipeline
from wheelyard.release.gate.target import Target
from wheelyard.release.publish.catalog import catalog_files, manifest
from wheelyard.release.publish.storage.destination import open_destination

pytestmark = pytest.mark.slow

RELEASE, NIGHTLY = ".github/workflows/release.yml", ".github/workflows/nightly.yml"
IDENTITY = {"identity-provider": "projects/1/locations/global/workloadIdentityPools/a/providers/b"}


def published(destination):
    found = catalog_files.read(open_destination(destination, Path()))[0]
    return {release.version: release.state for release in found.releases}


def checks_by_file(destination, version):
    described = manifest.read(open_destination(destination, Path()), version)
    return {file.name: file.checks for file in described.files}


def test_a_tag_that_names_another_version_stops_the_release_before_any_build(bucket, tmp_path):
    root = projects.write_pure(tmp_path / "repository", publish={"to": bucket})
    cli.commit_all(root)
    cli.git(root, "tag", "v2.0")
    runner = Runner(root, tmp_path / "runners", {"GITHUB_REF": "refs/tags/v2.0"})
    runner.call(RELEASE, IDENTITY)
    assert runner.results == {"Plan": "failure"}
    assert "tagged v2.0, but the project's version is 1.0" in runner.log


def test_a_release_fans_out_and_waits_for_the_wheels_of_every_job(bucket, tmp_path):
    pure = {"abi": "pure", "files": {"front": "front"}, "try": {"imports": ["front", "tiny"]}}
    wheels = {"tiny": {}, "front": pure | {"project": {"dependencies": ["tiny"]}}}
    settings = {"platforms": ["manylinux_2_17"], "wheels": wheels, "publish": {"to": bucket}}
    root = projects.write_pure(tmp_path / "repository", **settings)
    projects.write_files(root, {"front/__init__.py": "from tiny import VALUE\n"})
    cli.commit_all(root)
    cli.git(root, "tag", "v1.0")
    runner = Runner(root, tmp_path / "runners", {"GITHUB_REF": "refs/tags/v1.0"})
    lost, inputs = runner.artifacts / "wheels-aarch64", IDENTITY | {"gpu-runner": "gpu"}
    runner.before["Publish"] = lambda: shutil.move(lost, tmp_path / "lost")

    first = runner.call(RELEASE, inputs)
    before = ["Plan", "Build x86_64", "Build aarch64", "Try x86_64 on a GPU"]
    assert runner.results == dict.fromkeys(before, "success") | {"Publish": "failure"}, runner.log
    assert f"has no wheel for tiny cp312-{AARCH64}\n" in runner.jobs["Publish"].log
    assert published(bucket) == {}

    runner.before["Publish"] = lambda: shutil.move(tmp_path / "lost", lost)
    runner.call(RELEASE, inputs, only=["publish"], earlier=first)
    assert runner.results["Publish"] == "success", runner.log
    assert [name for name, job in runner.jobs.items() if job.has_identity] == ["Plan", "Publish"]
    checks, summary = checks_by_file(bucket, "1.0"), runner.jobs["Publish"].summary
    assert sorted(name.partition("-")[0] for name in checks) == ["front", "tiny", "tiny"]
    for name, statuses in checks.items():
        assert (statuses["import"], statuses["gpu"]) == ("passed", "not run")
        assert summary.count(f"| `{name}` |") == 1
    install, _ = (line for line in summary.splitlines() if line.startswith("    pip install "))
    for_the_wheels = "--no-index", "--python-version=3.12", "--only-binary=:all:"
    pip_install(tmp_path / "site", *for_the_wheels, *shlex.split(install)[2:])
    assert (tmp_path / "site/tiny/__init__.py").read_text() == "VALUE = 1\n"


def test_a_subfolders_nightly_is_tested_published_apart_and_then_pruned(bucket, tmp_path):
    nightlies, folder = f"{bucket}/each night", "it's $(here)"
    root = tmp_path / "repository"
    publish = {"to": bucket, "nightly-to": nightlies}
    projects.write_pure(root / folder, tests=["//:ext_test"], publish=publish)
    cli.commit_all(root)
    old = make_wheel(tmp_path / "old", "1.0.dev1")
    pipeline.publish(old.path, Target(nightlies), partial=False)
    runner, sanitizers = Runner(root, tmp_path / "runners"), {"sanitizers": '["undefined"]'}
    runner.call(NIGHTLY, IDENTITY | {"project": folder, "keep": 1, "keep-days": 0} | sanitizers)
    jobs = ["Plan", f"Build {X86_64}", "Publish", "Prune", "Sanitize undefined"]
    assert runner.results == dict.fromkeys(jobs, "success"), runner.log
    states = published(nightlies)
    assert states.pop("1.0.dev1") == "pruned"
    ((version, state),) = states.items()
    assert (version[:9], state) == ("1.0.dev20", "live")
    assert [checks["tests"] for checks in checks_by_file(nightlies, version).values()] == ["passed"]
    assert published(bucket) == {}


def test_the_callers_own_wheels_join_the_release_and_none_may_be_missing(bucket, tmp_path):
    root = projects.write_pure(tmp_path / "repository", publish={"to": bucket})
    cli.commit_all(root)
    runner, inputs = Runner(root, tmp_path / "runners"), {"include": "include-*"}
    first = runner.call(RELEASE, inputs)
    assert (runner.results["Publish"], published(bucket)) == ("failure", {})
    for number, tag in enumerate(("macosx_11_0_arm64", "win_amd64")):
        make_wheel(runner.artifacts / f"include-{number}", tag=f"cp312-cp312-{tag}", hashed=True)
    runner.call(RELEASE, inputs, only=["publish"], earlier=first)
    assert len(checks_by_file(bucket, "1.0")) == 3, runner.log


def runner_with(github, tmp_path, **variables):
    env = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPO} | variables
    return Runner(github.repo.folder, tmp_path / "runners", env, {"token": TOKEN})


def test_a_release_is_attested_and_announced(bucket, github, repo, tmp_path):
    projects.write_pure(repo.folder, publish={"to": bucket})
    repo.git("tag", "v1.0", repo.commit("Add the project (#7)"))
    runner = runner_with(github, tmp_path)
    runner.call(RELEASE, {"attest": True, "github-release": True, "github-files": True})
    assert runner.results["Announce"] == "success", runner.log
    sums, wheel = github.release("v1.0")["assets"]
    assert runner.jobs["Announce"].attested == sums["content"].decode()
    assert wheel["name"] in runner.jobs["Announce"].attested
    assert "    pip install " in github.release("v1.0")["body"]


def test_a_red_nightly_gets_an_issue_with_its_culprit_until_it_passes(
    bucket, github, repo, tmp_path
):
    def night(number):
        run = {"GITHUB_RUN_ID": str(number), "GITHUB_SHA": repo.head, "GITHUB_WORKFLOW": "Nightly"}
        runner = runner_with(github, tmp_path / str(number), GITHUB_REF_NAME="main", **run)
        (tmp_path / str(number)).mkdir()
        runner.call(NIGHTLY, {"report-failures": True})
        assert runner.results["Report"] == "success", runner.log

    def break_import():
        projects.write_files(repo.folder, {"tiny/__init__.py": "import absent"})
        repo.commit("Import more")

    projects.write_pure(repo.folder, publish={"to": bucket})
    repo.commit("Add the project")
    night(1)
    culprit = repo.land("Import more", work=break_import)
    repo.land("Innocent", author="lin")
    night(2)
    (issue,) = github.issues.values()
    assert "No module named 'absent'" in issue["body"]
    assert f"came from #{culprit.number} " in issue["body"]
    assert issue["assignees"] == ["ada"]
    repo.revert(culprit.landed)
    night(3)
    assert issue["state"] == "closed"
