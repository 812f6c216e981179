"""Whether a report fails, and how it is printed."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from support.linting import make_finding
from wheelyard.ci.lint import cross_file, formats
from wheelyard.ci.lint.analysis import Analysis
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.protocol import ExitRules, Inputs, Plan, SearchPath, Source
from wheelyard.ci.lint.report import Report
from wheelyard.ci.lint.repository import Repository
from wheelyard.core.errors import ConfigError

WARNING, INFO = make_finding(), make_finding(category="info", message_id="I0001")


def report_of(findings, statements=10, crashed_on=(), **rules):
    here = Path.cwd()
    exit_rules = replace(ExitRules("10 - warning", 10, frozenset(), exit_zero=False), **rules)
    sources = Source("a.py", "a"), Source("b/__init__.py", "b.__init__")
    plan = Plan(sources, (), exit_rules, SearchPath(str(here), (), (), {}), Inputs(), False, ())
    invocation = Invocation(Repository(here), here, Path(sys.executable), (), ())
    return Report(invocation, "by name", Analysis(plan, findings, statements, crashed_on, 0))


@pytest.mark.parametrize(
    ("findings", "options", "failure"),
    [
        ([], {}, None),
        ([WARNING], {}, "the score is below fail-under, 10"),
        ([WARNING], {"fail_under": 9}, None),
        ([WARNING], {"fail_under": 0, "fail_on": {"bad"}}, "fail-on forbids bad"),
        ([WARNING], {"fail_on": {"bad"}, "exit_zero": True}, None),
        ([], {"crashed_on": ["a.py"], "exit_zero": True}, "pylint crashed on a.py"),
        ([INFO], {"statements": 0}, None),
    ],
)
def test_pylints_options_decide_whether_a_report_fails(findings, options, failure):
    assert report_of(findings, **options).failure() == failure


def test_a_broken_evaluation_is_a_config_error():
    with pytest.raises(ConfigError, match="evaluation"):
        report_of([], evaluation="absent").failure()


def test_duplicate_code_is_shown_at_its_first_linted_copy(capsys):
    message = "Similar lines\n==unlinted:[1:5]\n==b.__init__:[7:11]\n==a:[2:6]\ncode"
    formats.show(report_of([make_finding(message=message, symbol="duplicate-code")]), "text")
    assert capsys.readouterr().out.startswith("b/__init__.py:8:0: ")


def test_an_annotation_of_several_lines_has_no_columns(capsys):
    formats.show(report_of([make_finding(end_line=3, end_column=4)]), "github")
    assert "::warning file=a.py,line=1,endLine=3,title=" in capsys.readouterr().out


def test_the_job_summary_lists_at_most_200_findings(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    formats.show(report_of([WARNING] * 203), "github")
    summary = (tmp_path / "summary").read_text()
    assert (summary.count("\n- "), "The log has 3 more." in summary) == (200, True)


@pytest.mark.parametrize("crashed_on", [[], ["a.py"]])
def test_sarif_says_whether_pylint_crashed(capsys, crashed_on):
    formats.show(report_of([], crashed_on=crashed_on), "sarif")
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert run["invocations"] == [{"executionSuccessful": not crashed_on}]


def test_sarif_hides_a_password(capsys):
    formats.show(report_of([make_finding(message="See https://me:secret@host.invalid")]), "sarif")
    printed = capsys.readouterr().out
    assert ("host.invalid" in printed, "secret" in printed) == (True, False)


def test_quoted_code_is_not_taken_for_a_copy():
    message = "Similar lines\n==a:[1:5]\n==b:[1:5]\ntext = '''\n==c:[1:5]"
    finding = make_finding(message=message, symbol="duplicate-code")
    assert cross_file.named_modules(finding) == ["a", "b"]
