"""Run the audit's checks in order. A check returns None where it does not apply."""

import time
from pathlib import Path

from wheelyard.core import console
from wheelyard.core.config import bytes_in
from wheelyard.release.audit import abi3, contents, cuda, manylinux, native, python_headers, rpath
from wheelyard.release.audit.cuda import CudaOptions
from wheelyard.release.elf import symbols
from wheelyard.release.job import NativeJob, WheelJob
from wheelyard.release.record import Wheel, find_wheels, require_no_failure
from wheelyard.release.wheel.unpack import unpack


def audit(wheel: Wheel, gpu: CudaOptions | None = None, *, max_bytes: int | None = None) -> Wheel:
    """Return the wheel with the results added to its build record."""
    with unpack(wheel.path) as unpacked:
        linked = [binary for binary in unpacked.binaries if binary.is_linked and binary.arch]
        checks = [
            contents.check(wheel, unpacked, max_bytes),
            manylinux.check(wheel, unpacked),
            rpath.check(linked, wheel.tags),
            abi3.check(linked, wheel.tags),
            python_headers.check(linked, wheel.tags),
            cuda.check(unpacked.binaries, gpu),
        ]
    record = wheel.record.with_checks(filter(None, checks))
    return Wheel(wheel.path, record).with_record(glibc=symbols.required_glibc(linked))


def run(job: WheelJob, wheel: Wheel) -> Wheel:
    """Audit a wheel that was just built, against its config too. Raise if it fails."""
    config, gpu = job.distribution.config, None
    if config.cuda and config.has_kernels:
        toolkit = job.store.folder(job.store.components.cuda(config.cuda))
        gpu = CudaOptions(config.cuda, toolkit / "bin/cuobjdump")
    with job.step("Audit"):
        wheel = audit(wheel, gpu, max_bytes=bytes_in(config.max_size or ""))
        require_no_failure([wheel], "No wheel was kept or published.")
    return wheel


def run_native(job: NativeJob, path: Path) -> None:
    """Audit a wheel for this machine alone, to which no manylinux rule applies."""
    external = tuple(job.distribution.config.external_libraries)
    wheel = Wheel.unrecorded(path).with_record(external_libraries=external)
    with job.step("Audit"), unpack(path) as unpacked:
        linked = [binary for binary in unpacked.binaries if binary.is_linked and binary.arch]
        checks = [
            contents.check(wheel, unpacked, None),
            abi3.check(linked, wheel.tags),
            python_headers.check(linked, wheel.tags),
            native.check(wheel, unpacked, linked),
        ]
        if job.plan.platform_tags == ("any",):
            checks.append(manylinux.check(wheel, unpacked))
        require_no_failure([wheel.with_record(checks=tuple(filter(None, checks)))])


def audit_path(path: Path, max_bytes: int | None = None) -> list[Wheel]:
    """Audit the wheels at a file or folder. Failures are in the results, and no file changes."""
    audited = []
    for wheel in find_wheels(path):
        started = time.monotonic()
        with console.step(f"Audit {wheel.path.name}") as step:
            wheel = audit(wheel, max_bytes=max_bytes)
            step.failed = bool(wheel.record.failures)
        audited.append(wheel.plus_seconds(time.monotonic() - started))
    return audited
