"""The text of the rollback issue and its comments."""

from collections.abc import Sequence

from wheelyard.ci.github import markdown
from wheelyard.ci.github.models import Pull
from wheelyard.ci.rollback.history import Commit
from wheelyard.ci.rollback.references import Kind

_MAX_QUOTED_COMMITS = 5
_MAX_MESSAGE_LENGTH = 5000


def issue_title(pull: Pull) -> str:
    return f"PR #{pull.number} was rolled back: {markdown.line(pull.title, 200)}"


def issue_body(pull: Pull, commits: Sequence[Commit], unassigned: Sequence[str]) -> str:
    parts = [f"#{pull.number} ({markdown.code(pull.title)}) was rolled back.", _quote(commits)]
    if unassigned:
        mentions = ", ".join(f"@{login}" for login in unassigned)
        parts.append(f"Also for {mentions}, who could not be assigned.")
    parts.append("A reland closes this issue. If the change is not coming back, close it by hand.")
    return "\n\n".join(parts)


def update_comment(number: int, kind: Kind, commits: Sequence[Commit]) -> str:
    what = "rolled back again" if kind == Kind.ROLLBACK else "relanded"
    return f"#{number} was {what}.\n\n{_quote(commits)}"


def link_comment(issue_number: int) -> str:
    return f"This pull request was rolled back. #{issue_number} tracks what comes next."


def _quote(commits: Sequence[Commit]) -> str:
    parts = [
        f"{commit.sha}, by {markdown.code(commit.author)}, says:\n\n"
        + markdown.block(commit.message, _MAX_MESSAGE_LENGTH)
        for commit in commits[:_MAX_QUOTED_COMMITS]
    ]
    if len(commits) > _MAX_QUOTED_COMMITS:
        parts.append(f"{len(commits) - _MAX_QUOTED_COMMITS} more commits follow.")
    return "\n\n".join(parts)
