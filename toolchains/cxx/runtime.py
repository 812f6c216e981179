"""Make the libraries that the compiler adds to a link, for each value of `cxx-runtime`.

The component has these folders:

- `link/` decides what `-lstdc++` and `-lgcc_s` mean.
- `standalone/` overrides it for a program that loads none of the project's libraries.
- `lib/` has the shared libraries that tests load, and that repair bundles.
- `include/` has Clang's OpenMP headers.
"""

import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import files, instruments, process
from wheelyard.core.errors import ToolchainError
from wheelyard.core.platforms import Arch, host_arch
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.cxx import symbol_tables

LIBSTDCXX = "libstdc++_wheelyard.so"
"""The private libstdc++. Its name and symbol version keep it apart from the system's."""
BUNDLED = (LIBSTDCXX, "libatomic.so.1", "libgomp.so.1", "libomp.so", "libquadmath.so.0")
SHARED_VARIABLES = (
    "_ZZNSt8__detail18__waiter_pool_base6_S_for*",
    "_ZZNSt*_S_get_mutex*",
    "_ZNSb*_S_empty_rep_storageE",
)
"""Variables that libstdc++'s headers define in each binary, and that binaries must share.

They are the table behind atomic::wait and latch, osyncstream's mutexes, and old-ABI empty strings.
"""

_Ceilings = Mapping[str, tuple[int, ...]]
# The newest symbol versions that manylinux allows. A test compares them with auditwheel's.
LIBGCC_CEILINGS: _Ceilings = {"GCC": (4, 7, 0), "GLIBC": (2, 17)}
LIBSTDCXX_CEILINGS: dict[str, _Ceilings] = {
    "2.28": {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)},
    "2.34": {"GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13)},
}

# Exceptions and thread cancellation need one unwinder in the process, so it is the system's.
_LIBGCC = "-lgcc AS_NEEDED(-lgcc_s_system)"
# A line of `readelf --dyn-syms --wide` for a defined symbol with a numbered version.
_EXPORT = re.compile(
    r"(?m)^ *\d+: \w+ +(?P<size>\w+) (?P<type>\w+) +\w+ +DEFAULT +\d+ "
    r"(?P<name>\w+)@@?(?P<family>[A-Z]+)_(?P<number>[\d.]+)$"
)
_SECTIONS = {
    "FUNC": (".text", "function"),
    "OBJECT": (".data", "object"),
    "TLS": ('.section .tbss,"awT",%nobits', "tls_object"),
}
# conda-forge's libstdc++ would look for time zones beside itself.
_ZONEINFO = (
    '__attribute__((visibility("hidden"))) '
    'const char *_ZN9__gnu_cxx21zoneinfo_dir_overrideEv(void) { return "/usr/share/zoneinfo"; }'
)


@dataclass(frozen=True)
class Linker:
    """GCC and a stock sysroot for one architecture, and the component's own folder."""

    arch: Arch
    gcc: Path
    sysroot: Path
    folder: Path

    def find(self, name: str) -> Path | None:
        """Find one of GCC's libraries. A native GCC keeps its shared ones in `lib/`."""
        candidates = [*self.gcc.glob(f"lib/gcc/*/*/{name}")]
        if self.arch == host_arch():
            candidates.append(self.gcc / "lib" / name)
        return next(filter(Path.exists, candidates), None)

    def run(self, tool: str, *arguments: str | Path, cwd: Path | None = None) -> bytes:
        command = [self.gcc / f"bin/{self.arch.triple}-{tool}", *arguments]
        failure = f"{tool} cannot prepare the C++ runtime"
        return process.output_of(command, ToolchainError, failure, cwd=cwd, env={})

    def link(self, output: Path, soname: str, inputs: Mapping[str, str], *flags: str) -> None:
        """Link a shared library. `inputs` has its one source, then `versions.lds` and others."""
        with tempfile.TemporaryDirectory() as scratch:
            files.write_tree(Path(scratch), inputs)
            common = [f"--sysroot={self.sysroot}", f"-L{self.folder / 'link'}", "-fPIC", "-shared"]
            common += [f"-Wl,-soname,{soname},--version-script=versions.lds", next(iter(inputs))]
            self.run("gcc", *common, *flags, "-o", output.absolute(), cwd=Path(scratch))


def is_bundled(member: str) -> bool:
    """Whether a wheel's member is one of these libraries, as repair names them."""
    parent, _, file_name = member.rpartition("/")
    stems = tuple(f"{library.partition('.')[0]}-" for library in BUNDLED)
    return parent.endswith(".libs") and file_name.startswith(stems)


