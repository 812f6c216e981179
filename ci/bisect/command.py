"""The task that a bisection runs, and its narrower form that repeats only what failed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wheelyard.bazel import flags as bazel_flags
from wheelyard.core.errors import UsageError
from wheelyard.core.symptoms import Failure

_TASKS = ("test", "build", "check")
_WITH_VALUE = ("--only", "--sanitize", "--format", "--out", "--as-version")


@dataclass(frozen=True)
class Command:
    """Each of `flags` has its value after an equals sign."""

    task: str
    flags: Sequence[str]
    bazel: Sequence[str]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Command":
        if not words or words[0] not in _TASKS:
            advice = "Write it like `wheelyard bisect --good v1.0 -- test`."
            raise UsageError(f"the task after -- must be one of {', '.join(_TASKS)}", advice)
        rest, flags = iter(words[1:]), []
        for word in rest:
            if word == "--":
                break
            flags.append(f"{word}={next(rest, '')}" if word in _WITH_VALUE else word)
        # A trial must not replace the wheels of the user's own folder.
        return cls(words[0], [one for one in flags if not one.startswith("--out=")], list(rest))

    @property
    def words(self) -> list[str]:
        """A cached pass would hide a failure whose cause is outside the commit."""
        return [self.task, *self.flags, "--", "--nocache_test_results", *self.bazel]

    def narrowed(self, failure: Failure) -> "Command":
        flags, symptom = self.flags, failure.symptoms[0]
        if failure.build:
            flags = [one for one in flags if not one.startswith("--only=")]
            flags.append(f"--only={failure.build}")
        if not symptom.is_of_bazel_test:
            return replace(self, flags=flags)
        kept = [one for one in flags if one.startswith(("--only", "--sanitize", "--coverage"))]
        return Command("test", kept, [*bazel_flags.split_targets(self.bazel)[0], symptom.subject])

    def repeated(self, times: int) -> "Command":
        return replace(self, bazel=[f"--runs_per_test={times}", *self.bazel])
