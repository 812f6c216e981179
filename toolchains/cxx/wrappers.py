"""The scripts that Bazel runs in place of the linker and the compilers, and around each test.

Each finds its files relative to itself, in the package `//wheelyard`.
"""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from wheelyard.core import instruments
from wheelyard.core.instruments import Instrument
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.cxx import cpu_marker, exec_hook
from wheelyard.toolchains.cxx.runtime import SHARED_VARIABLES

# It does three things:
# - It hides libstdc++'s templates, which -fvisibility does not. Exported, they would bind to
#   those of another extension. Only a version script can, and ld refuses a second one.
# - It links libstdc++ statically into a program that loads none of the project's libraries.
# - It adds a RUNPATH to the toolchain's libraries, so that outputs run from bazel-bin.
_LD = """#!/bin/sh
look() {{
  case $1 in
    -shared) is_shared=1 ;;
    -static | -r) is_static=1 ;;
    -version-script* | --version-script*) has_script=1 ;;
    *_solib_* | -ldl | -E | -export-dynamic | --export-dynamic) loads=1 ;;
    @*) [ -f "${{1#@}}" ] && while read -r line || [ "$line" ]; do
      for part in $line; do look "$part"; done
    done <"${{1#@}}" ;;
  esac
  [ "$last" = -o ] && output=$1
  last=$1
}}
set -f
IFS=' "' is_shared= is_static= has_script= loads= last= output= up='$ORIGIN'
here=${{0%/*}} package=${{0%/*/*}}
for word; do look "$word"; done
[ "$is_shared" ] && [ -z "$has_script" ] && set -- "--version-script=$here/hidden.lds" "$@"
[ "$is_shared$loads" ] || set -- "-L$package/{runtime}/standalone" "$@"
if [ -z "$is_static" ] && [ "${{output#bazel-out/}}" != "$output" ]; then
  while [ "${{output#*/}}" != "$output" ]; do output=${{output#*/}} up=$up/..; done
  # The loader may reach a library through a symlink in _solib, four or five folders deep.
  for root in "$up" ${{is_shared:+'$ORIGIN/../../../..' '$ORIGIN/../../../../..'}}; do
    for folder in {libraries}; do set -- -rpath "$root/wheelyard/$folder/lib" "$@"; done
  done
fi
exec "$package/{ld}" "$@"
"""

# Parts of mangled names: a symbol itself, or its statics, guards, vtables and type info.
_DERIVED = ("", "Z", "ZZ", "GV", "GVZ", "T[CHISTVW]", "T[IS][PZ]")
_SCOPES = ("", "N", "N[KORV]", "NK[ORV]")
_NAMESPACES = ("S[abdiost]", "9__gnu_cxx")
_THUNKS_AND_PLACEMENT_NEW = ("_ZT[hv]*[0-9]_NSt*", "_Zn[aw]mPv", "_Zd[al]PvS_")

# Without /proc, as in Bazel's hermetic sandbox, a program's $ORIGIN does not work.
_LLVM = """#!/bin/sh
package=${{0%/*/*}}
export LD_LIBRARY_PATH="$package/{llvm}/lib"
"""
_AR = 'exec "$package/{llvm}/bin/llvm-ar" "$@"\n'
# No macro tells -march=native from the flags that it stands for.
_NATIVE = f"""case "$*" in
  *-march=native* | *-mcpu=native*) set -- -D{cpu_marker.NATIVE_MACRO} "$@" ;;
esac
"""
_CLANG = """gcc=$package/{gcc}
exec "$package/{llvm}/bin/{clang}" {mode}--no-default-config -no-canonical-prefixes \\
  --target={triple} --start-no-unused-arguments "--gcc-install-dir=$gcc" \\
  -fdebug-compilation-dir=. \\
  -fuse-ld=lld "--ld-path=${{0%/*}}/ld" \\
  -stdlib++-isystem "$gcc/include/c++" -stdlib++-isystem "$gcc/include/c++/{triple}" \\
  -stdlib++-isystem "$gcc/include/c++/backward" -idirafter "$package/{runtime}/include" \\
  -isystem "$package/include" --end-no-unused-arguments "$@"
"""

_GCC = 'exec "${{0%/*/*}}/{program}" {flags}"$@"\n'
# Bazel keeps only the object, so gcov's notes go into a section of that.
COVERAGE_SECTION = ".wheelyard.gcno"
_GCC_WITH_NOTES = f""""${{{{0%/*/*}}}}/{{program}}" {{flags}}"$@" || exit
for word; do
  [ "$last" = -o ] && object=$word
  last=$word
done
notes=${{{{object%.o}}}}.gcno
[ -f "$notes" ] || exit 0
exec "${{{{0%/*/*}}}}/{{prefix}}objcopy" "--add-section={COVERAGE_SECTION}=$notes" "$object"
"""
# Debug information would name the sandbox. Only a script knows its path, and with LTO the link
# needs the flag too.
_PREFIX_MAP = '"-fdebug-prefix-map=$PWD=." '