def install(component: Component, inputs: Sequence[Path], folder: Path) -> None:
    """`inputs` are the folders of `component.made_from`."""
    gcc, sysroot, *openmp = inputs
    linker, mode = Linker(component.arch, gcc, sysroot, folder), component.variant.partition("-")[0]
    for name in ("include", "lib", "link"):
        (folder / name).mkdir()
    # Under qemu, no system supplies the last two.
    for_qemu = () if component.arch == host_arch() else ("libgcc_s.so.1", "libstdc++.so.6")
    for library in filter(None, map(linker.find, (*BUNDLED, *for_qemu))):
        shutil.copyfile(library, folder / "lib" / library.name)
    for prefix in openmp:
        for path in (*prefix.glob("lib/libomp.so"), *prefix.glob("include/*.h")):
            shutil.copyfile(path, folder / path.relative_to(prefix))
    if mode == "sanitized":
        _add_sanitizers(linker)
    if mode in ("sanitized", "static"):
        return
    _link_stub(linker, "libgcc_s.so.1", LIBGCC_CEILINGS, folder / "link/libgcc_s_system.so")
    files.write_tree(folder, {"link/libgcc_s.so": f"INPUT({_LIBGCC})\n"})
    if mode == "system":
        _split_libstdcxx(linker, LIBSTDCXX_CEILINGS[component.glibc])
        system = "AS_NEEDED(-lstdc++_system)"
        scripts = {"link": f"{system} -lstdc++_nonshared {system}"}
    else:
        link_libstdcxx(linker, folder / "lib" / LIBSTDCXX)
        scripts = {"link": f"AS_NEEDED(-l:{LIBSTDCXX})", "standalone": "-l:libstdc++.a"}
    for name, script in scripts.items():
        files.write_tree(folder / name, {"libstdc++.so": f"INPUT({script} {_LIBGCC})\n"})


def _add_sanitizers(linker: Linker) -> None:
    """They intercept functions of the plain libstdc++, so the process must have no other."""
    names = (one.library for one in instruments.SANITIZERS.values())
    for library in filter(None, map(linker.find, (*names, "libgcc_s.so.1", "libstdc++.so.6"))):
        shutil.copyfile(library, linker.folder / "lib" / library.name)
    files.write_tree(linker.folder, {"link/libstdc++.so": "INPUT(AS_NEEDED(-l:libstdc++.so.6))\n"})


def link_libstdcxx(linker: Linker, output: Path, symbols: Collection[str] | None = None) -> None:
    """Link the private libstdc++ from libstdc++.a: all of it, or only what `symbols` need."""
    if symbols is None:
        exports, archive = "global: *;", "--whole-archive -l:libstdc++.a --no-whole-archive"
    else:
        # A project may replace operator new and delete, also for the runtime's own use.
        exports = f"global: {'; '.join([*sorted(symbols), '_Zn[aw]*', '_Zd[al]*'])}; local: *;"
        archive = "".join(f"-u {name}\n" for name in sorted(symbols)) + "-l:libstdc++.a"
    inputs = {
        "zoneinfo.c": _ZONEINFO,
        "versions.lds": f"WHEELYARD000_1 {{ {exports} }};",
        "archive": archive,
    }
    flags = (
        # It binds its own functions. Its data stays replaceable, for programs' copy relocations.
        "-Wl,--dynamic-list-data,--dynamic-list-cpp-new",
        "-Wl,--build-id=sha1",
        "-Wl,--gc-sections,-z,defs,-z,nodelete,-z,relro,-z,now,@archive",
        *("-lm", "-ldl", "-pthread", "-shared-libgcc"),
    )
    linker.link(output, LIBSTDCXX, inputs, *flags)
    symbol_tables.weaken_unique_symbols(output)


def _split_libstdcxx(linker: Linker, ceilings: _Ceilings) -> None:
    """Link the system's libstdc++ for what every system has, and an archive for the rest.

    The archive must define nothing that the system does, or a binary would get its own `cout`.
    """
    link, whole = linker.folder / "link", linker.find("libstdc++.a")
    assert whole, "every GCC has it"
    provided = _link_stub(linker, "libstdc++.so.6", ceilings, link / "libstdc++_system.so")
    (link / "libstdc++_nonshared.a").write_bytes(
        symbol_tables.undefine(whole.read_bytes(), provided)
    )
    linker.run("ranlib", "-D", link / "libstdc++_nonshared.a")


def _link_stub(linker: Linker, soname: str, ceilings: _Ceilings, output: Path) -> Collection[str]:
    """Link an empty library with the symbols that the oldest allowed system has. Return them."""
    real, newest = linker.find(soname), dict[str, re.Match[str]]()
    assert real, "every GCC has it"
    exports = _EXPORT.finditer(linker.run("readelf", "--dyn-syms", "--wide", real).decode())
    for export in sorted(exports, key=_version_of):
        if _version_of(export) <= ceilings.get(export["family"], ()):
            newest[export["name"]] = export
    # Without `.file`, the library would record the name of a temporary file.
    assembly = '.file "stub.s"\n.section .note.GNU-stack,"",%progbits\n'
    versions = defaultdict(list)
    for name, export in newest.items():
        (section, kind), size = _SECTIONS[export["type"]], export["size"]
        assembly += f"{section}\n.balign 16\n.globl {name}\n.type {name},%{kind}\n"
        assembly += f".size {name},{size}\n{name}: .zero {size if kind != 'function' else 4}\n"
        versions[f"{export['family']}_{export['number']}"].append(name)
    script = "".join(f"{node} {{ {'; '.join(names)}; }};\n" for node, names in versions.items())
    linker.link(output, soname, {"stub.s": assembly, "versions.lds": script}, "-nostdlib")
    return newest.keys()


def _version_of(export: re.Match[str]) -> tuple[int, ...]:
    return tuple(map(int, export["number"].split(".")))
