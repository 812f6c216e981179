"""Read, write and verify a wheel's RECORD, which lists each file's hash and size."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Iterable
from typing import NamedTuple

from wheelyard.core.errors import CheckError
from wheelyard.release.wheel import zip_reader

RECORD_AND_SIGNATURES = ("RECORD", "RECORD.jws", "RECORD.p7s")

_MAX_BYTES = 2**28
_ALGORITHMS = hashlib.algorithms_guaranteed - {"shake_128", "shake_256"}  # No fixed length.


class Row(NamedTuple):
    """What RECORD says about one file, as written."""

    algorithm: str = "sha256"
    digest: str = ""
    size: str = ""

    def matches(self, digest: bytes) -> bool:
        """Some tools write hex, which pip accepts."""
        return self.digest.rstrip("=") in (_encode(digest), digest.hex())

    @property
    def is_standard(self) -> bool:
        length = hashlib.new(self.algorithm).digest_size
        return length >= hashlib.sha256().digest_size and len(self.digest) != 2 * length


def normalize(name: str) -> str:
    """Turn a member's name into its key in `read`. Tools on Windows write backslashes."""
    return name.replace("\\", "/")


def read(archive: zipfile.ZipFile) -> dict[str, Row]:
    info = zip_reader.find_in_dist_info(archive, "RECORD")
    if info.file_size > _MAX_BYTES:
        raise CheckError(f"its RECORD is past the limit of {_MAX_BYTES >> 20} MiB")
    rows = {}
    with io.TextIOWrapper(archive.open(info), "utf-8", newline="") as text:
        for name, *fields in filter(None, csv.reader(text)):
            if not fields:
                raise CheckError(f"its RECORD has the row {name!r}, with no hash and no size")
            prefix, _, digest = fields[0].partition("=")
            algorithm = prefix.lower() if digest else Row().algorithm
            if algorithm not in _ALGORITHMS:
                raise CheckError(f"its RECORD has the unknown hash {algorithm!r} for {name}")
            rows[normalize(name)] = Row(algorithm, digest, *fields[1:2])
    return rows


def render(own_path: str, files: Iterable[tuple[str, bytes, int]]) -> bytes:
    """Return the RECORD for each file's path, SHA-256 and size."""
    text = io.StringIO()
    rows = [(path, f"sha256={_encode(sha256)}", size) for path, sha256, size in files]
    csv.writer(text, lineterminator="\n").writerows([*rows, (own_path, "", "")])
    return text.getvalue().encode()


def verify_hashes(archive: zipfile.ZipFile) -> None:
    """A tool that edits a wheel can leave each CRC right, and RECORD wrong."""
    members = {normalize(info.filename): info for info in archive.infolist()}
    for name, row in read(archive).items():
        if not row.digest:
            continue
        if name not in members:
            raise CheckError(f"it lacks {name}, which its RECORD lists")
        digest = hashlib.new(row.algorithm)  # `file_digest` clears a large buffer for each file.
        with archive.open(members[name]) as member:
            while chunk := member.read(2**20):
                digest.update(chunk)
        if not row.matches(digest.digest()):
            raise CheckError(f"{name} does not have the hash that its RECORD lists")


def _encode(digest: bytes) -> str:
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")
