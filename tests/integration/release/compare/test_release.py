"""Real releases: a compiled module's names reach the next release, and a pull request's summary."""

from support import cli, projects
from support.projects import AARCH64, X86_64
from support.publishing import publish
from support.runner import Runner
from support.wheels import make_wheel
from wheelyard.release.dist import files as dist_files
from wheelyard.release.publish.storage.destination import open_destination


def test_a_name_that_left_a_compiled_module_stops_the_release(workspace):
    files = {"tiny/__init__.py": "from tiny._ext import *\n"}
    root = projects.write_tiny(workspace, files, tests=[], api={"on-break": "refuse"})
    cli.run("build", cwd=root)
    first = cli.run_json("release", cwd=root)
    (record,) = first["wheels"]
    assert cli.checks_of(record)["import"]["cached"]
    assert record["compiled_modules"] == {"tiny._ext": ["answer"]}
    assert first["api"]["status"] == "not run"

    projects.edit(root / "ext.c", '"answer"', '"reply"')
    projects.edit(root / "pyproject.toml", 'version = "1.0"', 'version = "1.1"')
    assert "name-removed:tiny.answer\n" in cli.error_of("release", cwd=root)
    assert not (root / "releases/1.1").exists()


def test_a_checkout_of_several_distributions_is_compared_with_its_own_version(tmp_path):
    front = {"abi": "pure", "files": {"front": "front"}, "project": {"dependencies": ["tiny"]}}
    settings = {"wheels": {"tiny": {}, "front": front}, "pythons": ["3.12", "3.13"]}
    root = projects.write_pure(tmp_path, api={"on-break": "refuse"}, **settings)
    projects.write_files(root, {"front/__init__.py": "def run(fast): ...\n"})
    cli.run("release", cwd=root)
    assert cli.run_json("releases.compare", cwd=root)["changes"] == []
    projects.edit(root / "front/__init__.py", "fast", "")
    (change,) = cli.run_json("releases.compare", cwd=root, status=1)["changes"]
    assert (change["distribution"], change["subject"]) == ("front", "front.run(fast)")


def test_the_presubmit_shows_a_break_and_does_not_miss_the_unbuilt_wheels(bucket, tmp_path):
    for python in ("cp312", "cp313"):
        files = {"tiny/__init__.py": "VALUE = 1\nclass GONE: ...\n"}
        make_wheel(tmp_path / "old", tag=f"{python}-{python}-{X86_64}", files=files)
    make_wheel(tmp_path / "old", tag=f"cp312-cp312-{AARCH64}", files=files)
    publish(
        open_destination(bucket, tmp_path), *dist_files.find(tmp_path / "old", wheels_only=True)
    )
    settings = {"pythons": ["3.12", "3.13"], "platforms": [X86_64, AARCH64]}
    settings |= {"version": {"git-tag": True}, "api": {"on-break": "refuse"}}
    metadata = {"version": None, "dynamic": ["version"]}
    root = projects.write_pure(tmp_path / "repository", metadata=metadata, **settings)
    cli.commit_all(root)
    runner = Runner(root, tmp_path / "runners")
    groups = f'[{{"name": "x86", "only": "*-{X86_64}"}}]'
    earlier = {"plan": {"result": "success", "outputs": {"groups": groups}}}
    runner.call(".github/workflows/presubmit.yml", {"to": bucket}, only=["test"], earlier=earlier)
    assert runner.results == {"Test x86": "success"}, runner.log
    summary = runner.jobs["Test x86"].summary
    assert "`1 break since 1.0, so 1.0.1 would have to be 2.0`" in summary, runner.log
    assert "- **Break:** `name-removed:tiny.GONE`" in summary
