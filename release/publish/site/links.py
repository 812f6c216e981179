"""Parse the links on a package index's page, as pip does."""

from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import unquote, urlsplit


class Link(NamedTuple):
    """A link to a file or a project, with the attributes that installers read."""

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


class _LinkParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.links: list[Link] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in values:
            keys = (f"data-{name}" for name in ("requires-python", "core-metadata", "yanked"))
            self.links.append(Link(values["href"], *map(values.get, keys)))


def parse(page: bytes) -> list[Link]:
    parser = _LinkParser()
    parser.feed(page.decode(errors="replace"))
    return parser.links
