"""Hidden markers that identify wheelyard's issues and comments, so that none is posted twice."""

import re
from typing import TypeVar

import msgspec

from wheelyard.ci.github.client import Client, Permission
from wheelyard.ci.github.models import Post, User

_Marker = TypeVar("_Marker", bound="Marker")
_MARKER_LINE = re.compile(r"<!-- wheelyard (\{[ -~]*\}) -->")


class Marker(msgspec.Struct, frozen=True, kw_only=True, tag_field="marker"):
    """The JSON in a post's first line. Each subclass's tag and fields are a stored format."""

    format: int = 1


def with_marker(marker: Marker, text: str) -> str:
    return f"<!-- wheelyard {msgspec.json.encode(marker).decode()} -->\n{text}"


def has_marker(body: str | None) -> bool:
    return _MARKER_LINE.match(body or "") is not None


def read_marker(post: Post, marker_type: type[_Marker]) -> _Marker | None:
    """Parse a post's marker. Only the first line counts, so quoted text cannot forge one."""
    line = _MARKER_LINE.match(post.body or "")
    try:
        return msgspec.json.decode(line[1], type=marker_type) if line else None
    except msgspec.DecodeError:
        return None


class Comments:
    """The comments on an issue or pull request by maintainers, apps and the user `trusted`."""

    def __init__(
        self, client: Client, number: int, permission: Permission, trusted: User | None = None
    ) -> None:
        self._client = client
        self._path = f"issues/{number}/comments"
        self._permission = permission
        self._trusted = [trusted] if trusted else []

    def markers(self, marker_type: type[_Marker]) -> list[_Marker]:
        return [marker for post in self._posts() if (marker := read_marker(post, marker_type))]

    def add(self, marker: Marker, text: str) -> None:
        """Post a comment. If a concurrent run posted it too, keep only the older one."""

        def copies() -> list[Post]:
            return [post for post in self._posts() if read_marker(post, type(marker)) == marker]

        self._client.create(self._path, self._permission, copies, body=with_marker(marker, text))
        for copy in sorted(copies(), key=lambda post: post.id)[1:]:
            self._client.update("DELETE", f"issues/comments/{copy.id}", self._permission)

    def add_once(self, marker: Marker, text: str) -> None:
        if marker not in self.markers(type(marker)):
            self.add(marker, text)

    def _posts(self) -> list[Post]:
        posts = self._client.items(self._path, Post, self._permission)
        return [post for post in posts if post.is_trusted or post.user in self._trusted]
