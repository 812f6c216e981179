"""Read what the failed jobs left. They ran the project's code, so all of it is untrusted text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from wheelyard.ci.bisect.result import Outcome, Result
from wheelyard.ci.github import markdown
from wheelyard.core import console, secrets
from wheelyard.core.symptoms import Failure

_Report = TypeVar("_Report", Failure, Result)
_MAX_BYTES, _MAX_ERROR, _MAX_COMMITS = 2**22, 6000, 20
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Reports:
    """The first error, and the bisection that says the most."""

    error: str = ""
    bisection: Result | None = None

    @classmethod
    def read(cls, folder: Path | None) -> "Reports":
        if folder is None:
            return cls()
        found = (one for one in _decoded(folder, "bisect.json", Result) if _has_only_hashes(one))
        best = min(found, key=lambda one: list(Outcome).index(one.outcome), default=None)
        errors = [best.error] if best and best.error else []
        errors += (one.error for one in _decoded(folder, "error.json", Failure))
        return cls(console.sanitize(secrets.redact("".join(errors[:1]))), best)

    @property
    def culprit(self) -> str | None:
        return self.bisection.culprit if self.bisection else None

    @property
    def quoted_error(self) -> str:
        return markdown.block(self.error, _MAX_ERROR) if self.error else "The log has the error."

    def findings(self) -> Iterator[str]:
        if (result := self.bisection) is None:
            return
        yield result.summary
        if result.outcome == Outcome.RANGE:
            yield "\n".join(f"- {sha}" for sha in result.candidates[:_MAX_COMMITS])
        if result.dependencies:
            listed = ", ".join(map(markdown.code, result.dependencies[:_MAX_COMMITS]))
            yield f"These dependencies have changed: {listed}."


def _decoded(folder: Path, name: str, kind: type[_Report]) -> Iterator[_Report]:
    for path in sorted(folder.rglob(name)):
        # A job that was stopped leaves an empty file.
        if not path.is_symlink() and 0 < path.stat().st_size < _MAX_BYTES:
            try:
                yield msgspec.json.decode(path.read_bytes(), type=kind)
            except msgspec.DecodeError as error:
                console.warn(f"{path} cannot be read: {error}")


def _has_only_hashes(result: Result) -> bool:
    named = [result.good, result.bad, *result.candidates, result.culprit or result.bad]
    return all(map(_HASH.fullmatch, named))
