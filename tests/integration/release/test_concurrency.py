"""Wheel tests run beside the next build, and beside each other if the project allows it."""

import json
import re

import pytest

from support import cli
from support.projects import add_rules, update_config, write_pure, write_tiny
from wheelyard.core import cores

pytestmark = pytest.mark.slow

PYTHONS = ["3.12", "3.13"]


def shell(script):
    return {"command": ["sh", "-c", script]}


def test_a_failed_wheel_test_stops_the_next_build(tmp_path):
    started = tmp_path / "started"
    root = write_tiny(tmp_path / "project", pythons=PYTHONS, tests=[])
    wait = f"if [ $(PYTHON) = 3.13 ]; then touch '{started}'; sleep 5000; fi; touch $@"
    add_rules(root, f'genrule(name = "x", outs = ["x.txt"], cmd = "{wait}", local = 1)')
    settings = {
        "files": {"tiny": "tiny", "tiny/_ext.so": "//:ext", "tiny/x.txt": "//:x"},
        "bazel-flags": ["--define=PYTHON={python-version}"],
        "try": shell(f"until [ -e '{started}' ]; do sleep 0.1; done; echo wrong sum; exit 1"),
    }
    update_config(root, **settings)
    log = cli.run("release", cwd=root, status=1).stderr
    assert re.search(r"(?m)^stopped Build cp313", log)
    assert re.search(r"(?m)^error: .*cp312.*", log)
    assert "wrong sum" in log.partition("\nerror: ")[2]
    assert not list(root.glob("dist/*.whl"))
    assert not (root / "releases/latest").exists()
    events = json.loads((root / "wheelyard-artifacts/trace.json").read_text())["traceEvents"]
    assert {"Build", "Audit", "Test wheel"} <= {one.get("cat") for one in events}


@pytest.mark.parametrize("parallel", [False, True])
def test_a_projects_tests_overlap_only_if_it_allows_that(tmp_path, parallel):
    (folder := tmp_path / "running").mkdir()
    alone = f"mkdir '{folder}/port' && sleep 2 && rmdir '{folder}/port'"
    together = f"touch '{folder}'/$$; until [ $(ls '{folder}' | wc -l) = 2 ]; do sleep 0.1; done"
    script = together if parallel and cores.usable() > 1 else alone
    root = write_pure(
        tmp_path / "p", pythons=PYTHONS, wheel_test=shell(script) | {"parallel": parallel}
    )
    shown = cli.run("release", cwd=root).stdout
    assert re.search(r"(?m)^Took [\d.]+ s: .*Test wheel [\d.]+ s", shown)
    junit = (root / "wheelyard-artifacts/junit.xml").read_text()
    assert re.findall(r'<testsuite name="(cp\d+)\S+ (\w+)"', junit) == [
        (python, check) for python in ("cp312", "cp313") for check in ("import", "command")
    ]


def test_a_bazel_test_overlaps_no_wheel_test(tmp_path):
    port = tmp_path / "port"
    script = f"mkdir '{port}' && sleep 4 && rmdir '{port}'"
    root = write_tiny(tmp_path / "p", variants={"a": {}, "b": {}}, wheel_test=shell(script))
    (root / "port.sh").write_text(f"#!/bin/sh\n{script}\n")
    (root / "port.sh").chmod(0o755)
    add_rules(root, 'sh_test(name = "port", srcs = ["port.sh"], tags = ["external", "local"])')
    cli.run("build", "--test", cwd=root)
    events = json.loads((root / "wheelyard-artifacts/trace.json").read_text())["traceEvents"]
    ends = [one["ts"] + one["dur"] for one in events if one.get("cat") == "Bazel tests"]
    starts = [one["ts"] for one in events if one.get("cat") == "Test wheel"]
    assert len(ends) == len(starts) == 2
    assert max(ends) <= min(starts)


def test_another_python_keeps_bazels_analysis(tmp_path):
    root = write_tiny(tmp_path / "p", pythons=PYTHONS)
    first, second = cli.run("build", "--test", cwd=root).stderr.split("start   Build ")[1:]
    assert "discarding analysis cache" not in first + second
    assert int(re.search(r"(\d+) targets? configured", second)[1]) < 100
