"""Read back what the pages serve, to recognise a catalog that is older than they are."""

from dataclasses import dataclass
from urllib.parse import unquote

from wheelyard.release.publish.catalog.model import Catalog
from wheelyard.release.publish.site import links, pages
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Storage


@dataclass(frozen=True)
class PageContents:
    """What the pages say. `versions` has the reason for each yank, and None for a live version."""

    revision: int
    versions: dict[str, str | None]
    hashes: dict[str, dict[str, str]]
    """For each version, the sha256 of each wheel and sdist by name."""

    def is_newer_than(self, catalog: Catalog) -> bool:
        """Read the catalog after the pages, because another run may change both."""
        if catalog.revision or self.revision:
            return self.revision > catalog.pages_revision
        # Before format 4 nothing tells which is newer, and it is safer to keep a yank.
        return any(self.versions.get(one.version) is not None for one in catalog.live)


def read(storage: Storage) -> PageContents:
    revision = pages.revision_of(storage.read(layout.PAGE)[0])
    contents = storage.parallel(lambda name: storage.read(name)[0], storage.entries(layout.SIMPLE))
    own = (content for content in contents if content.startswith(pages.SIGNATURE))
    shown = PageContents(revision, {}, {})
    for page in own:
        for link in links.parse(page):
            if link.sha256:
                version = unquote(link.href.split("/")[-2])
                shown.versions[version] = link.yanked
                shown.hashes.setdefault(version, {})[link.name] = link.sha256
    return shown
