import json
import zipfile

from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator


def read(wheel):
    """A wheel's SBOM, which must be valid, with its components by name."""
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (one for one in archive.namelist() if ".dist-info/sboms/wheelyard" in one)
        text = archive.read(name).decode()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    document = json.loads(text)
    return document | {"components": {one["name"]: one for one in document["components"]}}


def licenses(wheel):
    with zipfile.ZipFile(wheel) as archive:
        places = {name.partition("/licenses/third-party/")[2]: name for name in archive.namelist()}
        return {inner: archive.read(name).decode() for inner, name in places.items() if inner}


def sha256_of(component):
    (found,) = component["hashes"]
    assert found["alg"] == "SHA-256"
    return found["content"]
