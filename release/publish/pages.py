"""The HTML pages, for people and for pip. Every link leads into a version's own folder."""

from collections.abc import Iterable, Sequence
from html import escape
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from wheelyard.release.publish.catalog import Catalog, File, Release


def projects_in(releases: Iterable[Release]) -> list[str]:
    return sorted({_project_of(name) for release in releases for name in release.wheels})


def all_releases(catalog: Catalog) -> bytes:
    return _page("Releases", _sections(catalog.live, up=""))


def latest(release: Release) -> bytes:
    return _page("Latest release", _sections([release], up="../"))


def project_list(catalog: Catalog) -> bytes:
    names = map(escape, projects_in(catalog.live))
    return _page("Projects", [f'<a href="{name}/">{name}</a><br>' for name in names])


def project(catalog: Catalog, name: str) -> bytes:
    links = [
        _link(release, wheel, up="../../")
        for release in catalog.live
        for wheel in release.wheels.values()
        if _project_of(wheel.name) == name
    ]
    return _page(f"Links for {name}", links)


def _project_of(wheel: str) -> str:
    return parse_wheel_filename(wheel)[0]


def _sections(releases: Sequence[Release], up: str) -> list[str]:
    lines = []
    for release in releases:
        lines.append(f"<h2>{escape(release.version)}</h2>")
        lines += [_link(release, wheel, up) for wheel in release.wheels.values()]
    return lines


def _link(release: Release, wheel: File, up: str) -> str:
    metadata = next((file for file in release.files if file.name == f"{wheel.name}.metadata"), None)
    attributes = {
        "href": f"{up}{quote(f'{release.version}/{wheel.name}')}#sha256={wheel.sha256}",
        "data-requires-python": wheel.requires_python,
        "data-core-metadata": f"sha256={metadata.sha256}" if metadata else None,
    }
    written = " ".join(f'{key}="{escape(value)}"' for key, value in attributes.items() if value)
    return f"<a {written}>{escape(wheel.name)}</a><br>"


def _page(title: str, body: Sequence[str]) -> bytes:
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en">',
        '<head><meta charset="utf-8"><meta name="pypi:repository-version" content="1.0">',
        f"<title>{escape(title)}</title></head>",
        f"<body><h1>{escape(title)}</h1>",
        *body,
        "</body></html>\n",
    ]
    return "\n".join(lines).encode()
