"""Sanitizers, coverage, flaky tests and debug builds."""

import re
import zipfile
from xml.etree import ElementTree

import pytest

from support import cli
from support.projects import AARCH64, X86_64, add_rules, edit, write_files, write_tiny
from support.wheels import read_elf

pytestmark = pytest.mark.slow

BUGS = """#include <cstdlib>
#include <stdexcept>
#include <thread>
int shared;
extern "C" int run(int kind) {
  try { throw std::runtime_error("caught"); } catch (const std::exception&) {}
  int* volatile cells = new int[2];
  volatile int largest = 2147483647;
  if (kind == 1) cells[2] = 1;
  if (kind == 2) largest = largest + kind;
  if (kind == 3) { std::thread other([] { shared = 1; }); shared = 2; other.join(); }
  delete[] cells;
  return 0;
}
"""
RULES = """
cc_library(name = "bugs", srcs = ["bugs.cc"])
cc_test(name = "bugs_test", srcs = ["bugs_test.c"], deps = [":bugs"])
"""
TEST = """int run(int), atoi(const char *);
int main(int count, char **words) { return run(count > 1 ? atoi(words[1]) : 0); }"""
# The child's failure and output are swallowed, as a careless test would.
CALL = """import subprocess, sys, tiny
call = f"import ctypes; ctypes.CDLL({tiny._ext.__file__!r}).run({open('kind').read()})"
subprocess.run([sys.executable, "-c", call], capture_output=True)"""
FINDINGS = {
    "address": (1, "heap-buffer-overflow", "bugs.cc:9"),
    "undefined": (2, "signed integer overflow", "bugs.cc:10"),
    "thread": (3, "data race", "bugs.cc:11"),
}


def write_project(root, **settings):
    wheel_test = {"command": ["python", "-c", CALL], "sources": ["kind"]}
    files = {"bugs.cc": BUGS, "bugs_test.c": TEST, "kind": "0"}
    add_rules(write_tiny(root, files, wheel_test=wheel_test, **settings), RULES)
    edit(root / "BUILD.bazel", 'deps = ["//wheelyard', 'deps = [":bugs", "//wheelyard')
    edit(root / "ext.c", "#define ANSWER 42", "int run(int);\n#define ANSWER run(0)")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", FINDINGS)
def test_a_finding_fails_with_its_kind_and_line_first(workspace, compiler, sanitizer):
    write_project(workspace, compiler=compiler, platforms=[X86_64, AARCH64])
    if compiler == "clang":
        cli.run("toolchains.lock", cwd=workspace)
    (kind, name, line), flag = FINDINGS[sanitizer], f"--sanitize={sanitizer}"
    (record,) = cli.run_json("build", "--test", flag, cwd=workspace)["wheels"]
    assert {cli.checks_of(record)[one]["status"] for one in ("tests", "command")} == {"passed"}
    folder = f"wheelyard-artifacts/{sanitizer}/wheels"
    assert "instrumented" in cli.error_of("publish", folder, "--to=out", "--partial", cwd=workspace)
    write_files(workspace, {"kind": str(kind)})
    for words in (["test", flag, "--", "//:bugs_test", f"--test_arg={kind}"], ["build", flag]):
        first = "\n".join(cli.error_of(*words, cwd=workspace).splitlines()[:5])
        assert name in first
        assert line in first


def test_switching_back_compiles_nothing(workspace):
    write_project(workspace)
    for words in ([], ["--sanitize=address"], []):
        log = cli.run("test", *words, "--", "--disk_cache=", cwd=workspace).stderr
    assert cli.where_actions_ran(log) <= {"internal", "action cache hit"}


def test_coverage_has_the_lines_of_the_bazel_tests_and_then_those_of_python(workspace, tmp_path):
    def missed():
        report = (workspace / "wheelyard-artifacts/coverage.lcov").read_text()
        lines = report.partition("bugs.cc\n")[2].partition("end_of_record")[0].splitlines()
        counts = [line[3:].split(",") for line in lines if line.startswith("DA:")]
        return {int(number) for number, count, *_ in counts if count == "0"}

    write_project(workspace)
    edit(workspace / "bugs.cc", "if (kind == 1) cells[2] = 1;", "if (kind == 1)\n cells[0] = 1;")
    header = (
        "#include <assert.h>\nstatic inline int one(void) {\n  assert(1 + run(0));\n  return 0;\n}"
    )
    write_files(workspace, {"kind": "1", "include/one.h": header})
    rule = 'cc_library(name = "one", hdrs = ["include/one.h"], strip_include_prefix = "include")\n'
    add_rules(workspace, rule)
    edit(workspace / "BUILD.bazel", 'deps = [":bugs"]', 'deps = [":bugs", ":one"]')
    edit(workspace / "bugs_test.c", "int main(", '#include "one.h"\nint main(')
    edit(workspace / "bugs_test.c", "return run", "return one() + run")
    env = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    for _ in ("built", "cached"):
        table = cli.run("test", "--coverage", cwd=workspace, env=env).stdout
        assert missed() == {10}
    assert "bugs.cc" in table
    assert "ext.c " not in table
    assert re.search(r"include/one.h +\| 3 of 3", table)
    assert "| `bugs.cc` |" in (tmp_path / "summary").read_text()
    assert "bugs.cc" in (workspace / "wheelyard-artifacts/coverage/html/index.html").read_text()
    assert "ext.c " in cli.run("build", "--coverage", cwd=workspace).stdout
    assert missed() == set()


def test_one_test_can_be_named_and_a_flaky_one_is_shown(workspace, tmp_path):
    script = f"#!/bin/sh\n[ -e '{tmp_path}/ran' ] && exit\ntouch '{tmp_path}/ran'\nexit 1\n"
    write_tiny(workspace, {"flaky.sh": script})
    (workspace / "flaky.sh").chmod(0o755)
    add_rules(workspace, 'sh_test(name = "flaky", srcs = ["flaky.sh"], flaky = True, local = True)')
    assert cli.run_json("test", "--", ":ext_test", cwd=workspace)[X86_64]["detail"] == "1 passed"
    assert not (tmp_path / "ran").exists()
    assert "matches no test" in cli.error_of("test", "--", "//:ext", cwd=workspace, status=2)
    (record,) = cli.run_json("build", "--test", "--", "-c", "dbg", cwd=workspace)["wheels"]
    tests = cli.checks_of(record)["tests"]
    assert tests["detail"] == "2 passed, 1 flaky"
    assert tests["warnings"] == ["//:flaky is flaky: it passed on attempt 2"]
    assert (
        ElementTree.parse(workspace / "wheelyard-artifacts/junit.xml").find(".//flakyFailure")
        is not None
    )
    with zipfile.ZipFile(workspace / "dist" / record["wheel"]) as wheel:
        assert read_elf(tmp_path / wheel.extract("tiny/_ext.so", tmp_path)).has_section(
            ".debug_info"
        )
