"""Shows a report as text, as pylint's JSON, as GitHub's annotations, or as SARIF."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from wheelyard.ci.github import actions, markdown
from wheelyard.ci.lint.protocol import Finding
from wheelyard.ci.lint.report import Report
from wheelyard.core import console

_SUMMARY_ROWS = 200  # Far inside the 1 MiB that GitHub takes.
_LEVELS = {"fatal": "error", "error": "error", "warning": "warning"}


def show(report: Report, form: str) -> None:
    if form == "json":
        _print_json([_as_pylint_json(finding) for finding in report.findings])
    elif form == "sarif":
        _print_json(_sarif(report))
    else:
        for path, finding in report.placed():
            where = f"{os.path.relpath(path)}:{finding.line}:{finding.column}"
            print(
                console.sanitize(
                    f"{where}: {finding.message_id}: {finding.message} ({finding.symbol})"
                )
            )
    if form == "github":
        for placed in _gravest_first(report):
            print(_annotation(*placed))
        actions.add_to_summary("\n".join(_job_summary(report)))
    console.say(report.summary())


def _print_json(value: object) -> None:
    print(console.sanitize_json(json.dumps(value, indent=4)))


def _as_pylint_json(finding: Finding) -> dict[str, object]:
    return {
        "type": finding.category,
        "module": finding.module,
        "obj": finding.obj,
        "line": finding.line,
        "column": finding.column,
        "endLine": finding.end_line,
        "endColumn": finding.end_column,
        "path": finding.path,
        "symbol": finding.symbol,
        "message": finding.message,
        "message-id": finding.message_id,
    }


def _from_root(report: Report) -> list[tuple[str, Finding]]:
    root = report.setting.repository.root
    return [
        (Path(os.path.relpath(path, root)).as_posix(), found) for path, found in report.placed()
    ]


def _gravest_first(report: Report) -> list[tuple[str, Finding]]:
    """GitHub shows only the first ten annotations of each level."""
    return sorted(_from_root(report), key=lambda placed: "FEWRCI".index(placed[1].message_id[0]))


def _region(finding: Finding) -> dict[str, int]:
    """Columns count from 1 here, and from 0 in pylint."""
    region = {"startLine": finding.line, "startColumn": finding.column + 1}
    end = finding.end_line or 0, finding.end_column or 0
    if end > (finding.line, finding.column):
        region |= {"endLine": end[0], "endColumn": end[1] + 1}
    return region


def _annotation(path: str, finding: Finding) -> str:
    region = _region(finding)
    properties = {"file": path, "line": finding.line, "endLine": region.get("endLine")}
    if properties["endLine"] in (None, finding.line):  # GitHub takes columns only within a line.
        properties |= {"col": region["startColumn"], "endColumn": region.get("endColumn")}
    properties["title"] = f"{finding.symbol} ({finding.message_id})"
    listed = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value is not None
    )
    return f"::{_LEVELS.get(finding.category, 'notice')} {listed}::{_escaped(finding.message)}"


def _escaped(text: str) -> str:
    return console.sanitize(text).replace("%", "%25").replace("\n", "%0A")


def _job_summary(report: Report) -> Iterator[str]:
    yield f"### pylint {'failed' if report.failure() else 'passed'}\n"
    yield markdown.code(report.summary()) + "\n"
    placed = _gravest_first(report)
    for path, finding in placed[:_SUMMARY_ROWS]:
        message = console.redact(finding.message.partition("\n")[0])
        parts = f"{path}:{finding.line}", finding.symbol, message
        yield "- " + " ".join(map(markdown.code, parts))
    if len(placed) > _SUMMARY_ROWS:
        yield f"\nThe log has {len(placed) - _SUMMARY_ROWS} more."


def _sarif(report: Report) -> dict[str, object]:
    placed = _from_root(report)
    symbols = dict(sorted({finding.message_id: finding.symbol for _, finding in placed}.items()))
    results = [
        {
            "ruleId": finding.message_id,
            "level": _LEVELS.get(finding.category, "note"),
            "message": {"text": console.redact(finding.message) or finding.symbol},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(os.fsencode(path))},
                        "region": _region(finding),
                    }
                }
            ],
        }
        for path, finding in placed
    ]
    rules = [{"id": message_id, "name": symbol} for message_id, symbol in symbols.items()]
    run = {
        "tool": {"driver": {"name": "pylint", "rules": rules}},
        "invocations": [
            {"executionSuccessful": not (report.analysis and report.analysis.crashed_on)}
        ],
        "results": results,
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
