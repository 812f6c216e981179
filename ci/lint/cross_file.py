"""Parse `duplicate-code` and `cyclic-import`, which pylint reports on the last linted file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from wheelyard.ci.lint.protocol import Finding, Source

_COPY = re.compile(r"==(.+):\[(\d+):(\d+)\]")


class Copy(NamedTuple):
    """One occurrence of duplicated code."""

    module: str
    lines: range


def duplicate_copies(finding: Finding) -> Iterator[Copy]:
    if finding.symbol == "duplicate-code":
        for line in finding.message.split("\n")[1:]:
            if not (copy := _COPY.fullmatch(line)):
                break  # The rest quotes the code.
            yield Copy(copy[1].removesuffix(".__init__"), range(int(copy[2]) + 1, int(copy[3]) + 1))


def named_modules(finding: Finding) -> list[str]:
    """List the modules that a cross-file finding names. Other findings have none."""
    if finding.symbol == "cyclic-import":
        return finding.message.partition("(")[2].removesuffix(")").split(" -> ")
    return [copy.module for copy in duplicate_copies(finding)]


def relocate(finding: Finding, sources_by_module: Mapping[str, Source]) -> Finding:
    """Move a cross-file finding to the first linted file that it names."""
    for module in named_modules(finding):
        if source := sources_by_module.get(module):
            starts = (one.lines.start for one in duplicate_copies(finding) if one.module == module)
            return replace(finding, path=source.path, module=module, line=next(starts, 1))
    return finding
