"""Find where C++ calls pass between binaries that do not share a C++ runtime."""

import re
from collections.abc import Iterator, Sequence

from wheelyard.core import files
from wheelyard.core.config import KEY
from wheelyard.release.audit.problems import Problem, short_list
from wheelyard.release.elf import policies, reader
from wheelyard.release.elf.reader import Binary
from wheelyard.toolchains.cxx import runtime as cxx_runtime

# The message of std::terminate in libstdc++ and in libc++abi. It survives stripping.
_MESSAGES = (
    b"terminate called without an active exception",
    b"terminate_handler unexpectedly returned",
)
_CXX_NAME = re.compile(r"_Z(?!GV[a-z])")  # glibc's vector maths has names such as _ZGVbN2v_sin.
_BUNDLED = cxx_runtime.LIBSTDCXX.removesuffix(".so")


def problems(binaries: Sequence[Binary], *, has_siblings: bool) -> Iterator[Problem]:
    yield from _static_copies(binaries)
    if not has_siblings:  # A sibling's library shares the bundled runtime, but cannot be read here.
        yield from _calls_out_of_the_bundled_runtime(binaries)


def _calls_out_of_the_bundled_runtime(binaries: Sequence[Binary]) -> Iterator[Problem]:
    users = [one for one in binaries if any(name.startswith(_BUNDLED) for name in one.needed)]
    calls = {
        user: {
            symbol.name
            for symbol in user.imports
            if _CXX_NAME.match(symbol.name) and not symbol.library.startswith(_BUNDLED)
        }
        for user in users
    }
    for other in binaries if any(calls.values()) else ():
        uses_system = any(policies.matches(name, policies.LIBSTDCXX) for name in other.needed)
        if other not in users and (uses_system or _has_runtime(other)):
            continue
        defined = {symbol.name for symbol in reader.read_exports(other)}
        calls = {caller: names - defined for caller, names in calls.items()}
    for user, names in calls.items():
        if names:
            cause = f"uses C++ of a library that has another C++ runtime ({min(names)})"
            advice = f'An exception between them would abort. Set {KEY}.cxx-runtime = "system"'
            yield Problem(user.name, cause, advice)


def _static_copies(binaries: Sequence[Binary]) -> Iterator[Problem]:
    names = {name for binary in binaries for name in (binary.soname, binary.file_name)}

    def may_share_a_process(binary: Binary) -> bool:
        opens = any(symbol.name == "dlopen" for symbol in binary.imports)
        return not binary.is_program or opens or not names.isdisjoint(binary.needed)

    candidates = [
        binary
        for binary in filter(may_share_a_process, binaries)
        if any(symbol.name == "abort" for symbol in binary.imports)  # Every runtime calls it.
        and not any(policies.matches(name, policies.LIBSTDCXX) for name in binary.needed)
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
    return files.contains(binary.source, *_MESSAGES)
