import pytest

from wheelyard.bazel import failures, output
from wheelyard.core.console import Step

FAILED = (
    "ERROR: BUILD:1: Compiling a.c failed: gcc failed: error executing c (from target //:a) gcc -c"
)


def write_log(folder, *lines):
    (folder / "log").write_text("\n".join(["$ bazel build", *lines, ""]))
    return folder / "log"


@pytest.mark.parametrize(
    ("is_live", "while_running", "afterwards"),
    [(True, ["[1 / 2] Compiling", "note"], []), (False, [], ["note"])],
)
def test_output_is_shown_live_or_replayed_but_not_both(
    tmp_path, is_live, while_running, afterwards
):
    shown, lines = [], ["[1 / 2] Compiling", "note"]
    step = Step(shown.append, print, is_live)
    show = output.progress(step)
    for line in lines:
        show(line)
    assert shown == while_running
    output.replay(write_log(tmp_path, *lines), step)
    assert shown == while_running + afterwards


def test_an_excerpt_has_the_first_failed_action_and_little_before_its_error(tmp_path):
    warnings = [f"a.c: warning: {number}" for number in range(40)]
    lines = ["INFO: Analyzed", FAILED, *warnings, "a.c: error: oops", "ERROR: another action"]
    assert output.excerpt(write_log(tmp_path, *lines)).splitlines() == [
        "ERROR: BUILD:1: Compiling a.c failed in //:a",
        *warnings[-4:],
        "a.c: error: oops",
    ]


def test_without_a_bazel_error_the_excerpt_is_the_end_of_the_log(tmp_path):
    log = write_log(tmp_path, "Loading: 1 package", "INFO: done", "script: no such option")
    assert (output.first_error(log), output.excerpt(log)) == ("", "script: no such option")


@pytest.mark.parametrize(
    ("errors", "advice"),
    [
        ("name 'cc_library' is not defined", "This Bazel does not have the rule built in."),
        ("name 'cuda_library' is not defined", "The file lacks a load()"),
        ("No matching toolchains found for //cuda:toolchain_type", "Set tool.wheelyard.cuda"),
        ("No matching toolchains found for //go:toolchain_type", "No toolchain is registered"),
    ],
)
def test_the_most_specific_advice_is_given(errors, advice):
    assert failures.advice(errors).startswith(advice)
