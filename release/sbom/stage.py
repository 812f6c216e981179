"""The SBOM stage, which runs after repair."""

import base64
import binascii
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from identify.vendor.licenses import LICENSES
from packaging.utils import canonicalize_name

from wheelyard.bazel.repositories import Repository
from wheelyard.core import console, files
from wheelyard.release.elf import reader
from wheelyard.release.job import Contents, Job
from wheelyard.release.sbom import cpes
from wheelyard.release.wheel import sbom
from wheelyard.release.wheel.sbom import Component
from wheelyard.toolchains.python.packages import Installed

_LICENSE_FILE = re.compile(r"(?i)(un)?licen[cs]e|copying|copyright|notice")
_HASH_IN_NAME = re.compile(r"-[0-9a-f]{8}(?=\.|$)")
_LEAST_SIMILARITY = 0.95
_COPYRIGHT_LINE = re.compile(r"(?im)^\s*(?:copyright|\(c\)) .*")


def run(job: Job, contents: Contents) -> Contents:
    info = contents.dist_info
    elves = (reader.read(m.path, m.source) for m in contents.members if reader.is_elf(m.source))
    binaries = [binary for binary in elves if binary.is_linked and binary.arch]
    bundled = {_HASH_IN_NAME.sub("", Path(one.path).name): one for one in contents.bundled}
    hashed: dict[str, Mapping[str, str]] = {
        name: {one.path: files.sha256_of(one.source)} for name, one in bundled.items()
    }
    is_pure = job.distribution.config.abi == "pure"
    components = [] if is_pure else list(map(_of_repository, contents.repositories))
    components += map(_of_package, job.packages)
    components += map(
        _with_cpes_of_gcc, job.toolchain.describe(job.plan.build.platform, binaries, hashed)
    )
    components += [
        Component(name=name, role="bundled", members=one) for name, one in hashed.items()
    ]
    document = sbom.render(canonicalize_name(info.name), str(info.version), components)
    texts = {name: path for one in components for name, path in one.license_texts.items()}
    added = dict(sorted(texts.items())) | {sbom.PATH: document}
    return replace(contents, dist_info=replace(info, files={**info.files, **added}))


def _of_package(package: Installed) -> Component:
    """One that the wheel does not require is compiled into it."""
    name, version, is_static = package.entry.name, str(package.version), not package.requirement
    return Component(
        name=name,
        role="static" if is_static else "system",
        version=version,
        purl=sbom.purl("pypi", name, version),
        hashes={"sha256": package.pin.sha256} if package.pin else {},
        license_files=package.licenses if is_static else (),
    )


def _of_repository(repository: Repository) -> Component:
    name, version, owner = repository.name, repository.version, repository.declared_by
    if cpes.is_known(name) and not cpes.of(name, version):
        console.warn(f"the SBOM has no release number for {name}, so scanners will pass over it")
    listed = sorted(repository.folder.iterdir()) if repository.folder.is_dir() else []
    texts = [path for path in listed if _LICENSE_FILE.match(path.name) and path.is_file()]
    return Component(
        name=name,
        role="linked",
        version=version,
        purl=_purl(repository),
        cpes=cpes.of(name, version),
        declared_by=_purl(owner) if owner else "",
        hashes=_digests(repository.integrity),
        license=_identify(texts),
        license_files=texts,
    )


def _purl(repository: Repository) -> str:
    """`pkg:bazel` means the central registry, unless it names another, which may be private."""
    kind = "bazel" if repository.is_central else "generic"
    return sbom.purl(kind, repository.name, repository.version)


def _with_cpes_of_gcc(component: Component) -> Component:
    """Only for what the wheel holds. The compiler and glibc stay on the build machine."""
    is_of_gcc = component.license_folder == "gcc"
    return replace(component, cpes=cpes.of("gcc", component.version)) if is_of_gcc else component


def _digests(integrity: str) -> dict[str, str]:
    algorithm, _, encoded = integrity.partition("-")
    with suppress(binascii.Error):
        return {algorithm: base64.b64decode(encoded, validate=True).hex()}
    return {}


def _identify(texts: Sequence[Path]) -> str:
    """Only a person can tell whether several licences are alternatives, so they get no name."""
    licenses = [path for path in texts if not path.name.lower().startswith("notice")]
    return spdx_id(licenses[0].read_text("utf-8", "replace")) if len(licenses) == 1 else ""


def spdx_id(text: str) -> str:
    """The SPDX id of the most similar licence, or "" if none is close.

    `identify`'s own matcher has no wheel for some Pythons.
    """
    matcher = SequenceMatcher(b=_words(text), autojunk=False)
    best = _LEAST_SIMILARITY, ""
    for name, template in LICENSES:
        matcher.set_seq1(_words(template))
        # The first two are upper bounds, and much faster.
        if matcher.real_quick_ratio() > best[0] and matcher.quick_ratio() > best[0]:
            best = max(best, (matcher.ratio(), name))
    return best[1]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _COPYRIGHT_LINE.sub("", text).lower())
