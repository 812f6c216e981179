"""Part of the `contents` check: warn of what breaks beside the other packages of an environment."""

import re
import zipfile
from collections.abc import Iterator

from packaging.metadata import parse_email
from packaging.version import Version

from wheelyard.release.audit.problems import Problem
from wheelyard.release.dist.files import DistFile
from wheelyard.release.wheel.install_paths import in_site_packages
from wheelyard.release.wheel.unpack import Unpacked

_GENERIC = re.compile(
    r"(tests?|testing|examples?|docs?|benchmarks?|scripts|src|build|external|third_party|tools"
    r"|utils|conftest|setup)(/.*)?\.py"
)
_GENERATED_WITH = re.compile(rb"(?s)Python Version: (\d+(?:\.\d+)*).*ValidateProtobufRuntime")


def problems(wheel: DistFile, unpacked: Unpacked) -> Iterator[Problem]:
    names = filter(None, map(_GENERIC.fullmatch, in_site_packages(unpacked.names)))
    for name in sorted({found[1] for found in names} - {wheel.project.replace("-", "_")}):
        cause = "is installed at the top level, where it hides every other module of that name"
        yield Problem(name, cause, "Exclude it, or move it into the package", is_warning=True)
    yield from _protobuf_problems(wheel, unpacked)


def _protobuf_problems(wheel: DistFile, unpacked: Unpacked) -> Iterator[Problem]:
    """Generated code refuses an older runtime, and the wheel test installs the newest."""
    generated = [name for name in unpacked.names if name.endswith("_pb2.py")]
    lines = parse_email(unpacked.texts["METADATA"])[0].get("requires_dist", []) if generated else []
    wanted = " ".join(
        one.partition(";")[0] for one in lines if re.match(r"(?i)protobuf\b(?![-_.])", one)
    )
    if not wanted:
        return
    floor = min(map(Version, re.findall(r"[>~=]=? ?(\d+(?:\.\d+)*)", wanted) or ["0"]))
    with zipfile.ZipFile(wheel.path) as archive:
        for name in generated:
            found = _GENERATED_WITH.search(archive.read(name))
            if found and floor < Version(version := found[1].decode()):
                cause = f"needs protobuf {version}, and the wheel allows an older one"
                yield Problem(name, cause, f'Require "protobuf>={version}"', is_warning=True)
