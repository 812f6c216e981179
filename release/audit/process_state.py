"""Part of the `manylinux` check: loading a library must not harm the rest of the process."""

import re
from collections.abc import Iterator, Sequence

from wheelyard.release.audit.problems import Problem
from wheelyard.release.elf import relocations
from wheelyard.release.elf.reader import Binary

# The constructors of GCC's crtfastmath.o and crtprec*.o.
_SETS_FLOAT_MODE = {
    # stmxcsr; or $0x8040; ldmxcsr. Or fnstcw; fldcw.
    "x86_64": re.compile(
        rb"(?s)(\xf3\x0f\x1e\xfa)?(\x0f\xae\x5c.{2,12}\x40\x80.{0,8}\x0f\xae\x54"
        rb"|\x9b?\xd9\x7c\x24.{1,24}\xd9\x6c\x24)"
    ),
    # mov w0, #0x1000000; msr fpcr, x0.
    "aarch64": re.compile(rb"(?s)(.{4})?\x00\x20\xa0[\x52\xd2]\x00\x44\x1b\xd5"),
}
_MAX_STATIC_TLS = 512
"""glibc has about 1,600 bytes for all that dlopen() loads. OpenMP and OpenGL use 150 each."""


def problems(binaries: Sequence[Binary]) -> Iterator[Problem]:
    for binary in (one for one in binaries if not one.is_program):
        pattern = _SETS_FLOAT_MODE.get(str(binary.arch))
        if pattern and any(map(pattern.match, relocations.constructors(binary))):
            cause = "changes the floating-point mode of the whole process as it is loaded"
            advice = "Link it without -Ofast, -ffast-math, -mdaz-ftz and -mpc64, or with GCC 13"
            yield Problem(binary.name, cause, advice)
        if size := relocations.static_tls_bytes(binary, at_least=_MAX_STATIC_TLS):
            cause = (
                f"has {size:,} bytes of initial-exec TLS. After another such library, its import "
                'fails with "cannot allocate memory in static TLS block"'
            )
            advice = "Compile it with -ftls-model=global-dynamic, and without tls_model attributes"
            yield Problem(binary.name, cause, advice, is_warning=True)
