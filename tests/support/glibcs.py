"""Patches, and tarballs of glibc's source."""

import difflib
import hashlib
import io
import shutil
import subprocess
import tarfile
from pathlib import Path


def diff(name, before, after):
    lines = (text.splitlines(keepends=True) for text in (before, after))
    return "".join(
        difflib.unified_diff(*lines, f"a/{name}" if before else "/dev/null", f"b/{name}")
    )


def settings_for(tarball, **more):
    return {
        "source": str(tarball),
        "sha256": hashlib.sha256(tarball.read_bytes()).hexdigest(),
    } | more


def write_miniature(path, version="2.28", makefile=""):
    """Write a source tarball that builds quickly. Its libc has one function, which returns 1."""
    files = {
        "version.h": f'#define VERSION "{version}"\n',
        "answer.c": "int answer(void) {\n  return 1;\n}\n",
        "configure": """#!/bin/sh
for word; do case $word in CC=*|CFLAGS=*) echo "$word";; esac; done > Makefile
cat ../source/Makefile.in >> Makefile
{ printf '%s\\n' "$@"; env; } > given
""",
        "Makefile.in": makefile
        or """libc.so.6:
\t$(CC) $(CFLAGS) -g -shared -nostdlib ../source/answer.c -o $@
\t$(CC) -c ../source/answer.c
\taarch64-conda-linux-gnu-ar crU libc.a answer.o
install:
\tcp libc.so.6 $(DESTDIR)/lib64
\tcp libc.a $(DESTDIR)/usr/lib64
\tcp given ../source/answer.c $(DESTDIR)/usr
\tln -s /lib64/libc.so.6 $(DESTDIR)/usr/lib64/libc.so
""",
    }
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(f"glibc/{name}")
            info.size, info.mode = len(text), 0o755
            archive.addfile(info, io.BytesIO(text.encode()))
    return path


def fetch_debian_source(folder):
    """Download and extract the tarball in Debian's glibc-source package, without root."""
    for name in ("sources", "lists/partial", "cache"):
        (folder / name).mkdir(parents=True)
    for source_list in (
        *Path("/etc/apt").glob("sources.list"),
        *Path("/etc/apt").glob("*/debian.*"),
    ):
        if source_list.suffix in (".list", ".sources"):
            shutil.copy(source_list, folder / "sources")
    places = {"Etc::SourceList": "none", "Etc::SourceParts": "sources", "State::Lists": "lists"}
    places["Cache"] = "cache"
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={folder / name}" for key, name in places.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "download", "glibc-source"], cwd=folder, check=True)
    subprocess.run(["dpkg-deb", "--extract", next(folder.glob("*.deb")), folder], check=True)
    return next(folder.glob("usr/src/glibc/glibc-*.tar.xz"))
