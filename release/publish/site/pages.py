"""The HTML pages, for people and for pip. Files are linked in their version's folder."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from html import escape
from importlib import resources
from typing import NamedTuple
from urllib.parse import quote, unquote

from packaging.version import Version

from wheelyard.core import console
from wheelyard.release.compare.changes import Summary
from wheelyard.release.dist.files import identify
from wheelyard.release.publish.catalog.model import Catalog, File, Release, State, projects_in
from wheelyard.release.publish.site import links, support_table, variant_picker
from wheelyard.release.publish.storage import layout
from wheelyard.release.publish.storage.interface import Storage

SIGNATURE = (
    b'<!DOCTYPE html>\n<html lang="en">\n'
    b'<head><meta charset="utf-8"><meta name="pypi:repository-version" content="1.0">\n<title>'
)
"""The start of every page, by which wheelyard recognises its own. Never change it."""

_REVISION = re.compile(rb'<meta name="wheelyard:revision" content="(\d{1,18})">')
_VARIANTS = re.compile(rb'<meta name="wheelyard:variants" content="([a-z0-9. ]+)">')
_VARIANT_INDEX = re.compile(r"([a-z0-9.]+)/simple/.*")
_URL_PLACEHOLDER = "URL_OF_THIS_PAGE"


def install_command(release: Release, projects: Sequence[str], pages: Sequence[str]) -> str:
    # With no index, pip cannot pick someone else's package of the same name.
    index = [] if any(map(release.needs_index, projects)) else ["--no-index"]
    sources = [word for page in pages for word in ("--find-links", page)]
    sources += [word for url in _indexes(release) for word in ("--extra-index-url", url)]
    pins = [f"{name}=={release.version}" for name in projects]
    return shlex.join(["pip", "install", *index, *sources, *pins])


def _indexes(release: Release) -> list[str]:
    return sorted({url for file in release.unlabelled.values() for url in file.indexes})


def unlabelled_projects(release: Release) -> list[str]:
    """A release of variants may have only an sdist that is no variant's."""
    names = (one for one in release.unlabelled if one.endswith(".whl") or not release.variants)
    return sorted({identify(name)[0] for name in names})


def install_commands(release: Release, pages: Sequence[str]) -> dict[str, str]:
    """Return a command for each project, as they may be alternatives, such as CUDA 12 and 13."""
    return {name: install_command(release, [name], pages) for name in unlabelled_projects(release)}


def render_all(catalog: Catalog, *, is_bucket: bool) -> dict[str, bytes]:
    """Render every page of a destination, keyed by its path."""
    latest = [catalog.latest] if catalog.latest else []
    variants = _Variants.of(catalog)
    releases_page = partial(_releases_page, catalog, variants)
    pages = {
        layout.PAGE: releases_page("Releases", catalog.published, root=""),
        layout.LATEST + layout.PAGE: releases_page("Latest release", latest, root="../"),
    }
    for label in ("", *variants.labels):
        for folder, page in _index(catalog, variants, label).items():
            pages[layout.simple(label) + folder + layout.PAGE] = page
            if is_bucket:  # A bucket serves no index.html for `folder/`, only an object so named.
                pages[layout.simple(label) + folder] = page
    return pages


def _index(catalog: Catalog, variants: "_Variants", label: str) -> dict[str, bytes]:
    """A project's page is never deleted, so that a write to it always has a generation to match."""
    lines: dict[str, list[str]] = {name: [] for name in projects_in(catalog.releases)}
    root = "../../../" if label else "../../"
    for release in catalog.published:
        files = variants.served(release, label)
        for file, link in _links(release, files, root, legacy_metadata=True):
            lines[identify(file.name)[0]].append(f"{link}<br>")
    index = {f"{name}/": _page(f"Links for {name}", found) for name, found in lines.items()}
    names = (escape(name) for name, found in lines.items() if found)
    return index | {"": _page("Projects", [f'<a href="{name}/">{name}</a><br>' for name in names])}


