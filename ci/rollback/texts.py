"""What the issue and the comments say."""

from collections.abc import Sequence

from wheelyard.ci.github import markdown
from wheelyard.ci.github.models import Pull
from wheelyard.ci.rollback.history import Commit
from wheelyard.ci.rollback.references import Kind

_QUOTED_COMMITS = 5
_MESSAGE_LENGTH = 5000


def title(pull: Pull) -> str:
    return f"PR #{pull.number} was rolled back: {markdown.line(pull.title, 200)}"


def issue(pull: Pull, commits: Sequence[Commit], unassigned: Sequence[str]) -> str:
    parts = [f"#{pull.number} ({markdown.code(pull.title)}) was rolled back.", _quoted(commits)]
    if unassigned:
        mentions = ", ".join(f"@{login}" for login in unassigned)
        parts.append(f"Also for {mentions}, who could not be assigned.")
    parts.append("A reland closes this issue. If the change is not coming back, close it by hand.")
    return "\n\n".join(parts)


def update(number: int, kind: Kind, commits: Sequence[Commit]) -> str:
    what = "rolled back again" if kind == Kind.ROLLBACK else "relanded"
    return f"#{number} was {what}.\n\n{_quoted(commits)}"


def link(issue_number: int) -> str:
    return f"This pull request was rolled back. #{issue_number} tracks what comes next."


def _quoted(commits: Sequence[Commit]) -> str:
    parts = [
        f"{commit.sha}, by {markdown.code(commit.author)}, says:\n\n"
        + markdown.block(commit.message, _MESSAGE_LENGTH)
        for commit in commits[:_QUOTED_COMMITS]
    ]
    if len(commits) > _QUOTED_COMMITS:
        parts.append(f"{len(commits) - _QUOTED_COMMITS} more commits follow.")
    return "\n\n".join(parts)
