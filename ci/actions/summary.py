"""Write the GitHub Actions job summary of a release, an API comparison or coverage."""

import textwrap

from wheelyard.ci.github import actions, markdown
from wheelyard.core import console
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.coverage import Coverage
from wheelyard.release.dist.record import Record, Status
from wheelyard.release.pipeline import Published

_CHANGES_SHOWN, _NOT_RUN_SHOWN = 200, 5


def add(published: Published) -> None:
    outcome = published.outcome
    assert outcome
    verb = "Dry run: did not publish" if outcome.install is None else outcome.result.capitalize()
    lines = [f"### {verb} {_code(outcome.version)} to {_code(outcome.destination)}", ""]
    for command in outcome.install_each.values():
        # Unlike a fenced block, an indented one cannot be ended by its own text.
        lines += [textwrap.indent(console.sanitize(command), "    ", lambda _: True), ""]
    lines += ["| File | Size | Passed | Not run |", "|---|--:|---|---|"]
    lines += [_row(file.record) for file in published.dist_files]
    _write(lines)
    if published.api:
        add_comparison(published.api)


def add_comparison(result: Comparison) -> None:
    """Breaks come first, so they are the last to be cut."""
    lines = ["", f"### API: {result.status}", "", _code(result.detail), ""]
    shown = result.changes[:_CHANGES_SHOWN]
    for change, text in zip(shown, result.describe(shown), strict=True):
        lines.append(f"- {'**Break:** ' if change.breaks else ''}{_code(text)}")
    if more := len(result.changes) - len(shown):
        lines.append(f"- {more} more changes")
    lines += [f"- Not run: {_code(text)}" for text in result.describe_not_run(_NOT_RUN_SHOWN)]
    lines += [f"- Stale in `api.allow`: {_code(entry)}" for entry in result.stale]
    _write(lines)


def add_coverage(coverage: Coverage) -> None:
    """The total comes first, and then the files with the most lines that were not reached."""
    *files, total = coverage.files
    shown = sorted(files, key=lambda one: one.reached - one.lines)[:_CHANGES_SHOWN]
    rows = (_cells([_code(one.file), *one.cells[1:]]) for one in (total, *shown))
    _write(["", "### Coverage", "", "| File | Lines reached | Share |", "|---|--:|--:|", *rows])


def _write(lines: list[str]) -> None:
    try:
        actions.add_to_summary("\n".join(lines))
    except OSError as error:  # A container may have the variable, and not its folder.
        console.warn(f"the job summary cannot be written: {error}")


def _row(record: Record) -> str:
    """A file's table row. It needs no column for failed checks, which would stop the release."""
    checks = (
        ", ".join(_code(check.name) for check in record.checks if check.status == status)
        for status in (Status.PASSED, Status.NOT_RUN)
    )
    return _cells([_code(record.wheel), console.size(record.size), *checks])


def _cells(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _code(text: str) -> str:
    return markdown.code(console.sanitize(text))
