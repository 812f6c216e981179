"""Write a release's GitHub Actions job summary."""

import textwrap

from rich import filesize

from wheelyard.ci.github import actions, markdown
from wheelyard.core import console
from wheelyard.release.publishing import PublishResult
from wheelyard.release.record import Record, Status


def add(published: PublishResult) -> None:
    outcome = published.outcome
    verb = "Dry run: did not publish" if outcome.install is None else outcome.result.capitalize()
    lines = [f"### {verb} {_code(outcome.version)} to {_code(outcome.destination)}", ""]
    for command in outcome.install_each.values():
        # Unlike a fenced block, an indented one cannot be ended by its own text.
        lines += [textwrap.indent(console.sanitize(command), "    ", lambda _: True), ""]
    lines += ["| File | Size | Passed | Not run |", "|---|--:|---|---|"]
    lines += [_row(file.record) for file in published.dist_files]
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
    cells = (_code(record.wheel), filesize.decimal(record.size), *checks)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _code(text: str) -> str:
    return markdown.code(console.sanitize(text))
