"""Cross-build glibc into a sysroot, using only locked programs and without root."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import console, cores, files, process
from wheelyard.core.errors import ToolchainError, UsageError
from wheelyard.core.platforms import Arch
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.glibc import patches, sysroots, tarball

_KERNEL_HEADERS = (
    *("asm", "asm-generic", "drm", "linux", "misc", "mtd"),
    *("rdma", "scsi", "sound", "video", "xen"),
)
_UNUSED = ("etc", "sbin", "var", "usr/bin", "usr/libexec", "usr/sbin", "usr/share")
_DEFAULT_FLAGS = ("--disable-werror", "--disable-profile", "CFLAGS=-O2", "CXX=false")


def build(
    component: Component,
    inputs: Sequence[Path],
    series: Sequence[patches.Patch],
    folder: Path,
    log: Path,
    step: console.Step,
) -> None:
    """`inputs` are the folders of `component.made_from`."""
    source, tools, gcc, prebuilt, host_gcc, host_sysroot = inputs
    with tempfile.TemporaryDirectory(prefix="wheelyard-glibc-") as scratch:
        # The cache's path may contain spaces, so the build reaches its inputs through symlinks.
        work = Path(scratch).resolve()
        if not re.fullmatch(r"[\w/.+-]+", str(work), re.ASCII):
            raise UsageError(f"glibc's makefiles cannot work in {work}", "Set TMPDIR to /tmp.")
        tarball.unpack(source, component.glibc_config.source, component.glibc, work / "source")
        patches.apply(series, work / "source", f"glibc {component.glibc}", "stdlib/abs.c")
        links = {"tools": tools, "gcc": gcc, "host-gcc": host_gcc, "host-sysroot": host_sysroot}
        files.write_tree(work, {}, {name: str(target) for name, target in links.items()})
        _create_sysroot(work / "sysroot", prebuilt)
        _make(component, work, log, step)
        for unused in _UNUSED:
            shutil.rmtree(work / "sysroot" / unused, ignore_errors=True)
        shutil.copytree(work / "sysroot", folder, symlinks=True, dirs_exist_ok=True)
    sysroots.keep_links_inside(folder)
    _clear_owners_in_archives(folder, gcc / f"bin/{component.arch.triple}-objcopy")
    sysroots.strip_folders_from_linker_scripts(folder)
    if not (folder / "lib64/libc.so.6").is_file():
        raise ToolchainError("the glibc build installed no /lib64/libc.so.6", f"Its log is {log}")


def _create_sysroot(sysroot: Path, prebuilt: Path) -> None:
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
        # A distinct vendor forces a cross build, so that no built program is run.
        f"--build={host.spelled.gcc}-build-linux-gnu",
        f"--with-headers={work}/sysroot/usr/include",
        f"CC={_compiler(component.arch)} -ffile-prefix-map={work}=.",
        f"BUILD_CC={_compiler(host)} --sysroot={work}/host-sysroot",
        *_DEFAULT_FLAGS,
        *component.glibc_config.configure,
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

    install = [*make, "install", f"DESTDIR={work}/sysroot"]
    for phase, command in (("configure", configure), ("make", make), ("make install", install)):
        step.show(phase)
        if process.run_logged(command, log, show, cwd=work / "build", env=env) != 0:
            raise ToolchainError(
                f"{phase} failed for {component.name}:\n{_first_error(log)}",
                f"The whole log is {log}",
            )


def _clear_owners_in_archives(sysroot: Path, objcopy: Path) -> None:
    """ar records the user and the umask, which would change each link's remote cache key."""
    for path in sysroot.glob("usr/lib64/*.a"):
        if not path.is_symlink() and path.read_bytes().startswith(b"!<arch>"):
            command: process.Command = [objcopy, "--enable-deterministic-archives", path]
            process.output_of(command, ToolchainError, f"cannot rewrite {path.name}", env={})


def _compiler(arch: Arch) -> str:
    return f"{arch.triple}-gcc -no-canonical-prefixes"


def _first_error(log: Path) -> str:
    """Parallel jobs continue after a failure, so the end of the log may not show it."""
    lines = log.read_text("utf-8").splitlines()
    for number, line in enumerate(lines):
        if re.search(r"error: |\*\*\* ", line):
            return "\n".join(lines[max(number - 5, 0) : number + 15])
    return process.tail(log)
