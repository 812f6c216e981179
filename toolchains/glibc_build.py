"""Cross-builds glibc into a sysroot, with locked programs alone and without root."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import console, cores, process
from wheelyard.core.errors import ToolchainError, UsageError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains import glibc_source, patches, sysroots
from wheelyard.toolchains.components import Component

_KERNEL_HEADERS = (
    *("asm", "asm-generic", "drm", "linux", "misc", "mtd"),
    *("rdma", "scsi", "sound", "video", "xen"),
)
_UNUSED = ("etc", "sbin", "var", "usr/bin", "usr/libexec", "usr/sbin", "usr/share")
_DEFAULT_FLAGS = ("--disable-werror", "--disable-profile", "CFLAGS=-O2", "CXX=false")


def build(
    component: Component,
    ingredients: Sequence[Path],
    series: Sequence[patches.Patch],
    folder: Path,
    log: Path,
    step: console.Step,
) -> None:
    """`ingredients` are the folders of `component.made_from`."""
    fetched, tools, gcc, prebuilt, host_gcc, host_sysroot = ingredients
    with tempfile.TemporaryDirectory(prefix="wheelyard-glibc-") as scratch:
        # The cache's path may hold spaces, so the build sees everything through links in here.
        work = Path(scratch).resolve()
        if not re.fullmatch(r"[\w/.+-]+", str(work), re.ASCII):
            raise UsageError(f"glibc's makefiles cannot work in {work}", "Set TMPDIR to /tmp.")
        glibc_source.unpack(fetched, component.settings.source, component.glibc, work / "source")
        patches.apply(series, work / "source", f"glibc {component.glibc}", "stdlib/abs.c")
        links = {"tools": tools, "gcc": gcc, "host-gcc": host_gcc, "host-sysroot": host_sysroot}
        for name, target in links.items():
            (work / name).symlink_to(target)
        _lay_out(work / "sysroot", prebuilt)
        _make(component, work, log, step)
        for unused in _UNUSED:
            shutil.rmtree(work / "sysroot" / unused, ignore_errors=True)
        shutil.copytree(work / "sysroot", folder, symlinks=True, dirs_exist_ok=True)
    sysroots.keep_links_inside(folder)
    _clear_owners_in_archives(folder, gcc / f"bin/{component.arch.triple}-objcopy")
    sysroots.strip_folders_from_linker_scripts(folder)
    if not (folder / "lib64/libc.so.6").is_file():
        raise ToolchainError(
            "the build of glibc installed no /lib64/libc.so.6", f"Its log is {log}"
        )


def _lay_out(sysroot: Path, prebuilt: Path) -> None:
    for root in (sysroot, sysroot / "usr"):
        (root / "lib64").mkdir(parents=True)
        (root / "lib").symlink_to("lib64")  # This GCC looks for start files through it.
    for name in _KERNEL_HEADERS:
        if (headers := prebuilt / "usr/include" / name).is_dir():
            shutil.copytree(headers, sysroot / "usr/include" / name)


def _make(component: Component, work: Path, log: Path, step: console.Step) -> None:
    host, triple = component.made_from[0].arch, component.arch.triple
    configure = [
        "../source/configure",
        "--prefix=/usr",
        f"--host={triple}",
        # A vendor of its own makes it a cross build always, so that nothing of it is run.
        f"--build={host.spelled.gcc}-build-linux-gnu",
        f"--with-headers={work}/sysroot/usr/include",
        f"CC={_compiler(component.arch)} -ffile-prefix-map={work}=.",
        f"BUILD_CC={_compiler(host)} --sysroot={work}/host-sysroot",
        *_DEFAULT_FLAGS,
        *component.settings.configure,
    ]
    make = ["make", "--silent", "--print-directory", f"-j{cores.usable()}"]
    env = {
        "PATH": ":".join(f"{work}/{name}/bin" for name in ("tools", "gcc", "host-gcc")),
        "BISON_PKGDATADIR": f"{work}/tools/share/bison",
        "M4": f"{work}/tools/bin/m4",
        "CONFIG_SHELL": f"{work}/tools/bin/bash",
        "LC_ALL": "C",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "SOURCE_DATE_EPOCH": "0",
        "TMPDIR": str(work),
        "TZ": "UTC",
    }
    (work / "build").mkdir()
    log.unlink(missing_ok=True)
    entered: set[str] = set()

    def show(line: str) -> None:
        found = re.search(r"Entering directory '.*/source/(\w+)'", line)
        if found and found[1] not in entered:
            entered.add(found[1])
            step.show(found[1])

    phases = {"configure": configure, "make": make, "make install": [*make, "install"]}
    phases["make install"].append(f"DESTDIR={work}/sysroot")
    for phase, command in phases.items():
        step.show(phase)
        if process.run_logged(command, log, show, cwd=work / "build", env=env) != 0:
            raise ToolchainError(
                f"{phase} failed for {component.name}:\n{_first_error(log)}",
                f"The whole log is {log}",
            )


def _clear_owners_in_archives(sysroot: Path, objcopy: Path) -> None:
    """ar records the user and the umask, and each link's key in a remote cache would hold them."""
    for path in sysroot.glob("usr/lib64/*.a"):
        if not path.is_symlink() and path.read_bytes().startswith(b"!<arch>"):
            command: process.Command = [objcopy, "--enable-deterministic-archives", path]
            process.output_of(command, ToolchainError, f"cannot rewrite {path.name}", env={})


def _compiler(arch: Arch) -> str:
    return f"{arch.triple}-gcc -no-canonical-prefixes"


def _first_error(log: Path) -> str:
    """Parallel jobs go on after the one that failed, so the log's end need not show it."""
    lines = log.read_text("utf-8").splitlines()
    errors = (n for n, line in enumerate(lines) if re.search(r"error: |\*\*\* ", line))
    first = next(errors, None)
    return process.tail(log) if first is None else "\n".join(lines[max(first - 5, 0) : first + 15])
