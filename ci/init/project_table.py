"""Turn the metadata of a project's own wheel into the keys of a [project] table."""

import configparser
import re
from email.utils import getaddresses
from typing import Any

from packaging.requirements import Requirement

from wheelyard.ci.init.own_build import OwnBuild
from wheelyard.ci.init.sources import Sources

_SAME = {"summary": "description", "requires_python": "requires-python"}
_SCRIPTS = {"console_scripts": "scripts", "gui_scripts": "gui-scripts"}
_EXTRA = re.compile(r"""(?: and )?\bextra == "([^"]*)"(?: and )?""")


def of(own: OwnBuild, sources: Sources) -> dict[str, Any]:
    """Every key but the version."""
    fields: dict[str, Any] = {key: one for key, one in own.metadata.items() if one != "UNKNOWN"}
    table = {"name": fields["name"], **{key: fields.get(name) for name, key in _SAME.items()}}
    table["readme"] = _readme(fields, sources)
    table["license"] = fields.get("license_expression") or _license(
        fields.get("license", ""), own, sources
    )
    table["license-files"] = [sources.config_path(path) for path in own.licenses]
    for role in ("author", "maintainer"):
        table[f"{role}s"] = _people(fields.get(role), fields.get(f"{role}_email", ""))
    table |= {"keywords": fields.get("keywords"), "classifiers": fields.get("classifiers")}
    urls = {"Homepage": fields.get("home_page"), "Download": fields.get("download_url")}
    table["urls"] = {name: url for name, url in urls.items() if url} | fields.get(
        "project_urls", {}
    )
    table["dependencies"], table["optional-dependencies"] = _requirements(fields)
    return {key: value for key, value in (table | _entry_points(own)).items() if value}


def _readme(fields: dict[str, Any], sources: Sources) -> dict[str, str] | None:
    if not (text := fields.get("description", "").strip()):
        return None
    kind = fields.get("description_content_type", "text/x-rst").partition(";")[0]
    beside = (path for path in sources.paths if path.parent == sources.folder)
    readmes = (path for path in beside if path.suffix.lower() in ("", ".md", ".rst", ".txt"))
    file = next((one for one in readmes if sources.read(one).split() == text.split()), None)
    return {**({"file": file.name} if file else {"text": text}), "content-type": kind}


def _license(text: str, own: OwnBuild, sources: Sources) -> dict[str, str] | None:
    file = next((one for one in own.licenses if sources.read(one).split() == text.split()), None)
    return {"file": sources.config_path(file)} if file else {"text": text} if text else None


def _people(names: str | None, addresses: str) -> list[dict[str, str]]:
    pairs = [*([(names, "")] if names else []), *getaddresses([addresses] if addresses else [])]
    people = ({"name": name, "email": address} for name, address in pairs)
    return [{key: value for key, value in person.items() if value} for person in people]


def _requirements(fields: dict[str, Any]) -> tuple[list[str], dict[str, list[str]]]:
    groups: dict[str, list[str]] = {name: [] for name in ("", *fields.get("provides_extra", ()))}
    for wanted in map(Requirement, fields.get("requires_dist", ())):
        marker, wanted.marker = str(wanted.marker or ""), None
        rest = _EXTRA.sub(lambda found: " and " * (found[0].count(" and ") == 2), marker)
        group = groups.setdefault("".join(_EXTRA.findall(marker)[:1]), [])
        group.append(f"{wanted} ; {rest}" if rest else str(wanted))
    return groups.pop(""), groups


def _entry_points(own: OwnBuild) -> dict[str, Any]:
    parser = configparser.ConfigParser(delimiters="=", interpolation=None)
    parser.optionxform = str  # type: ignore[assignment,method-assign]  # Names keep their case.
    parser.read_string(own.entry_points)
    groups = {name: dict(parser[name]) for name in parser.sections()}
    return {key: groups.pop(name, {}) for name, key in _SCRIPTS.items()} | {"entry-points": groups}
