"""`bisect` and `releases.reproduce`, which build other commits in a checkout of their own."""

import json

import pytest

from support import cli, projects
from support.projects import add_rules, write_files, write_pure, write_tiny
from support.wheels import make_wheel
from wheelyard.ci.own_checkout import OwnCheckout
from wheelyard.core import project

pytestmark = pytest.mark.slow

CHECK = {"command": ["python", "-c", "import tiny; assert tiny.VALUE == 1"]}


def commit(root, files=None):
    write_files(root, files or {})
    cli.git(root, "add", "--all")
    cli.git(root, "commit", "--allow-empty", "--message=Change")
    return cli.git(root, "rev-parse", "HEAD").strip()


def bisect(root, *words, status=1):
    return cli.run_json("bisect", *words, cwd=root, status=status)


def fails(text):
    return {"ext_test.c": f'#include <stdio.h>\nint main(void) {{ puts("{text}"); return 1; }}'}


def test_a_bazel_tests_culprit_is_found_past_commits_that_fail_otherwise(tmp_path):
    root = write_tiny(tmp_path / "dépôt")
    good, passing = cli.commit_all(root), {"ext_test.c": (root / "ext_test.c").read_text()}
    for files in ({}, {"ext_test.c": "broken"}, fails("too slow"), passing):
        commit(root, files)
    culprit, *_ = [commit(root, files) for files in (fails("got 3"), fails("got 4"))]
    write_files(root, {"notes.txt": "mine", "ext_test.c": "edited"})
    stopped = bisect(root, f"--good={good}", "--time-limit=0s", "--", "test")
    assert (stopped["outcome"], len(stopped["candidates"])) == ("time limit", 6)
    found = bisect(root, f"--good={good}", "--", "test", status=0)
    assert (found["culprit"], found["error"][:18]) == (culprit, "//:ext_test failed")
    assert cli.git(root, "status", "--porcelain") == " M ext_test.c\n?? notes.txt\n"
    assert len(cli.git(root, "worktree", "list").splitlines()) == 1


def test_a_command_without_a_report_is_bad_only_where_the_same_test_fails(tmp_path):
    def tests(a, b):
        cases = f"  def test_a(self): assert {a}\n  def test_b(self): assert {b}\n"
        return {"t.py": f"import unittest\nclass T(unittest.TestCase):\n{cases}"}

    command = {"command": ["python", "-m", "unittest", "t"], "sources": ["t.py"]}
    write_files(root := write_pure(tmp_path / "project", wheel_test=command), tests(1, 1))
    good = cli.commit_all(root)
    broken = [commit(root, tests(*one)) for one in ((0, 1), (0, 0), (1, 0))]
    found = bisect(root, f"--good={good}", "--", "build")
    assert (found["outcome"], found["candidates"]) == ("range", broken[:2])
    wrong = cli.error_of("bisect", f"--good={good}", "--", "build", "--only=x", cwd=root, status=2)
    assert "matches no build" in wrong
    stopped = bisect(root, f"--good={good}", "--time-limit=0s", "--", "build")
    assert stopped["outcome"] == "time limit"
    checkout = OwnCheckout(project.find(root), "bisect").folder
    assert checkout.is_dir()
    cli.run("clean", cwd=root)
    assert not checkout.exists()


def test_a_test_that_fails_now_and_then_has_no_culprit(tmp_path):
    root, count = write_tiny(tmp_path / "project"), tmp_path / "count"
    write_files(root, {"t.sh": f"#!/bin/sh\necho >> '{count}'\n[ $(wc -l < '{count}') = 2 ]\n"})
    (root / "t.sh").chmod(0o755)
    add_rules(root, 'sh_test(name = "t", srcs = ["t.sh"], local = True)')
    good, _, _ = cli.commit_all(root), commit(root), commit(root)
    found = bisect(root, f"--good={good}", "--", "test")
    assert (found["outcome"], found["culprit"]) == ("flaky", None)


