"""Find the symbols that another library in the process could take over from a wheel's binaries.

The loader looks a symbol up in the program and its libraries first, and only then in the wheel.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from wheelyard.release.elf import loader, reader, relocations
from wheelyard.release.elf.reader import Binary, Symbol
from wheelyard.release.elf.relocations import Reference
from wheelyard.toolchains.cxx import runtime as cxx_runtime

# A process must have one of each: the allocator, the unwinder, the C++ runtime, type info, Python.
_SHARED = re.compile(
    r"(__libc_)?(malloc|calloc|realloc|reallocarray|c?free|p?valloc|memalign)$|posix_memalign$"
    r"|aligned_alloc$|malloc_\w+$|mall(opt|info2?)$|_Zn[aw]|_Zd[al]"
    r"|_Unwind_|__cxa_|__gxx_|__(de)?register_frame|__dynamic_cast|__once_|__[altu]+b?san_"
    r"|_Z(T[A-Z]|G[VR]|T[hv][n0-9_]+)?Z?N?[KORV]*(S[abdiost]|9__gnu_cxx|10__cxxabiv1)"
    r"|_ZT[IS]|_?Py[A-Z_]|(_end|_edata|__bss_start|_init|_fini)$"
)
_VTABLES = ("_ZTV", "_ZTT", "_ZTC")


def is_of_runtime(symbol: str) -> bool:
    return bool(_SHARED.match(symbol))


def replaceable(binary: Binary) -> list[Reference]:
    """Its uses of its own symbols, but for what must be shared, as an inline variable must."""
    if binary.is_program or cxx_runtime.is_bundled(binary.name):
        return []
    return [
        one
        for one in relocations.own_references(binary)
        if (one.is_function or not one.is_weak or one.name.startswith(_VTABLES))
        and not is_of_runtime(one.name)
    ]


def bound_by_name(binaries: Sequence[Binary]) -> Iterator[tuple[Binary, Symbol, Binary]]:
    """Yield each user, symbol and provider where a lookup is meant to end in the wheel."""
    exports = cache(lambda binary: {one.name: one for one in reader.read_exports(binary)})
    references, names = cache(replaceable), {one.file_name for one in binaries}
    for scope in (scope for scope in loader.scopes(binaries) if not scope[0].is_program):
        providers = [one for one in scope if not cxx_runtime.is_bundled(one.name)]
        for user in providers:
            imported = (one.name for one in user.imports if one.library in names or not one.library)
            wanted = [one for one in imported if not is_of_runtime(one)] if providers[1:] else []
            for name in (*wanted, *(one.name for one in references(user))):
                if provider := next((one for one in providers if name in exports(one)), None):
                    yield user, exports(provider)[name], provider
