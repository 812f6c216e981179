import pytest

from wheelyard.bazel import events, failed_tests


def failure(folder, name, output="", status="FAILED", exit_code=1):
    (log := folder / f"{name}.log").write_text(output)
    run = events.TestRun(f"//:{name}", status, log, None, exit_code)
    return failed_tests.describe(run, "arm", log)


@pytest.mark.parametrize(
    ("status", "exit_code", "heading"),
    [
        ("FAILED", 3, "failed on arm with exit status 3"),
        ("FAILED", 134, "failed on arm with signal SIGABRT (exit status 134)"),
        ("FAILED", None, "failed on arm"),
        ("TIMEOUT", 142, "timeout on arm"),
    ],
)
def test_a_failure_says_how_the_test_ended(tmp_path, status, exit_code, heading):
    text = str(failure(tmp_path, "a", status=status, exit_code=exit_code))
    assert text == f"//:a {heading}:\nIt wrote nothing.\nIts log is {tmp_path}/a.log"


def test_failures_are_grouped_by_status_exit_code_and_last_lines(tmp_path):
    summary = failed_tests.summarise(
        [
            failure(tmp_path, "t1", "t1: cannot open /a/1 after 3 ms"),
            failure(tmp_path, "t2", "t2: cannot open /b/2 after 4 ms"),
            failure(tmp_path, "t3", "t3: cannot open /a/1 after 3 ms", exit_code=2),
            failure(tmp_path, "t4", exit_code=None),
            failure(tmp_path, "t5", status="TIMEOUT"),
            failure(tmp_path, "t6", "another message"),
        ]
    )
    assert "\n1 more ended in the same way: //:t2\n//:t3 failed" in summary
    assert summary.endswith("\n2 more failed in other ways: //:t5, //:t6")
