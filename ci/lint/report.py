"""What a run found, and whether that fails it by pylint's own rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.ci.lint import spans
from wheelyard.ci.lint.analysis import Analysis
from wheelyard.ci.lint.protocol import Finding, Gate
from wheelyard.ci.lint.setting import Setting
from wheelyard.core.errors import ConfigError, LintError

_CATEGORIES = ("fatal", "error", "warning", "refactor", "convention", "info")


@dataclass(frozen=True)
class Report:
    """`analysis` is None where there was nothing to lint."""

    setting: Setting
    scope: str
    """Which files were chosen, in words."""
    analysis: Analysis | None = None
    excused: int = 0
    """How many findings are left out because the base had them."""

    @property
    def findings(self) -> list[Finding]:
        """As pylint has them."""
        return [*self.analysis.plan.findings, *self.analysis.findings] if self.analysis else []

    def placed(self) -> list[tuple[Path, Finding]]:
        """Each where a reader should look."""
        owners = self.analysis.plan.owners if self.analysis else {}
        moved = (spans.at_its_cause(finding, owners) for finding in self.findings)
        return [(self.setting.folder / finding.path, finding) for finding in moved]

    def summary(self) -> str:
        if not self.analysis or not self.analysis.plan.sources:
            return f"Nothing to lint among the files {self.scope}."
        files = _counted(len(self.analysis.plan.sources), "file")
        notes = [f"{self.analysis.reused} from the cache"] if self.analysis.reused else []
        notes += [f"{_counted(self.excused, 'older finding')} left out"] if self.excused else []
        notes += [f"score {score:.2f}"] if (score := self._score()) is not None else []
        details = f" ({', '.join(notes)})" if notes else ""
        return f"{_counted(len(self.findings), 'finding')} in {files} {self.scope}{details}."

    def failure(self) -> str | None:
        if not self.analysis:
            return None
        if self.analysis.crashed_on:
            return f"pylint crashed on {', '.join(self.analysis.crashed_on)}"
        return _failure(self.analysis.plan.gate, self.findings, self._score())

    def require_pass(self) -> None:
        if failure := self.failure():
            raise LintError(failure)

    def _score(self) -> float | None:
        if not self.analysis or not self.analysis.statements:
            return None
        found = Counter(finding.category for finding in self.analysis.findings)
        counts = {name: found[name] for name in _CATEGORIES} | {
            "statement": self.analysis.statements
        }
        try:
            # As pylint does. The config can run code anyway, through its init hook.
            return float(eval(self.analysis.plan.gate.evaluation, {}, counts))  # pylint: disable=eval-used
        except Exception as error:
            raise ConfigError("pylint's `evaluation`", str(error)) from error


def _failure(gate: Gate, findings: Sequence[Finding], score: float | None) -> str | None:
    if gate.exit_zero:
        return None
    if forbidden := sorted(gate.fail_on.intersection(finding.symbol for finding in findings)):
        return f"fail-on forbids {', '.join(forbidden)}"
    if score is None:
        found = any(finding.category != "info" for finding in findings)
        return "there are findings, and no statement to score them against" if found else None
    return (
        f"the score is below fail-under, {gate.fail_under:g}" if score < gate.fail_under else None
    )


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
