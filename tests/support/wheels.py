"""Wheels as another tool would make them, and pip to install them."""

import gzip
import io
import os
import subprocess
import sys
import tarfile
import zipfile

import msgspec

from wheelyard.release.distributions import find_sdists
from wheelyard.release.record import Wheel


def make_wheel(folder, version="1.0", *, name="tiny", tag="py3-none-any", files=None, fields=""):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    members = {
        f"{name}.py": f"VERSION = {version!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{fields}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    } | (files or {})
    members.setdefault(
        f"{info}/RECORD", "".join(f"{one},,\n" for one in [*members, f"{info}/RECORD"])
    )
    path = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(zipfile.ZipInfo(member), content)
    return Wheel.load(path)


def make_sdist(folder, version="1.0", *, fields="", inside="PKG-INFO"):
    folder.mkdir(parents=True, exist_ok=True)
    content = f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n{fields}".encode()
    path = folder / f"tiny-{version}.tar.gz"
    with gzip.GzipFile(path, "w", mtime=0) as file, tarfile.open(fileobj=file, mode="w") as archive:
        for name in (inside, "setup.cfg"):
            member = tarfile.TarInfo(f"tiny-{version}/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return find_sdists(path)[0]


def with_record(wheel, **fields):
    recorded = Wheel(wheel.path, msgspec.structs.replace(wheel.record, **fields))
    recorded.save_record()
    return recorded


def pip_install(target, *words):
    """With none of this machine's settings, so that only the named source can serve."""
    command = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "install"]
    done = subprocess.run(
        [*command, "--no-cache-dir", f"--target={target}", *words],
        env=os.environ | {"PIP_CONFIG_FILE": os.devnull},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
