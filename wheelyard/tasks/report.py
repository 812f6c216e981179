"""The results of the tasks that check, build and publish, on stdout."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from wheelyard.core import console
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.tasks.printing import print_json, print_lines, print_result, print_table

if TYPE_CHECKING:
    from wheelyard.ci.checks.main import Results
    from wheelyard.release.dist_files import DistFile
    from wheelyard.release.publish.index import Uploaded
    from wheelyard.release.publish.publisher import Outcome
    from wheelyard.release.publishing import PublishResult


def tests(results: Mapping[str, Check], form: str) -> None:
    if form == "json":
        print_json(results)
    else:
        rows = [(subject, check.status, check.detail) for subject, check in results.items()]
        print_table(("platform", "tests", "cases"), rows)


def wheels(found: Sequence["DistFile"], form: str) -> None:
    if form == "json":
        print_json({"wheels": [wheel.record for wheel in found], "release": None})
        return
    from rich import filesize

    rows = [
        (
            record.wheel,
            filesize.decimal(record.size),
            record.glibc or "none",
            _summarise(record.checks),
            f"{record.seconds:.0f} s",
        )
        for record in (wheel.record for wheel in found)
    ]
    print_table(("wheel", "size", "glibc needed", "checks", "time"), rows)
    for record in (wheel.record for wheel in found):
        for warning in (warning for check in record.checks for warning in check.warnings):
            console.say(f"warning: {record.wheel}: {warning}")


def shipped(result: "PublishResult", form: str) -> None:
    if form == "json":
        records = [distribution.record for distribution in result.dist_files]
        print_json({"wheels": records, "release": result.outcome, "index": result.uploaded})
        return
    if result.dist_files:
        wheels(result.dist_files, form)
    if result.uploaded:
        uploaded(result.uploaded, result.outcome.result == "dry run", form)
    print_lines(_describe(result.outcome, result.dist_files))


def uploaded(result: "Uploaded", dry_run: bool, form: str) -> None:
    verb = "would upload" if dry_run else "uploaded"
    lines = [f"{result.index} already has {name}" for name in result.already_there]
    lines += [f"{verb} {name} to {result.index}" for name in result.uploaded]
    print_result(result, lines, form)


def checks_of_repository(results: "Results", form: str) -> None:
    for warning in results.warnings:
        console.say(f"warning: {warning}")
    if form == "json":
        print_json(results)
    else:
        rows = [
            (subject, one.name, one.status, one.detail.partition("\n")[0].rstrip(":"))
            for subject, checks in results.checks.items()
            for one in checks
        ]
        print_table(("of", "check", "result", "detail"), rows)


def _summarise(checks: Sequence[Check]) -> str:
    lines = []
    for status in (Status.FAILED, Status.PASSED, Status.NOT_RUN):
        if described := [_with_notes(check) for check in checks if check.status == status]:
            lines.append(f"{status}: {', '.join(described)}")
    return "\n".join(lines)


def _with_notes(check: Check) -> str:
    notes = [f"{check.cases_not_run} not run"] if check.cases_not_run else []
    notes += ["warned"] if check.warnings else []
    notes += ["cached"] if check.cached and check.status == Status.PASSED else []
    return f"{check.name} ({', '.join(notes)})" if notes else check.name


def _describe(outcome: "Outcome", found: Sequence["DistFile"]) -> list[str]:
    from rich import filesize

    what = f"{outcome.version} to {outcome.destination}"
    if outcome.install is None:
        plan = [
            f"would write {outcome.version}/{file.name} ({filesize.decimal(file.size)})"
            for file in outcome.uploads
        ] or ["would write no file, as these are published"]
        return [*plan, f"Dry run: did not publish {what}. Latest would be {outcome.latest}."]
    tags = (tag for one in found if isinstance(one, Wheel) for tag in one.tags)
    fitting = {tag.interpreter + " and later" * (tag.abi == "abi3") for tag in tags}
    pythons = " or ".join(sorted(fitting - {"py2", "py3"}))
    return [
        f"{outcome.result.capitalize()} {what}. Latest is {outcome.latest}.",
        f"To install it, with a Python that fits {pythons}:" if pythons else "To install it:",
        *outcome.install_each.values(),
    ]
