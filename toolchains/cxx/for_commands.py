"""The locked compiler as `CC` and `CXX`, for a project's own command."""

import os
import re
import shlex
import shutil
from pathlib import Path

from wheelyard.core import files, instruments
from wheelyard.core.platforms import Platform
from wheelyard.toolchains.cxx.flags import Flags
from wheelyard.toolchains.locked_tools import LockedTools

HOST_VARIABLES = (
    *("ARFLAGS", "CPATH", "CPLUS_INCLUDE_PATH", "CPPFLAGS", "C_INCLUDE_PATH", "LDFLAGS"),
    *("COMPILER_PATH", "GCC_EXEC_PREFIX", "LD_RUN_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"),
)
"""They would bring this machine's headers, libraries or flags into the build."""
_OPTIMIZED = "-O3 -DNDEBUG -fno-strict-overflow"  # As CPython's own, without its prefix.
VARIABLES = {
    "AR": "ar",
    "CC": "cc",
    "CXX": "c++",
    "CPP": "cc -E",
    "LDSHARED": "cc -shared",
    "LDCXXSHARED": "c++ -shared",
    "CFLAGS": _OPTIMIZED,
    "CXXFLAGS": _OPTIMIZED,
    "PKG_CONFIG_LIBDIR": "",
}
_BUILD_FOLDERS = {"build_lib": "build/lib.wheelyard", "build_temp": "build/temp.wheelyard"}
_TOOLS = ("ar", "nm", "objcopy", "ranlib", "strip")
_READ = "read"
# Each run lists the files that it read. A second -M flag would replace the caller's.
_SCRIPT = """#!/bin/sh
links=1 own= inputs=
for word; do
  case $word in
    -c | -S | -E | -fsyntax-only) links= ;;
    -M | -MM) links= own=1 ;;
    -MD | -MMD | -Wp,-M*) own=1 ;;
    [!-]* | -) inputs=1 ;;
  esac
done
listing={read}/$$
if [ "$inputs" ]; then
  pwd > "$listing.folder"
  [ "$own" ] || set -- "$@" -MD -MF "$listing.compile"
  [ "$links" ] && set -- {link} "$@" {libraries} -Xlinker "--dependency-file=$listing.link"
fi
exec {compiler} "$@"
"""


def write(
    folder: Path, package: Path, tools: LockedTools, platform: Platform, root: Path
) -> dict[str, str]:
    """Write the programs into `folder`, which goes on PATH, and return their variables.

    `package` is the folder of `//wheelyard`, and `root` that of the project.
    """
    (folder / _READ).mkdir(exist_ok=True)
    scripts = _compilers(folder, package, tools, platform, root)
    gcc = tools.folder(tools.components.gcc(platform.arch)).name
    for name in _TOOLS:
        program = package / gcc / f"bin/{platform.arch.triple}-{name}"
        scripts[name] = f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n'
    for name, text in scripts.items():
        (folder / name).write_bytes(os.fsencode(text))
        (folder / name).chmod(0o755)
    # setuptools would reuse what another compiler left in build/. With its `force`, it would
    # replace an extension that setup.py has copied from Bazel with an empty one.
    for name in _BUILD_FOLDERS.values():
        shutil.rmtree(root / name, ignore_errors=True)
    settings = "".join(f"{key} = {name}\n" for key, name in _BUILD_FOLDERS.items())
    (folder / "setup.cfg").write_text(f"[build]\n{settings}", encoding="utf-8")
    unoptimized = {"CFLAGS": "-g", "CXXFLAGS": "-g"} if tools.components.config.instrument else {}
    return VARIABLES | unoptimized | {"DIST_EXTRA_CONFIG": str(folder / "setup.cfg")}


def _compilers(
    folder: Path, package: Path, tools: LockedTools, platform: Platform, root: Path
) -> dict[str, str]:
    config, wrappers = tools.components.config, f"{platform}_wrappers"
    _, sysroot, runtime, *clang = (
        tools.folder(one).name for one in tools.components.compiler(platform)
    )
    flags = Flags(str(package), wrappers, runtime, config.links_runtime_statically, bool(clang))
    cpu = config.cpu_of(platform)
    compiling = [f"--sysroot={package / sysroot}", *flags.compile, *flags.reproducible]
    compiling += [f"-ffile-prefix-map={root}=.", f"-ffile-prefix-map={files.cache_folder()}=cache"]
    compiling += [*(cpu.compiler_flags if cpu else ()), *["-g"] * config.debug_info]
    linking = [*flags.link, *(cpu.linker_flags if cpu and not clang else ())]
    if instrument := instruments.ALL.get(config.instrument):
        compiling, linking = [*compiling, *config.instrument_flags], [*linking, *instrument.link]
    own = ("clang", "clang++") if clang else ("gcc", "g++")
    return {
        name: _SCRIPT.format(
            read=shlex.quote(str(folder / _READ)),
            link=shlex.join(linking),
            # The C driver links C++ too, as setuptools may use it for that.
            libraries=shlex.join(["-Wl,--as-needed", *flags.libraries]),
            compiler=shlex.join([str(package / wrappers / names[0]), *compiling]),
        )
        for names in zip(own, ("cc", "c++"), ("gcc", "g++"), strict=True)
        for name in names
    }


def take_inputs(folder: Path) -> set[Path]:
    """The sources, headers and libraries that were read since the last call, and still exist."""
    found = set()
    for note in folder.glob(f"{_READ}/*.folder"):
        start = Path(os.fsdecode(note.read_bytes()).removesuffix("\n"))
        for listing in filter(Path.exists, map(note.with_suffix, (".compile", ".link"))):
            text = os.fsdecode(listing.read_bytes())
            if listing.suffix == ".link":  # It has a line for each, and ld escapes nothing.
                names = re.findall(r"(?m)^ +(.*?)(?: \\)?$", text)
            else:
                names = re.findall(r"(?:\\.|[^\s\\])+", text.partition(": ")[2])
            found |= {start / re.sub(r"\\([ #])", r"\1", name) for name in names}
            listing.unlink()
        note.unlink()
    return set(filter(Path.is_file, found))