class _Variants(NamedTuple):
    """A catalog's labels, and the first version that has any. Finding them reads every release."""

    labels: Sequence[str]
    since: Version | None

    @classmethod
    def of(cls, catalog: Catalog) -> "_Variants":
        versions = (Version(one.version) for one in catalog.releases if one.variants)
        return cls(catalog.variants, min(versions, default=None))

    def served(self, release: Release, label: str) -> Iterable[File]:
        """Once there are variants, a later release that is all of one of them is served as that."""
        version = Version(release.version)
        if self.since and version.local in self.labels and version > self.since:
            return release.wheels if label == version.local else ()
        return (release.of_variant(label) if label else release.unlabelled).values()


def _releases_page(
    catalog: Catalog, variants: _Variants, title: str, releases: Sequence[Release], root: str
) -> bytes:
    latest = catalog.latest
    body = [
        line for one in releases for line in _release_section(variants, one, one == latest, root)
    ]
    style, script = (
        resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
        for name in ("page.css", "page.js")
    )
    labels = " ".join(variants.labels)
    return _page(
        f"{title} of {', '.join(projects_in(catalog.releases)) or 'symbols'}",
        [
            *_compatibility_table(releases),
            *(body or ["<p>There is none.</p>"]),
            f"<script>\n{script}</script>",
        ],
        f'<meta name="wheelyard:revision" content="{catalog.pages_revision}">'
        + (f'<meta name="wheelyard:variants" content="{escape(labels)}">' if labels else "")
        + f'<meta name="viewport" content="width=device-width"><style>\n{style}</style>',
    )


def _compatibility_table(releases: Sequence[Release]) -> Iterator[str]:
    if rows := support_table.rows(releases):
        yield '<div class="needs"><table><caption>What each release needs</caption>'
        for tag, row in [("th", support_table.HEADINGS), *(("td", row) for row in rows)]:
            yield "<tr>" + "".join(f"<{tag}>{escape(cell)}" for cell in row)
        yield "</table></div>"


def _release_section(
    variants: _Variants, release: Release, is_latest: bool, root: str
) -> Iterator[str]:
    is_yanked = release.state == State.YANKED
    heading = escape(release.version)
    if is_latest:
        heading += ' <mark class="latest">latest</mark>'
    if is_yanked:
        heading += ' <mark class="yanked">yanked</mark>'
    if Version(release.version).is_prerelease:
        heading += " <mark>pre-release</mark>"
    details = [f"{release.published:%Y-%m-%d %H:%M} UTC"] if release.published else []
    if release.commit:
        commit, dash, state = release.commit.partition("-")
        details.append(f"commit <code>{escape(commit[:12] + dash + state)}</code>")
    folder = root + quote(release.version)
    lists = [layout.MANIFEST, layout.CHECKSUMS, *([layout.SYMBOLS] if release.symbols else [])]
    details += [f'<a href="{folder}/{name}">{name}</a>' for name in lists]
    yield f"<section><h2>{heading}</h2>"
    yield f"<p>{' · '.join(details)}</p>"
    if is_yanked:  # It gets no links, because uv would choose it from a `--find-links` page.
        yield f"<p>{escape(release.yank_reason)}</p>"
        index = f'<a href="{root}{layout.SIMPLE}{layout.PAGE}">package index</a>'
        yield f"<p>The {index} still serves it to those who pin it.</p></section>"
        return
    linked = list(variants.served(release, ""))
    if release.variants:
        yield from variant_picker.render(release, root)
    elif linked:
        for command in install_commands(release, [_URL_PLACEHOLDER]).values():
            yield f"<pre>{escape(command)}</pre>"
    if release.api:
        yield from _api_changes(release.api, f"{folder}/{layout.MANIFEST}")
    yield "<table>"
    for file, link in _links(release, linked, root, legacy_metadata=False):
        yield f"<tr><td>{link}<td>{console.size(file.size)}"
    # With this page as --find-links, an installer would take the highest label.
    for file in (one for one in release.wheels if one not in linked):
        project, version = identify(file.name)
        index = f"{root}{layout.simple(version.local or '')}{project}/{layout.PAGE}"
        link = f'{escape(file.name)} (in <a href="{escape(index)}">its index</a>)'
        yield f"<tr><td>{link}<td>{console.size(file.size)}"
    yield "</table></section>"