def test_it_starts_at_the_last_nightly_resumes_and_names_a_changed_dependency(tmp_path):
    make_wheel(tmp_path / "links", "1.0", name="dep", files={"dep.py": ""}, hashed=True)
    env = {"UV_FIND_LINKS": str(tmp_path / "links"), "UV_NO_INDEX": "1", "UV_OFFLINE": "1"}
    root = write_pure(tmp_path / "project", metadata={"dependencies": ["dep"]}, wheel_test=CHECK)
    write_files(root, {"tiny/__init__.py": "import dep\nVALUE = 1"})
    cli.commit_all(root)
    cli.run("release", "--nightly", cwd=root, env=env)
    assert "dep" not in next(root.glob("releases/nightly/1*/manifest.json")).read_text()
    broken = commit(root, {"tiny/__init__.py": "syntax error"})
    bad = commit(root, {"tiny/__init__.py": "import dep\nVALUE = 2"})
    words = "bisect", "--format=json", "--", "build"
    with cli.started(*words, cwd=root, env=env) as first:
        next(line for line in first.stderr if f"start   Run build at {broken[:12]}" in line)
        first.terminate()
    done = cli.run(*words, cwd=root, env=env, status=1)
    assert "going on after 1 runs" in done.stderr
    assert json.loads(done.stdout)["candidates"] == [broken, bad]
    make_wheel(tmp_path / "links", "2.0", name="dep", files={"dep.py": "1 / 0"}, hashed=True)
    said = cli.run("bisect", "--", "build", cwd=root, env=env, status=1).stdout
    assert "now fails in the same way" in said
    assert "Dependencies that changed: dep 1.0 -> 2.0." in said


def test_wrong_usage_is_named(tmp_path):
    root = write_pure(tmp_path)
    first, _ = cli.commit_all(root), commit(root)
    for words, said in {
        "-- release": "must be one of test, build, check",
        "-- test": "has no nightly",
        "--good=nope -- test": "no commit nope",
        f"--good=HEAD --bad={first} -- test": "is not an ancestor",
        f"--good={first} -- test --nope": "--nope",
    }.items():
        assert said in cli.error_of("bisect", *words.split(), cwd=root, status=2)


def test_a_release_is_reproduced_without_caches_and_a_difference_is_named(tmp_path):
    root, outside = tmp_path / "project", tmp_path / "outside.txt"
    library = write_pure(tmp_path / "library")
    cli.commit_all(library)
    write_tiny(root, tests=[], sdist=False)
    rule = f'genrule(name = "x", outs = ["x.txt"], cmd = "cat \'{outside}\' >$@", local = 1)'
    add_rules(root, rule)
    contents = {"tiny": "tiny", "tiny/_ext.so": "//:ext", "tiny/x.txt": "//:x", "lib": "sub/tiny"}
    projects.update_config(root, files=contents)
    write_files(root, {".bazelignore": "sub"})
    cli.commit_all(root)
    cli.git(root, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "sub")
    commit(root)
    outside.write_text("then")
    cli.run("release", cwd=root)
    cli.run("clean", cwd=root)
    commit(root, {"ext.c": "broken since"})
    assert "the same sha256" in cli.run("releases.reproduce", "1.0", cwd=root).stdout
    outside.write_text("now")
    (file,) = cli.run_json("releases.reproduce", "1.0", cwd=root, status=1)["files"]
    assert (file["status"], file["members"], file["inputs"]) == ("failed", ["tiny/x.txt"], [])


def test_a_damaged_wheel_is_not_reproduced(tmp_path):
    cli.commit_all(root := write_pure(tmp_path / "project"))
    cli.run("release", cwd=root)
    (wheel,) = root.glob("releases/1.0/*.whl")
    wheel.unlink()
    wheel.write_text("junk")
    assert "is damaged" in cli.error_of("releases.reproduce", "1.0", cwd=root)
