"""Make wheels, sdists and binaries as other tools would, and install them with pip."""

import base64
import gzip
import hashlib
import io
import os
import stat
import subprocess
import sys
import tarfile
import zipfile

import msgspec
from elftools.elf.elffile import ELFFile

from support.projects import AARCH64, X86_64, load_tiny
from wheelyard.release.dist import files as dist_files
from wheelyard.release.dist.files import DistFile
from wheelyard.toolchains.locked_tools import LockedTools


def make_wheel(
    folder,
    version="1.0",
    *,
    name="tiny",
    tag="py3-none-any",
    files=None,
    fields="",
    hashed=False,
    mode=stat.S_IFREG | 0o755,
):
    """`mode` is that of its ELF files."""
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    members = {
        f"{name}.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{fields}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    } | (files or {})
    rows = [record_row(*member) if hashed else f"{member[0]},,\n" for member in members.items()]
    members.setdefault(f"{info}/RECORD", "".join(rows) + f"{info}/RECORD,,\n")
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            entry = zipfile.ZipInfo(member)
            if content[:4] == b"\x7fELF":
                entry.external_attr = mode << 16
            archive.writestr(entry, content)
    return DistFile.load(path)


def record_row(name, content):
    content = content.encode() if isinstance(content, str) else content
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


class Compilers:
    """wheelyard's compilers for glibc 2.17, run in one folder."""

    def __init__(self, folder):
        project = load_tiny(folder, platforms=[X86_64, AARCH64])
        self.folder, self._store = project.root, LockedTools(project.distributions[0])
        self.platforms = {one.platform.arch: one.platform for one in project.config.matrix}

    def _install(self, *parts):
        self._store.install(parts)
        return map(self._store.folder, parts)

    def tool(self, name, arch="x86_64"):
        parts = self._store.components
        if name == "patchelf":
            return next(self._install(parts.patchelf)) / "bin/patchelf"
        gcc, *_ = self._install(*parts.compiler(self.platforms[arch]))
        return gcc / f"bin/{arch}-conda-linux-gnu-{name}"

    def sysroot(self, arch="x86_64"):
        _, sysroot, _ = self._install(*self._store.components.compiler(self.platforms[arch]))
        return sysroot

    def link(self, path, source, *flags, arch="x86_64", shared=True):
        """Compile and link C source. Each library in `flags` becomes needed, even if unused."""
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        command = [self.tool("gcc", arch), f"--sysroot={self.sysroot(arch)}", "-fPIC"]
        if shared:
            command.append("-shared")
        command += ["-x", "c", "-", "-x", "none", "-L.", "-Wl,--no-as-needed", *flags]
        subprocess.run([*command, "-o", path], input=source.encode(), cwd=self.folder, check=True)
        return path


def read_elf(path):
    return ELFFile(io.BytesIO(path.read_bytes()))


def make_sdist(folder, version="1.0", *, fields="", inside="PKG-INFO"):
    folder.mkdir(parents=True, exist_ok=True)
    content = f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n{fields}".encode()
    path = folder / f"tiny-{version}.tar.gz"
    with gzip.GzipFile(path, "w", mtime=0) as file, tarfile.open(fileobj=file, mode="w") as archive:
        for name in (inside, "setup.cfg"):
            member = tarfile.TarInfo(f"tiny-{version}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return dist_files.find(path)[0]


def with_record(wheel, **fields):
    recorded = DistFile(wheel.path, msgspec.structs.replace(wheel.record, **fields))
    recorded.save_record()
    return recorded


def pip_install(target, *words):
    """Ignore this machine's pip settings, so that only the given source is used."""
    command = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install"]
    done = subprocess.run(
        [*command, "--no-cache-dir", f"--target={target}", *words],
        env=os.environ | {"PIP_CONFIG_FILE": os.devnull},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
