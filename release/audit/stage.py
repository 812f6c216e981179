"""Run the audit's checks in order. A check returns None where it does not apply."""

import msgspec

from wheelyard.release.audit import abi3, contents, cuda, manylinux, python_headers, rpath
from wheelyard.release.audit.cuda import CudaOptions
from wheelyard.release.elf import symbols
from wheelyard.release.record import Wheel
from wheelyard.release.wheel.unpack import unpack


def audit(wheel: Wheel, gpu: CudaOptions | None = None, *, max_bytes: int | None = None) -> Wheel:
    """Return the wheel with the results added to its build record."""
    with unpack(wheel.path) as unpacked:
        linked = [binary for binary in unpacked.binaries if binary.is_linked and binary.arch]
        checks = [
            contents.check(wheel, unpacked, max_bytes),
            manylinux.check(wheel, unpacked),
            rpath.check(linked),
            abi3.check(linked, wheel.tags),
            python_headers.check(linked, wheel.tags),
            cuda.check(unpacked.binaries, gpu),
        ]
    record = wheel.record.with_checks(filter(None, checks))
    return Wheel(wheel.path, msgspec.structs.replace(record, glibc=symbols.required_glibc(linked)))