def _api_changes(api: Summary, manifest: str) -> Iterator[str]:
    yield f"<details><summary>API: {escape(api.detail)}</summary><ul>"
    yield from (f"<li><code>{escape(line)}</code>" for line in api.lines)
    if api.more:
        yield f'<li>{api.more} more in <a href="{manifest}">{layout.MANIFEST}</a>'
    yield "</ul></details>"


def _links(
    release: Release, files: Iterable[File], root: str, *, legacy_metadata: bool
) -> Iterator[tuple[File, str]]:
    hashes = {file.name: f"sha256={file.sha256}" for file in release.files}
    when = release.published
    uploaded = f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if when else None
    for file in files:
        metadata = hashes.get(f"{file.name}.metadata")
        attributes = {
            "href": f"{root}{quote(release.path(file))}#{hashes[file.name]}",
            "data-requires-python": file.requires_python,
            "data-core-metadata": metadata,
            "data-dist-info-metadata": metadata if legacy_metadata else None,
            "data-upload-time": uploaded,
            "data-yanked": release.yank_reason if release.state == State.YANKED else None,
        }
        pairs = (f'{key}="{escape(text)}"' for key, text in attributes.items() if text is not None)
        yield file, f"<a {' '.join(pairs)}>{escape(file.name)}</a>"


def _page(title: str, body: Sequence[str], head: str = "") -> bytes:
    lines = [
        f"{escape(title)}</title>{head}</head>",
        f"<body><h1>{escape(title)}</h1>",
        *body,
        "</body></html>\n",
    ]
    return SIGNATURE + "\n".join(lines).encode()


@dataclass(frozen=True)
class PageContents:
    """What the pages say. `versions` has the reason for each yank, and None for a live version."""

    revision: int
    """The `pages_revision` that index.html shows. Before catalog format 4 it is 0."""
    versions: dict[str, str | None]
    hashes: dict[str, dict[str, str]]
    """For each version, the sha256 of each wheel and sdist by name."""

    def is_newer_than(self, catalog: Catalog) -> bool:
        """Read the catalog after the pages, because another run may change both."""
        if catalog.revision or self.revision:
            return self.revision > catalog.pages_revision
        # Before format 4 nothing tells which is newer, and it is safer to keep a yank.
        return any(self.versions.get(one.version) is not None for one in catalog.live)


def read(storage: Storage, stored: Iterable[str] = ()) -> PageContents:
    """Read back what the pages serve, to recognise a catalog that is older than they are.

    The names in `stored` show the variants' indexes if index.html is lost.
    """
    front = storage.read(layout.PAGE)[0]
    stated = _REVISION.search(front)
    labels = {"", *(found[1] for found in map(_VARIANT_INDEX.fullmatch, stored) if found)}
    labels.update(b" ".join(_VARIANTS.findall(front)).decode().split())
    names = [name for label in sorted(labels) for name in storage.entries(layout.simple(label))]
    contents = storage.parallel(lambda name: storage.read(name)[0], names)
    shown = PageContents(int(stated[1]) if stated else 0, {}, {})
    for name, page in zip(names, contents, strict=True):
        # A destination in a subfolder, as for nightlies, links to files of its own.
        root = "../" * name.count("/")
        for link in links.parse(page) if page.startswith(SIGNATURE) else ():
            if link.sha256 and link.href.startswith(root):
                version = unquote(link.href.split("/")[-2])
                shown.versions[version] = link.yanked
                shown.hashes.setdefault(version, {})[link.name] = link.sha256
    return shown
