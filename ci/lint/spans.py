"""Reads the findings that span files, which pylint files under whichever it linted last."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from wheelyard.ci.lint.protocol import Finding, Source

_COPY = re.compile(r"==(.+):\[(\d+):(\d+)\]")


class Copy(NamedTuple):
    """One place of duplicated code."""

    module: str
    lines: range


def copies_in(finding: Finding) -> list[Copy]:
    lines = finding.message.split("\n")[1:] if finding.symbol == "duplicate-code" else []
    return [
        Copy(copy[1].removesuffix(".__init__"), range(int(copy[2]) + 1, int(copy[3]) + 1))
        for copy in takewhile(bool, map(_COPY.fullmatch, lines))
        if copy
    ]


def modules_in(finding: Finding) -> list[str]:
    """Empty for a finding about one file."""
    if finding.symbol == "cyclic-import":
        return finding.message.partition("(")[2].removesuffix(")").split(" -> ")
    return [copy.module for copy in copies_in(finding)]


def at_its_cause(finding: Finding, owners: Mapping[str, Source]) -> Finding:
    """Moved to the first of the files that it names."""
    owner = next((owners[module] for module in modules_in(finding) if module in owners), None)
    if not owner:
        return finding
    lines = (copy.lines.start for copy in copies_in(finding) if copy.module == owner.module)
    return replace(finding, path=owner.path, module=owner.module, line=next(lines, 1))
