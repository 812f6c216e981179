"""`wheelyard-sdist.toml`, which tells a build that its sources are an unpacked sdist."""

from pathlib import Path

import msgspec
import tomli_w
from packaging.version import InvalidVersion, Version

from wheelyard.core import tables
from wheelyard.core.errors import ConfigError, UsageError

NAME = "wheelyard-sdist.toml"
_FORMAT = 1


class Marker(msgspec.Struct, frozen=True):
    """What git and the command line decided when the sdist was made."""

    distribution: str
    version: str
    project: str = "."
    """The project's folder, relative to this file."""

    def encode(self) -> bytes:
        return tomli_w.dumps({"format": _FORMAT, **msgspec.structs.asdict(self)}).encode()


def read(folder: Path) -> Marker | None:
    if not (path := folder / NAME).is_file():
        return None
    table = tables.read_toml(path)
    tables.require_format(table.pop("format", None), _FORMAT, str(path), UsageError)
    marker = tables.convert(table, Marker, str(path))
    try:
        Version(marker.version)
    except InvalidVersion as error:
        raise ConfigError(str(path), str(error), "Unpack the sdist again.") from error
    return marker
