"""Print a report as text, as pylint's JSON, as GitHub's annotations, or as SARIF."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from wheelyard.ci.github import actions, markdown
from wheelyard.ci.lint.protocol import JSON_KEYS, Finding
from wheelyard.ci.lint.report import Report
from wheelyard.core import console, secrets

_MAX_SUMMARY_ROWS = 200  # Keeps the summary well under GitHub's limit of 1 MiB.
_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {"fatal": "error", "error": "error", "warning": "warning"}

_Located = list[tuple[str, Finding]]


def show(report: Report, output_format: str) -> None:
    if output_format == "json":
        rows = (vars(one).values() for one in report.findings)
        _print_json([dict(zip(JSON_KEYS, row, strict=True)) for row in rows])
    elif output_format == "sarif":
        _print_json(_sarif(report))
    else:
        for path, finding in report.located_findings():
            where = f"{os.path.relpath(path)}:{finding.line}:{finding.column}"
            line = f"{where}: {finding.message_id}: {finding.message} ({finding.symbol})"
            print(console.sanitize(line))
    if output_format == "github":
        # Most severe first: GitHub shows only ten annotations of each level.
        located = _relative_to_root(report)
        located.sort(key=lambda pair: "FEWRCI".index(pair[1].message_id[0]))
        for path_from_root, finding in located:
            print(_annotation(path_from_root, finding))
        actions.add_to_summary("\n".join(_job_summary(report, located)))
    console.say(report.summary())


def _print_json(value: object) -> None:
    print(console.sanitize_json(json.dumps(value, indent=4)))


def _relative_to_root(report: Report) -> _Located:
    root, located = report.invocation.repository.root, report.located_findings()
    return [(Path(os.path.relpath(path, root)).as_posix(), finding) for path, finding in located]


def _region(finding: Finding) -> dict[str, int]:
    """Return a SARIF region. Its columns count from 1, and pylint's from 0."""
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
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value is not None
    )
    return f"::{_LEVELS.get(finding.category, 'notice')} {listed}::{_escape(finding.message)}"


def _escape(text: str) -> str:
    return console.sanitize(text).replace("%", "%25").replace("\n", "%0A")


def _job_summary(report: Report, located: _Located) -> Iterator[str]:
    yield f"### pylint {'failed' if report.failure() else 'passed'}\n"
    yield markdown.code(report.summary()) + "\n"
    for path, finding in located[:_MAX_SUMMARY_ROWS]:
        message = secrets.redact(finding.message.partition("\n")[0])
        parts = f"{path}:{finding.line}", finding.symbol, message
        yield "- " + " ".join(map(markdown.code, parts))
    if len(located) > _MAX_SUMMARY_ROWS:
        yield f"\nThe log has {len(located) - _MAX_SUMMARY_ROWS} more."


def _sarif(report: Report) -> dict[str, object]:
    located = _relative_to_root(report)
    symbols = dict(sorted({finding.message_id: finding.symbol for _, finding in located}.items()))
    rules = [{"id": message_id, "name": symbol} for message_id, symbol in symbols.items()]
    crashed = report.analysis and report.analysis.crashed_on
    run = {
        "tool": {"driver": {"name": "pylint", "rules": rules}},
        "invocations": [{"executionSuccessful": not crashed}],
        "results": [_sarif_result(path, finding) for path, finding in located],
    }
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_result(path: str, finding: Finding) -> dict[str, object]:
    location = {"artifactLocation": {"uri": quote(os.fsencode(path))}, "region": _region(finding)}
    return {
        "ruleId": finding.message_id,
        "level": _LEVELS.get(finding.category, "note"),
        "message": {"text": secrets.redact(finding.message) or finding.symbol},
        "locations": [{"physicalLocation": location}],
    }