_RUNNER = """#!/bin/sh
program=$1 && shift
while [ ! -f "$program" ] && [ $# -gt 0 ]; do # `bazel run` splits its path at spaces.
  program="$program $1" && shift
done
package=${{0%/*}}
[ -f "$package/BUILD.bazel" ] || package=$TEST_SRCDIR/$TEST_WORKSPACE/wheelyard
{libraries}{start}exec "$program" "$@"
"""
# A report fails the test, also one from a child process whose output the test has captured.
_INSTRUMENTED = f"""if [ "$TEST_UNDECLARED_OUTPUTS_DIR" ]; then
  export {instruments.OUTPUT}="$TEST_UNDECLARED_OUTPUTS_DIR"
fi
{{exports}}"$program" "$@"
status=$?
for report in "${instruments.OUTPUT}/{instruments.FINDINGS}".*; do
  [ -f "$report" ] && grep -q 'Sanitizer: \\|runtime error: ' "$report" && cat "$report" && status=1
done
exit $status
"""
_EMULATE = """[ "$(head -c 4 "$program" | tail -c 3)" = ELF ] &&
  exec "$package/{qemu}/bin/qemu-execve-{arch}" -L "$package/{sysroot}" "$program" "$@"
"""


def linker(ld: str, runtime: str, libraries: Sequence[str]) -> dict[str, str]:
    """Return the wrapper `ld` and its version script. Paths are relative to the package."""
    mangled = itertools.product(_DERIVED, _SCOPES, _NAMESPACES)
    hidden = [f"_Z{''.join(parts)}*" for parts in mangled] + list(_THUNKS_AND_PLACEMENT_NEW)
    shared = "; ".join(SHARED_VARIABLES)
    return {
        "hidden.lds": f"{{ global: {shared}; local: {'; '.join(hidden)}; }};\n",
        "ld": _LD.format(ld=ld, runtime=runtime, libraries=" ".join(libraries)),
    }


def gcc(arch: Arch, gcc_link: str, *, debug_info: bool, coverage: bool) -> dict[str, str]:
    """Return `gcc` and `g++`. nvcc runs the latter."""
    prefix, flags = f"{gcc_link}/bin/{arch.triple}-", _PREFIX_MAP if debug_info else ""
    script = "#!/bin/sh\n" + _NATIVE + (_GCC_WITH_NOTES if coverage else _GCC)
    return {
        name: script.format(program=prefix + name, prefix=prefix, flags=flags)
        for name in ("gcc", "g++")
    }


def clang(arch: Arch, clang_folder: Path, gcc_folder: Path, runtime: str) -> dict[str, str]:
    """Return `ar`, `clang` and `clang++`. They hold their flags, so that nvcc can run them too."""
    start_file = next(gcc_folder.glob("lib/gcc/*/*/crtbegin.o"))
    values = {
        "llvm": clang_folder.name,
        "clang": next(clang_folder.glob("bin/clang-[0-9]*")).name,
        "gcc": start_file.parent.relative_to(gcc_folder.parent),
        "triple": arch.triple,
        "runtime": runtime,
    }
    return {
        "ar": (_LLVM + _AR).format(**values),
        "clang": (_LLVM + _NATIVE + _CLANG).format(mode="", **values),
        "clang++": (_LLVM + _NATIVE + _CLANG).format(mode="--driver-mode=g++ ", **values),
    }


def runner(
    arch: Arch, libraries: Sequence[str], emulator: Mapping[str, str], instrument: Instrument | None
) -> str:
    """Return the script for --run_under. It runs an ELF file for another `arch` under qemu."""
    emulate = ""
    if emulator:
        qemu = f"{emulator['qemu']}/bin/qemu-execve-{arch}"
        paths = (f'"$package/{one}"' for one in (emulator["hook"], qemu, emulator["sysroot"]))
        emulate = f'package=$(cd "$package" && pwd)\n{exec_hook.exports(*paths)}'
        emulate += _EMULATE.format(arch=arch, **emulator)
    if instrument:
        emulate = _INSTRUMENTED.format(exports=instrument.exports(for_python=False))
    return _RUNNER.format(libraries=export_library_path(libraries), start=emulate)


def export_library_path(libraries: Sequence[str]) -> str:
    """Return a shell line that adds these components' libraries, below `$package`."""
    if not libraries:
        return ""
    folders = ":".join(f"$package/{name}/lib" for name in libraries)
    return f'export LD_LIBRARY_PATH="{folders}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"\n'
