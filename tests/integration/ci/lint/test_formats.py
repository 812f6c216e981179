import json

import pytest

from support.linting import DUPLICATE

MARKUP_AND_SECRET = "# TODO 100% `@you` <b> ##[error]x https://me:secret@host.invalid\n"


@pytest.fixture
def with_findings(repo):
    repo.write({"sub/é,1.py": MARKUP_AND_SECRET + "print(absent)\n", "sub/z.py": ""})
    repo.write({"a.py": "\n\n" + DUPLICATE, "b.py": DUPLICATE})
    repo.write({".pylintrc": "[MAIN]\ndisable=C0103,C0114,C0116,C2401,W2402"})
    return repo


def test_text_points_at_the_location_of_each_finding(with_findings):
    lines = with_findings.lint(cwd="sub").stdout.splitlines()
    assert lines[1] == "é,1.py:2:6: E0602: Undefined variable 'absent' (undefined-variable)"
    assert lines[2] == "../a.py:4:0: R0801: Similar lines in 2 files"


def test_github_gets_escaped_annotations_and_a_summary(with_findings, tmp_path):
    summary = tmp_path / "summary.md"
    done = with_findings.lint(
        "--format=github", cwd="sub", env={"GITHUB_STEP_SUMMARY": str(summary)}
    )
    error, warning, notice = (line for line in done.stdout.splitlines() if line.startswith("::"))
    assert error == (
        "::error file=sub/é%2C1.py,line=2,endLine=2,col=7,endColumn=13,"
        "title=undefined-variable (E0602)::Undefined variable 'absent'"
    )
    assert "::TODO 100%25 " in warning
    assert notice.startswith("::notice file=a.py,line=4,")
    assert "files%0A==a:" in notice
    text = summary.read_text(encoding="utf-8")
    assert text.startswith("### pylint failed\n\n`3 findings in 4 files changed since main")
    assert "- `sub/é,1.py:2` `undefined-variable` `Undefined variable 'absent'`" in text
    assert not any(active in text for active in ("@you", "secret"))
    assert not any(active in done.stdout for active in ("##[", "secret"))


def test_sarif_has_rules_and_locations_from_the_root(with_findings):
    printed = with_findings.lint("--format=sarif", cwd="sub").stdout
    (run,) = json.loads(printed)["runs"]
    assert {"id": "E0602", "name": "undefined-variable"} in run["tool"]["driver"]["rules"]
    assert [result["level"] for result in run["results"]] == ["warning", "error", "note"]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "sub/%C3%A9%2C1.py"},
        "region": {"startLine": 2, "startColumn": 7, "endLine": 2, "endColumn": 13},
    }
    assert "##[" not in printed
    assert "##[error]" in run["results"][0]["message"]["text"]


@pytest.mark.parametrize("output_format", ["text", "github", "sarif", "json"])
def test_a_name_that_is_not_utf_8_is_shown(repo, output_format):
    repo.write({"caf\udce9.py": "import os\n"})
    assert "Unused import os" in repo.lint(f"--format={output_format}").stdout
