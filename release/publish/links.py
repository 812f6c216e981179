"""Reads a package index's page as pip does."""

from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote, urlsplit


class Link(NamedTuple):
    """What a page says of one file, or of one project."""

    href: str
    requires_python: str | None
    metadata: str | None
    yanked: str | None

    @property
    def name(self) -> str:
        return unquote(urlsplit(self.href).path.rpartition("/")[2])

    @property
    def sha256(self) -> str | None:
        algorithm, _, digest = urlsplit(self.href).fragment.partition("=")
        return digest if algorithm == "sha256" else None


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[Link] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in given:
            facts = (f"data-{name}" for name in ("requires-python", "core-metadata", "yanked"))
            self.links.append(Link(given["href"], *map(given.get, facts)))


def links_in(page: bytes) -> list[Link]:
    parser = _Anchors()
    parser.feed(page.decode(errors="replace"))
    return parser.links
