"""Render a reproducible CycloneDX SBOM, for `.dist-info/sboms/` (PEP 770)."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

PATH = "sboms/wheelyard.cdx.json"
LICENSES = "licenses/third-party/"
_ALGORITHMS = {"sha256": "SHA-256", "sha384": "SHA-384", "sha512": "SHA-512"}


@dataclass(frozen=True, kw_only=True)
class Component:  # pylint: disable=too-many-instance-attributes  # CycloneDX's fields.
    """One piece of software that is in a wheel, or that built it. Unknown fields stay empty."""

    name: str
    role: str
    """How it relates to the wheel: bundled, static, linked, system or compiler."""
    version: str = ""
    purl: str = ""
    cpes: Sequence[str] = ()
    hashes: Mapping[str, str] = field(default_factory=dict)
    """Hex digests by algorithm, of the package or archive that it came from."""
    license: str = ""
    """An SPDX expression."""
    license_files: Sequence[Path] = ()
    license_folder: str = ""
    """For components that share their texts. The default is the component's name."""
    members: Mapping[str, str] = field(default_factory=dict)
    """The sha256 of each file that it is in the wheel."""
    patches: Mapping[str, str] = field(default_factory=dict)
    """The sha256 of each patch, in order."""
    declared_by: str = ""
    """The purl of the Bazel module whose extension fetched it."""

    @property
    def license_texts(self) -> dict[str, Path]:
        """By their paths in .dist-info."""
        folder = LICENSES + (self.license_folder or self.name)
        return {f"{folder}/{path.name}": path for path in self.license_files}


def purl(kind: str, name: str, version: str, **qualifiers: str) -> str:
    text = f"pkg:{kind}/{quote(name)}" + (f"@{quote(version)}" if version else "")
    return (
        f"{text}?{urlencode(sorted(qualifiers.items()), quote_via=quote)}" if qualifiers else text
    )


def render(name: str, version: str, components: Sequence[Component]) -> bytes:
    """There is no timestamp, so that the bytes repeat."""
    own = purl("pypi", name, version)
    listed = [_component(one) for one in sorted(components, key=lambda one: (one.name, one.role))]
    for number, entry in enumerate(listed):
        entry["bom-ref"] = f"{entry['name']}-{number}"
    subject = {"type": "library", "bom-ref": own, "name": name, "version": version, "purl": own}
    body = {
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "wheelyard"}]},
            "component": subject,
        },
        "components": listed,
        "dependencies": [
            {
                "ref": own,
                "dependsOn": [one["bom-ref"] for one in listed if one["scope"] == "required"],
            }
        ],
    }
    serial = uuid.uuid5(uuid.NAMESPACE_URL, json.dumps(body)).urn
    head = {"bomFormat": "CycloneDX", "specVersion": "1.6", "serialNumber": serial, "version": 1}
    return json.dumps(head | body, indent=2).encode() + b"\n"


def _component(component: Component) -> dict[str, Any]:
    is_tool = component.role == "compiler"
    licenses: list[object] = [
        {"license": {"name": f"See {one}"}} for one in component.license_texts
    ]
    patches = [{"type": "unofficial", "diff": {"url": quote(one)}} for one in component.patches]
    hashed = {f"patch-sha256:{name}": digest for name, digest in component.patches.items()}
    entry = {
        "type": "application" if is_tool else "library",
        "name": component.name,
        "version": component.version,
        "scope": "excluded" if is_tool else "required",
        "hashes": _hashes(component.hashes),
        "licenses": [{"expression": component.license}] if component.license else licenses,
        "cpe": "".join(component.cpes[:1]),
        "purl": component.purl,
        "pedigree": {"patches": patches} if patches else None,
        "properties": _properties(
            {"role": component.role, "declared-by": component.declared_by} | hashed
        )
        # CycloneDX has room for one CPE. Syft and Grype read the others from here.
        + [{"name": "syft:cpe23", "value": one} for one in component.cpes[1:]],
        "components": [
            {"type": "file", "name": path, "hashes": _hashes({"sha256": digest})}
            for path, digest in sorted(component.members.items())
        ],
    }
    return {key: value for key, value in entry.items() if value}


def _hashes(digests: Mapping[str, str]) -> list[dict[str, str]]:
    known = (name for name in digests if name in _ALGORITHMS)
    return [{"alg": _ALGORITHMS[name], "content": digests[name]} for name in known]


def _properties(values: Mapping[str, str]) -> list[dict[str, str]]:
    return [
        {"name": f"wheelyard:{name}", "value": value} for name, value in values.items() if value
    ]
