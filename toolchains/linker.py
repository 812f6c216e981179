"""An `ld` wrapper that keeps libstdc++'s templates out of a shared object's exports.

libstdc++ marks them visible despite -fvisibility, so they would bind to, or replace, those of
another extension. Only a version script hides them, and ld refuses one beside a project's own.
"""

import itertools
from pathlib import Path

from wheelyard.toolchains import generated

_WRAPPER = """#!/bin/sh
look() {{
  case $1 in
    -shared) is_shared=1 ;;
    -version-script* | --version-script*) has_script=1 ;;
    @*) [ -f "${{1#@}}" ] && while read -r line; do look "$line"; done <"${{1#@}}" ;;
  esac
}}
is_shared= has_script= here=${{0%/*}}
for word; do look "$word"; done
[ "$is_shared" ] && [ -z "$has_script" ] && set -- "--version-script=$here/hidden.lds" "$@"
exec "$here/../bin/{ld}" "$@"
"""

# Parts of mangled names: a symbol itself, or its statics, guards, vtables and type info.
_DERIVED = ("", "Z", "ZZ", "GV", "GVZ", "T[CHISTVW]", "T[IS][PZ]")
_SCOPES = ("", "N", "N[KORV]", "NK[ORV]")
_NAMESPACES = ("S[abdiost]", "9__gnu_cxx")
_THUNKS_AND_PLACEMENT_NEW = ("_ZT[hv]*[0-9]_NSt*", "_Zn[aw]mPv", "_Zd[al]PvS_")


def install_wrapper(gcc: Path) -> None:
    """GCC runs the wrapper when it is given `-B linker/`."""
    mangled = itertools.product(_DERIVED, _SCOPES, _NAMESPACES)
    patterns = [f"_Z{''.join(parts)}*" for parts in mangled] + list(_THUNKS_AND_PLACEMENT_NEW)
    version_script = f"{{ local: {'; '.join(patterns)}; }};\n"
    wrapper = _WRAPPER.format(ld=next(gcc.glob("bin/*-ld")).name)
    generated.write(gcc / "linker", {"hidden.lds": version_script, "ld": wrapper})
