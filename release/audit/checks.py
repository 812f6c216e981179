"""Checks a wheel against what its name, its metadata and its config promise."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement

from wheelyard.core import process
from wheelyard.core.config import Cuda
from wheelyard.core.errors import CheckError
from wheelyard.release.audit import abi3, linkage, manylinux, python_headers, structure
from wheelyard.release.audit.faults import check_of
from wheelyard.release.dist_files import wheel_metadata
from wheelyard.release.elf.reader import Binary
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.release.wheel import unpack
from wheelyard.release.wheel.unpack import Unpacked


@dataclass(frozen=True)
class GpuPromise:
    """The GPU code that must be inside, and the program that lists it."""

    cuda: Cuda
    cuobjdump: Path


def audit(wheel: Wheel, gpu: GpuPromise | None = None, *, max_bytes: int | None = None) -> Wheel:
    """The wheel, with the results in its record."""
    with unpack.unpack(wheel.path) as unpacked:
        linked = [binary for binary in unpacked.binaries if binary.is_linked and binary.arch]
        checks = [
            _check_contents(wheel, unpacked, max_bytes),
            _check_manylinux(wheel, unpacked),
            _check_search_paths(linked),
        ]
        if (minor := abi3.oldest_minor(wheel.tags)) is not None:
            checks.append(_check_stable_abi(linked, minor))
        if headers := python_headers.check(linked, wheel.tags):
            checks.append(headers)
        if gpu:
            checks.append(_check_gpu_code(unpacked.binaries, gpu))
        elif any(binary.has_gpu_code for binary in unpacked.binaries):
            checks.append(Check("cuda", Status.NOT_RUN, "no config names the architectures"))
    record = wheel.record.with_checks(checks)
    return Wheel(wheel.path, msgspec.structs.replace(record, glibc=manylinux.glibc_needed(linked)))


def _check_contents(wheel: Wheel, unpacked: Unpacked, max_bytes: int | None) -> Check:
    faults = [
        *structure.of_size(wheel, unpacked, max_bytes),
        *structure.of_names(unpacked),
        *structure.of_record(unpacked),
    ]
    if not unpacked.has_hashes:
        return check_of("contents", faults, Status.NOT_RUN, "its RECORD has no hash to compare")
    return check_of("contents", faults, Status.PASSED, f"{len(unpacked.files)} files")


def _check_manylinux(wheel: Wheel, unpacked: Unpacked) -> Check:
    platforms = {tag.platform for tag in wheel.tags}
    faults, promise = list(manylinux.of_tags(platforms, unpacked)), manylinux.promise_of(platforms)
    own = [one for one in unpacked.binaries if promise and one.arch == promise.arch]
    if not (promise and (linked := [binary for binary in own if binary.is_linked])):
        return check_of("manylinux", faults, Status.NOT_RUN, "it has no binary for glibc")
    for binary in linked:
        faults += [*manylinux.of_binary(binary, promise), *linkage.of_bundled(binary)]
    external, requirements = wheel.record.external_libraries, list(_requirements(wheel))
    faults += linkage.of_needs(linked, linkage.Suppliers(promise, external, requirements))
    return check_of("manylinux", faults, Status.PASSED, str(promise))


def _requirements(wheel: Wheel) -> Iterator[Requirement]:
    for line in parse_email(wheel_metadata(wheel.path))[0].get("requires_dist", []):
        with suppress(InvalidRequirement):  # Old wheels have some. They vouch for no library.
            yield Requirement(line)


def _check_search_paths(linked: Sequence[Binary]) -> Check:
    if not linked:
        return Check("rpath", Status.NOT_RUN, "it has no ELF binary")
    faults = (fault for binary in linked for fault in linkage.of_search_paths(binary))
    return check_of("rpath", faults, Status.PASSED)


def _check_stable_abi(linked: Sequence[Binary], minor: int) -> Check:
    if not linked:
        return Check("abi3", Status.NOT_RUN, "it has no ELF binary")
    return check_of("abi3", abi3.of_binaries(linked, minor), Status.PASSED, f"3.{minor}")


def _check_gpu_code(found: Sequence[Binary], gpu: GpuPromise) -> Check:
    inside = set()
    for binary in (binary for binary in found if binary.has_gpu_code):
        command: process.Command = [gpu.cuobjdump, "--list-elf", "--list-ptx", binary.path]
        listing = process.output_of(command, CheckError, f"cuobjdump cannot read {binary.name}")
        for arch, kind in re.findall(r"\.(sm_\w+)\.(cubin|ptx)$", listing.decode(), re.MULTILINE):
            inside.add(arch if kind == "cubin" else f"PTX for {arch}")
    wanted = [f"sm_{capability}" for capability in gpu.cuda.capabilities]
    wanted.append(f"PTX for sm_{gpu.cuda.ptx_capability}")
    if missing := [code for code in wanted if code not in inside]:
        has = ", ".join(sorted(inside)) or "no GPU code"
        return Check("cuda", Status.FAILED, f"it lacks {', '.join(missing)}; it has {has}")
    return Check("cuda", Status.PASSED, ", ".join(wanted))
