"""The HTML pages, for people and for pip. Every link leads into a version's own folder."""

import shlex
from collections.abc import Iterator, Sequence
from html import escape
from importlib import resources
from urllib.parse import quote

from packaging.version import Version
from rich import filesize

from wheelyard.release.dist_files import identify
from wheelyard.release.publish import compatibility, layout
from wheelyard.release.publish.catalog import Catalog, File, Release, State, projects_in

SIGNATURE = (
    b'<!DOCTYPE html>\n<html lang="en">\n'
    b'<head><meta charset="utf-8"><meta name="pypi:repository-version" content="1.0">\n<title>'
)
"""How each release of wheelyard has begun a page, and so knows its own. Never change it."""

_HERE = "URL_OF_THIS_PAGE"
# A page cannot know where it is served from, but the browser does.
_SCRIPT = (
    "<script>for (const line of document.querySelectorAll('pre')) line.textContent = "
    f"line.textContent.replace('{_HERE}', () => `'${{location.href.split(/[?#]/)[0]"
    ".replaceAll(`'`, '%27')}'`)</script>"
)


def install_command(release: Release, projects: Sequence[str], pages: Sequence[str]) -> str:
    # With no index, pip cannot pick a stranger's package of the same name.
    index = [] if any(map(release.needs_index, projects)) else ["--no-index"]
    sources = [word for page in pages for word in ("--find-links", page)]
    pins = [f"{name}=={release.version}" for name in projects]
    return shlex.join(["pip", "install", *index, *sources, *pins])


def install_commands(release: Release, pages: Sequence[str]) -> dict[str, str]:
    """One for each project, because they may be alternatives, such as one for each CUDA."""
    return {name: install_command(release, [name], pages) for name in projects_in([release])}


def all_releases(catalog: Catalog) -> bytes:
    return _for_people(catalog, "Releases", catalog.served, up="")


def latest(catalog: Catalog) -> bytes:
    return _for_people(catalog, "Latest release", [catalog.latest] if catalog.latest else [], "../")


def project_list(catalog: Catalog) -> bytes:
    names = map(escape, projects_in(catalog.served))
    return _page("Projects", [f'<a href="{name}/">{name}</a><br>' for name in names])


def project(catalog: Catalog, name: str) -> bytes:
    links = [
        f"{link}<br>"
        for release in catalog.served
        for file, link in _links(release, "../../", with_old_spelling=True)
        if identify(file.name)[0] == name
    ]
    return _page(f"Links for {name}", links)


def _for_people(catalog: Catalog, title: str, releases: Sequence[Release], up: str) -> bytes:
    newest = catalog.latest
    body = [line for release in releases for line in _section(release, release == newest, up)]
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    return _page(
        f"{title} of {', '.join(projects_in(catalog.releases))}",
        [*_needs(releases), *(body or ["<p>There is none.</p>"]), _SCRIPT],
        f'<meta name="viewport" content="width=device-width"><style>\n{style}</style>',
    )


def _needs(releases: Sequence[Release]) -> Iterator[str]:
    if rows := compatibility.rows(releases):
        yield '<div class="needs"><table><caption>What each release needs</caption>'
        for tag, row in [("th", compatibility.HEADINGS), *(("td", row) for row in rows)]:
            yield "<tr>" + "".join(f"<{tag}>{escape(cell)}" for cell in row)
        yield "</table></div>"


def _section(release: Release, is_latest: bool, up: str) -> Iterator[str]:
    is_yanked = release.state == State.YANKED
    marks = ['<mark class="latest">latest</mark>'] * is_latest
    marks += ['<mark class="yanked">yanked</mark>'] * is_yanked
    marks += ["<mark>pre-release</mark>"] * Version(release.version).is_prerelease
    facts = [f"{release.published:%Y-%m-%d %H:%M} UTC"] if release.published else []
    if release.commit:
        commit, dash, state = release.commit.partition("-")
        facts.append(f"commit <code>{escape(commit[:12] + dash + state)}</code>")
    folder = up + quote(release.version)
    facts += [
        f'<a href="{folder}/{name}">{name}</a>' for name in (layout.MANIFEST, layout.CHECKSUMS)
    ]
    yield f"<section><h2>{' '.join([escape(release.version), *marks])}</h2>"
    yield f"<p>{' · '.join(facts)}</p>"
    if is_yanked:  # It gets no links, because uv would choose it from a `--find-links` page.
        yield f"<p>{escape(release.yank_reason)}</p>"
        index = f'<a href="{up}{layout.SIMPLE}{layout.PAGE}">package index</a>'
        yield f"<p>The {index} still serves it to those who pin it.</p></section>"
        return
    yield from (
        f"<pre>{escape(line)}</pre>" for line in install_commands(release, [_HERE]).values()
    )
    yield "<table>"
    for file, link in _links(release, up, with_old_spelling=False):
        yield f"<tr><td>{link}<td>{filesize.decimal(file.size)}"
    yield "</table></section>"


def _links(release: Release, up: str, *, with_old_spelling: bool) -> Iterator[tuple[File, str]]:
    hashes = {file.name: f"sha256={file.sha256}" for file in release.files}
    for file in release.distributions.values():
        metadata = hashes.get(f"{file.name}.metadata")
        attributes = {
            "href": f"{up}{quote(release.path(file))}#{hashes[file.name]}",
            "data-requires-python": file.requires_python,
            "data-core-metadata": metadata,
            "data-dist-info-metadata": metadata if with_old_spelling else None,
            "data-yanked": release.yank_reason if release.state == State.YANKED else None,
        }
        written = (
            f'{key}="{escape(text)}"' for key, text in attributes.items() if text is not None
        )
        yield file, f"<a {' '.join(written)}>{escape(file.name)}</a>"


def _page(title: str, body: Sequence[str], head: str = "") -> bytes:
    lines = [
        f"{escape(title)}</title>{head}</head>",
        f"<body><h1>{escape(title)}</h1>",
        *body,
        "</body></html>\n",
    ]
    return SIGNATURE + "\n".join(lines).encode()
