"""The commit that a file was built from, and what went into it besides."""

from collections.abc import Iterable
from dataclasses import dataclass

from wheelyard.core import console
from wheelyard.core.errors import PublishError

DIRTY = "-dirty"
NO_COMMIT = "the project is in no git commit. Commit it"
_MAX_KEPT, _MAX_SHOWN = 1000, 20


@dataclass(frozen=True)
class Origin:
    """As in a build record: `commit` ends in "-dirty" if `dirty` has a line."""

    commit: str | None
    dirty: tuple[str, ...] = ()
    """Each input that the commit does not have, with its fix."""

    @classmethod
    def of(cls, commit: str | None, dirty: Iterable[str]) -> "Origin":
        lines = tuple(dict.fromkeys(map(console.printable, dirty)))[:_MAX_KEPT]
        return cls(commit and bare(commit) + (DIRTY if lines else ""), lines)

    def describe(self) -> str:
        lines = [f"  {line}." for line in self.dirty[:_MAX_SHOWN]]
        if more := len(self.dirty) - len(lines):
            lines.append(f"  and {more} more")
        return "\n".join(lines)

    def require_clean(self) -> None:
        if self.dirty:
            raise PublishError(
                f"only a build of a commit may go to a bucket or an index:\n{self.describe()}",
                "Nothing was sent. To try the release out, publish it to a folder. "
                "To send it as it is, add --allow-dirty.",
            )


def bare(commit: str | None) -> str:
    return (commit or "").removesuffix(DIRTY)
