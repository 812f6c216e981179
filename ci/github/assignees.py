"""Choose whom an issue about a pull request is for."""

import itertools
from collections.abc import Sequence

from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Pull, Review

MAX_ASSIGNEES = 10
_UNDECIDED_REVIEWS = ("COMMENTED", "PENDING")


def choose(client: Client, pull: Pull, room: int = MAX_ASSIGNEES) -> tuple[list[str], list[str]]:
    """Split the author and approvers into those to assign and those to mention only."""

    def is_assignable(login: str) -> bool:
        return client.exists(f"assignees/{login}", Permission.ISSUES)

    reviews = client.items(f"pulls/{pull.number}/reviews", Review, Permission.PULL_REQUESTS)
    verdicts = {one.user: one.state for one in reviews if one.state not in _UNDECIDED_REVIEWS}
    users = [pull.user, *(user for user in verdicts if verdicts[user] == "APPROVED")]
    logins = list(dict.fromkeys(user.login for user in users if user and user.is_person))
    assignees = list(itertools.islice(filter(is_assignable, logins), room))
    return assignees, [login for login in logins if login not in assignees]


def mention(unassigned: Sequence[str]) -> list[str]:
    """A paragraph, or none."""
    mentions = ", ".join(f"@{login}" for login in unassigned)
    return [f"Also for {mentions}, who could not be assigned."] if unassigned else []
