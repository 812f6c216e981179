"""The markers of rollback issues, and those that tie them to the issue of a failing run."""

from wheelyard.ci.github import markers
from wheelyard.ci.github.issues import IsAbout
from wheelyard.ci.github.models import Issue
from wheelyard.ci.rollback.references import Kind


class EventMarker(markers.Marker, frozen=True, kw_only=True, tag="rollback"):
    """Marks an issue, and each comment about a later rollback or reland."""

    pr: int
    kind: Kind
    commits: tuple[str, ...]


class LinkMarker(markers.Marker, frozen=True, kw_only=True, tag="rollback-link"):
    """Marks the comment on the pull request. It is written last, so filing is then complete."""

    issue: int


class CulpritMarker(markers.Marker, frozen=True, kw_only=True, tag="failure-link"):
    """Marks the comment on a pull request that has broken a scheduled run."""

    issue: int


def about(number: int) -> IsAbout:
    def is_about(issue: Issue) -> bool:
        event = markers.read_marker(issue, EventMarker)
        return event is not None and event.pr == number

    return is_about
