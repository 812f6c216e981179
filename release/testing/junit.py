"""Merge the reports of the Bazel tests and the wheel tests into one JUnit file."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from wheelyard.core import console, files, secrets
from wheelyard.core.project import Project


@dataclass(frozen=True)
class Tally:
    """Counts of test cases."""

    passed: int = 0
    failed: int = 0
    not_run: int = 0
    flaky: int = 0
    """Test programs that passed only on a retry. Their cases also count as passed."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(operator.add, astuple(self), astuple(other)))

    def __str__(self) -> str:
        counts = {
            "passed": self.passed,
            "failed": self.failed,
            "not run": self.not_run,
            "flaky": self.flaky,
        }
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count)


class Report:
    """One suite for each test program."""

    def __init__(self) -> None:
        self._root = Element("testsuites")

    def part(self) -> "Report":
        """For another thread. Its suites take their place now, so that the order is fixed."""
        part = Report()
        self._root.append(part._root)  # pylint: disable=protected-access
        return part

    def add(self, name: str, report: Path | None, failure: str = "", attempts: int = 1) -> Tally:
        """Add a program's report. If the report is empty or hides a failure, add a case."""
        suite = SubElement(self._root, "testsuite", name=name)
        suite.extend(_cases_in(report))
        if len(suite) == 0 or (failure and not _tally(suite).failed):
            case = SubElement(suite, "testcase", name=name)
            if failure:
                SubElement(case, "failure").text = console.sanitize(failure)
        for case in suite:
            case.set("classname", f"{name} {case.get('classname', '')}".strip())
            if case.get("status") == "notrun" and case.find("skipped") is None:
                SubElement(case, "skipped")  # GoogleTest's way to mark a disabled case.
        tally = replace(_tally(suite), flaky=int(attempts > 1 and not failure))
        if tally.flaky:  # As Maven writes it. Bazel does not say which case failed.
            case = SubElement(suite, "testcase", name=name, classname=name)
            SubElement(case, "flakyFailure", message=f"it passed only on attempt {attempts}")
        suite.attrib.update(
            tests=str(len(suite)), failures=str(tally.failed), skipped=str(tally.not_run)
        )
        return tally

    def add_not_run(self, name: str, reason: str) -> Tally:
        suite = SubElement(self._root, "testsuite", name=name, tests="1", failures="0", skipped="1")
        SubElement(
            SubElement(suite, "testcase", name=name, classname=name), "skipped", message=reason
        )
        return Tally(not_run=1)

    def write(self, path: Path) -> None:
        self._root[:] = [
            suite for one in self._root for suite in (one if one.tag == "testsuites" else [one])
        ]
        for element in self._root.iter():  # A test may have printed its environment.
            element.text = element.text and secrets.redact(element.text)
            element.attrib.update({key: secrets.redact(text) for key, text in element.items()})
        ElementTree.indent(self._root)
        files.replace_file(path, ElementTree.tostring(self._root, "utf-8", xml_declaration=True))


@contextmanager
def collecting(project: Project) -> Iterator[Report]:
    """Leave the report in the project's artifacts, also after a failure."""
    report = Report()
    try:
        yield report
    finally:
        report.write(project.artifacts / "junit.xml")


def failed_cases(report: Path | None) -> list[str]:
    """Without the one case that Bazel makes up for a program that writes no report."""
    failed = (one for one in _cases_in(report) if {"failure", "error"} & {part.tag for part in one})
    return [f"{one.get('classname')} {one.get('name')}" for one in failed if one.get("classname")]


def _cases_in(report: Path | None) -> list[Element]:
    try:
        return list(ElementTree.parse(report).iter("testcase")) if report else []
    except (FileNotFoundError, ElementTree.ParseError):  # A crashed test leaves none, or half.
        return []


def _tally(suite: Element) -> Tally:
    outcomes = [{child.tag for child in case} for case in suite]
    failed = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
    not_run = sum("skipped" in tags and not tags & {"failure", "error"} for tags in outcomes)
    return Tally(len(outcomes) - failed - not_run, failed, not_run)
