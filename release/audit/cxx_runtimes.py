"""Warn of a wheel whose binaries each have their own C++ runtime."""

from collections.abc import Iterator, Sequence

from wheelyard.core.config import KEY
from wheelyard.release.audit.problems import Problem, short_list
from wheelyard.release.elf import policies
from wheelyard.release.elf.reader import Binary

# The message of std::terminate in libstdc++ and in libc++abi. It survives stripping.
_MESSAGES = (
    b"terminate called without an active exception",
    b"terminate_handler unexpectedly returned",
)
_CHUNK_BYTES, _OVERLAP_BYTES = 2**20, 64


def problems(binaries: Sequence[Binary]) -> Iterator[Problem]:
    names = {name for binary in binaries for name in (binary.soname, binary.file_name)}

    def may_share_a_process(binary: Binary) -> bool:
        opens = any(symbol.name == "dlopen" for symbol in binary.imports)
        return not binary.is_program or opens or not names.isdisjoint(binary.needed)

    candidates = [
        binary
        for binary in filter(may_share_a_process, binaries)
        if not any(policies.matches(name, policies.LIBSTDCXX) for name in binary.needed)
    ]
    copies = [one.name for one in candidates if len(candidates) > 1 and _has_runtime(one)]
    if len(copies) > 1:
        cause = (
            f"has a static C++ runtime, and so has {short_list(copies[1:])}. Between them, an "
            "exception can abort the process, and equal error codes can compare unequal"
        )
        advice = f"Link them to one shared runtime. With wheelyard, leave {KEY}.cxx-runtime unset"
        yield Problem(copies[0], cause, advice, is_warning=True)


def _has_runtime(binary: Binary) -> bool:
    with binary.source.open("rb") as file:
        window = b""
        while chunk := file.read(_CHUNK_BYTES):
            window = window[-_OVERLAP_BYTES:] + chunk
            if any(message in window for message in _MESSAGES):
                return True
    return False
