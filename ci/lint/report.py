"""Summarise a run, and decide by pylint's own rules whether it fails."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from wheelyard.ci.lint import cross_file
from wheelyard.ci.lint.analysis import Analysis
from wheelyard.ci.lint.invocation import Invocation
from wheelyard.ci.lint.protocol import Finding
from wheelyard.core.errors import ConfigError, LintError

_CATEGORIES = ("fatal", "error", "warning", "refactor", "convention", "info")


@dataclass(frozen=True)
class Report:
    """What a run found. `analysis` is None if there was nothing to lint."""

    invocation: Invocation
    scope: str
    """Describes the selected files, as in "changed since main"."""
    analysis: Analysis | None = None
    old_count: int = 0
    """How many findings are left out because the base had them."""

    @property
    def findings(self) -> list[Finding]:
        return [*self.analysis.plan.findings, *self.analysis.findings] if self.analysis else []

    def located_findings(self) -> list[tuple[Path, Finding]]:
        """Pair each finding with the absolute path that a reader should open."""
        sources = self.analysis.plan.sources_by_module if self.analysis else {}
        moved = (cross_file.relocate(finding, sources) for finding in self.findings)
        return [(self.invocation.folder / finding.path, finding) for finding in moved]

    def summary(self) -> str:
        if not self.analysis or not self.analysis.plan.sources:
            return f"Nothing to lint among the files {self.scope}."
        notes = []
        if self.analysis.cache_hits:
            notes.append(f"{self.analysis.cache_hits} from the cache")
        if self.old_count:
            notes.append(f"{_count(self.old_count, 'older finding')} left out")
        if (score := self._score()) is not None:
            notes.append(f"score {score:.2f}")
        details = f" ({', '.join(notes)})" if notes else ""
        files = _count(len(self.analysis.plan.sources), "file")
        return f"{_count(len(self.findings), 'finding')} in {files} {self.scope}{details}."

    def failure(self) -> str | None:
        """Say why the run fails, or return None if it passes."""
        if not self.analysis:
            return None
        if self.analysis.crashed_on:
            return f"pylint crashed on {', '.join(self.analysis.crashed_on)}"
        rules, score = self.analysis.plan.exit_rules, self._score()
        if rules.exit_zero:
            return None
        if forbidden := sorted(rules.fail_on & {finding.symbol for finding in self.findings}):
            return f"fail-on forbids {', '.join(forbidden)}"
        if score is None and any(finding.category != "info" for finding in self.findings):
            return "there are findings, and no statement to score them against"
        if score is not None and score < rules.fail_under:
            return f"the score is below fail-under, {rules.fail_under:g}"
        return None

    def require_pass(self) -> None:
        if failure := self.failure():
            raise LintError(failure)

    def _score(self) -> float | None:
        if not self.analysis or not self.analysis.statements:
            return None
        found = Counter(finding.category for finding in self.analysis.findings)
        counts = {name: found[name] for name in _CATEGORIES}
        counts["statement"] = self.analysis.statements
        try:
            # pylint uses eval too, and the config can already run code through its init hook.
            return float(eval(self.analysis.plan.exit_rules.evaluation, {}, counts))  # pylint: disable=eval-used
        except Exception as error:
            raise ConfigError("pylint's `evaluation`", str(error)) from error


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
