"""Run the audit's checks in order. A new check is a file of its name, and a line in `audit`."""

import time
from collections.abc import Sequence

from wheelyard.core import console
from wheelyard.core.config import bytes_in
from wheelyard.release.audit import (
    abi3,
    contents,
    cpu,
    cuda,
    extensions,
    instrumented,
    manylinux,
    native,
    python_headers,
    rpath,
    torch_abi,
)
from wheelyard.release.audit.cuda import CudaOptions
from wheelyard.release.dist.files import DistFile, require_no_failure
from wheelyard.release.elf import symbols
from wheelyard.release.job import Job
from wheelyard.release.wheel.unpack import unpack


def audit(
    wheel: DistFile,
    gpu: CudaOptions | None = None,
    *,
    max_bytes: int | None = None,
    is_portable: bool = True,
) -> DistFile:
    """Put the results into the record. A check gives None where it does not apply."""
    has_policy = is_portable or any(tag.platform == "any" for tag in wheel.tags)
    with unpack(wheel.path) as unpacked:
        linked = [binary for binary in unpacked.binaries if binary.is_linked and binary.arch]
        checks = [
            instrumented.check(unpacked.names, linked) if is_portable else None,
            contents.check(wheel, unpacked, max_bytes),
            manylinux.check(wheel, unpacked) if has_policy else None,
            rpath.check(linked, wheel.tags)
            if is_portable
            else native.check(wheel, unpacked, linked),
            cpu.check(wheel, linked) if is_portable else None,
            extensions.check(wheel, unpacked, linked),
            abi3.check(linked, wheel.tags),
            torch_abi.check(linked, wheel.record.stable_abi),
            python_headers.check(linked, wheel.tags),
            cuda.check(unpacked.binaries, gpu),
        ]
    record = wheel.record.with_checks(filter(None, checks))
    return DistFile(wheel.path, record).with_record(glibc=symbols.required_glibc(linked))


def run(job: Job, wheel: DistFile) -> DistFile:
    """Audit a wheel that was just built, against its config too. Raise if it fails."""
    config, is_portable = job.distribution.config, job.toolchain.is_portable
    cuobjdump = job.toolchain.cuobjdump()
    optional = config.wheel_test.skip_libraries
    gpu = CudaOptions(config.cuda, cuobjdump, optional) if config.cuda and cuobjdump else None
    max_bytes = bytes_in(config.max_size or "") if is_portable else None
    with job.step("Audit") as step:
        wheel = audit(wheel, gpu, max_bytes=max_bytes, is_portable=is_portable)
        step.failed = bool(wheel.record.failures)
    wheel.show_warnings()
    if step.failed:
        wheel.save_record()
    require_no_failure([wheel], "Nothing was published.")
    return wheel


def run_alone(
    wheel: DistFile, max_bytes: int | None = None, external: Sequence[str] = ()
) -> DistFile:
    """Audit a wheel from anywhere. A failure is in the result, and no file changes."""
    started = time.monotonic()
    wheel = wheel.with_record(external_libraries=(*wheel.record.external_libraries, *external))
    with console.step(f"Audit {wheel.path.name}") as step:
        wheel = audit(wheel, max_bytes=max_bytes)
        step.failed = bool(wheel.record.failures)
    wheel.show_warnings()
    return wheel.plus_seconds(time.monotonic() - started)
