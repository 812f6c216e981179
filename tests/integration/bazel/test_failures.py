"""What a failed Bazel command shows, and what is left running afterwards."""

import re
from pathlib import Path

import pytest

from support import cli
from support.projects import AARCH64, X86_64, add_rules, write_files, write_tiny


def test_a_compile_error_comes_first_even_below_many_warnings(workspace):
    warnings = "".join(f"#warning number {number}\n" for number in range(40))
    write_tiny(workspace, {"ext.c": f"{warnings}int broken = missing;\n"})
    lines = cli.run("build", cwd=workspace, status=1).stderr.splitlines()
    shown = lines[next(at for at, line in enumerate(lines) if line.startswith("start   Build")) :]
    assert shown[1].startswith("FAILED  Build")
    assert re.fullmatch(r"ERROR: .*BUILD.bazel:2:10: Compiling ext.c failed.* in //:ext", shown[3])
    assert any("ext.c:41:14: error: 'missing' undeclared" in line for line in shown[:10])
    assert shown[-1].startswith("The whole log is ")
    assert len(shown) < 15


def test_tests_that_fail_for_one_cause_share_one_log_and_a_crash_names_its_signal(workspace):
    source = '#include <stdio.h>\nint main(int n, char **w) { printf("no %s\\n", *w); return 3; }'
    rules = """cc_library(name = "main", srcs = ["main.c"])
cc_test(name = "crash", srcs = ["crash.c"])
[cc_test(name = "t%d" % number, deps = [":main"]) for number in range(12)]
"""
    crash = "#include <stdlib.h>\nint main(void) { abort(); }"
    write_tiny(workspace, {"main.c": source, "crash.c": crash, "BUILD.bazel": rules})
    printed = cli.run("test", cwd=workspace, status=1).stderr.partition("start   Test")[2]
    assert f"//:crash failed on {X86_64} with signal SIGABRT (exit status 134):" in printed
    assert f"//:t0 failed on {X86_64} with exit status 3:\nno ./t0\n" in printed
    assert "11 more ended in the same way: //:t1, //:t10, //:t11, ..." in printed
    assert len(printed.splitlines()) < 12
    assert len(list(workspace.glob("*/*/failed-test-*.log"))) == 13


@pytest.mark.parametrize(
    ("rules", "advice"),
    [
        ('cuda_library(name = "ext")', "The file lacks a load() for that name."),
        ('filegroup(name = "ext", srcs = ["@absent//:a"])', "Add its bazel_dep to MODULE.bazel"),
    ],
)
def test_a_common_cause_gets_one_line_of_advice(workspace, rules, advice):
    write_tiny(workspace, {"BUILD.bazel": rules})
    assert advice in cli.error_of("build", cwd=workspace).splitlines()[-2]


def test_each_platform_can_have_its_own_tests(workspace):
    own = {AARCH64: {"tests": ["//:ext_test"]}}
    write_tiny(workspace, platforms=[X86_64, AARCH64], tests=[], **{"per-platform": own})
    add_rules(workspace, 'cc_test(name = "other", srcs = ["absent.c"])')
    results = cli.run_json("test", cwd=workspace)
    assert [results[one]["detail"] for one in (X86_64, AARCH64)] == [
        "the config lists no Bazel tests",
        "1 passed",
    ]


def test_a_workspace_with_no_wheel_is_locked_tested_and_cleaned(workspace, cache):
    write_tiny(workspace)
    config = f'[tool.wheelyard]\npythons = ["3.12"]\nplatforms = ["{X86_64}"]\n'
    write_files(workspace, {"pyproject.toml": config})
    for task in ("toolchains.lock", "toolchains.install"):
        cli.run(task, cwd=workspace)
    assert cli.run_json("test", cwd=workspace)[X86_64]["status"] == "passed"
    for task in ("build", "release", "preflight"):
        assert "files: missing" in cli.run(task, cwd=workspace, status=2).stderr

    marks = cache.glob("bazel/*/*/DO_NOT_BUILD_HERE")
    (output_base,) = (
        one.parent
        for one in marks
        if one.read_bytes().decode(errors="replace").startswith(str(workspace.parent))
    )
    server = Path("/proc", (output_base / "server/server.pid.txt").read_text(), "cmdline")
    assert b"bazel" in server.read_bytes()
    cli.run("clean", cwd=workspace)
    cli.wait_until(lambda: not (server.exists() and server.read_bytes()))
    assert not list(output_base.glob("execroot/*"))
    assert (workspace / "wheelyard-artifacts/junit.xml").exists()
