"""Read and write `wheelyard.lock`: the packages and hashes of each component, for each host."""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec
import tomli_w
from packaging.utils import parse_wheel_filename

from wheelyard.core import files, tables
from wheelyard.core.errors import ConfigError, UsageError

_FORMAT = 1
_HEADER = "# Written by `wheelyard toolchains.lock`. Commit it.\n"
_PIN = re.compile(r"(\w[\w.+!-]*/){2}\w[\w.+!-]* [0-9a-f]{64}", re.ASCII)


@dataclass(frozen=True, order=True)
class Pin:
    """One package file, with no URL so that any mirror can serve it. Field names are in digests."""

    channel: str
    """A conda channel's name, or "pypi", or "npm"."""
    subdir: str
    """For PyPI the project, and for npm the scope."""
    file: str
    sha256: str

    @property
    def name(self) -> str:
        return self.subdir if self.channel == "pypi" else self.file.rsplit("-", 2)[0]

    @property
    def version(self) -> str:
        is_wheel = self.channel == "pypi"
        return str(parse_wheel_filename(self.file)[1]) if is_wheel else self.file.rsplit("-", 2)[1]


Pins = dict[str, list[Pin]]  # By component name.
Lock = dict[str, Pins]  # By host architecture.


class _Document(msgspec.Struct):
    format: int
    hosts: dict[str, dict[str, dict[str, str]]]


def read(path: Path) -> Lock:
    """Return an empty lock if there is no file."""
    if not path.exists():
        return {}
    try:
        table = tables.read_toml(path)
    except ConfigError as error:
        error.advice = "Take one version of it from git, then run `wheelyard toolchains.lock`."
        raise
    tables.require_format(table.get("format"), _FORMAT, str(path), UsageError)
    hosts = tables.convert(table, _Document, str(path)).hosts
    return {
        host: {name: _parse(path, name, packages) for name, packages in components.items()}
        for host, components in hosts.items()
    }


def _parse(path: Path, component: str, packages: dict[str, str]) -> list[Pin]:
    pins = []
    for name, sha256 in packages.items():
        if not _PIN.fullmatch(f"{name} {sha256.lower()}"):
            problem = f'{component}: "{name}" is not "CHANNEL/SUBDIR/FILE" = "SHA256"'
            raise ConfigError(str(path), problem, "Restore the file from git.")
        channel, subdir, file = name.split("/")
        pins.append(Pin(channel, subdir, file, sha256.lower()))
    return sorted(pins)


def write(path: Path, lock: Lock) -> None:
    hosts = {
        host: {
            name: {f"{pin.channel}/{pin.subdir}/{pin.file}": pin.sha256 for pin in sorted(pins)}
            for name, pins in sorted(components.items())
        }
        for host, components in sorted(lock.items())
    }
    text = _HEADER + tomli_w.dumps({"format": _FORMAT, "hosts": hosts})
    files.replace_file(path, text.encode())
