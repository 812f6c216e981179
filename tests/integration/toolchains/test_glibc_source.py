"""Build glibc from source: a miniature one, and Debian's in a slow test."""

import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from support import cli, glibcs
from support.glibcs import diff
from support.projects import edit, load_tiny, write_tiny
from support.remote_caches import http_server
from support.wheels import read_elf
from wheelyard.core import project
from wheelyard.core.errors import ToolchainError, WheelyardError
from wheelyard.toolchains.lock import locking
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.python import venv

pytestmark = pytest.mark.slow

PLATFORM = "manylinux_2_36_aarch64"
ANSWER_2 = diff("answer.c", *(f"int answer(void) {{\n  return {n};\n}}\n" for n in (1, 2)))
QUICK = ["CFLAGS=-O1", "--disable-build-nscd", "--disable-nscd", "--disable-timezone-tools"]
# No programs, no character sets, no test helpers, and no static libc or libm: half of the work.
SHORTCUTS = {
    "Makeconfig": (
        r"(?s)build-programs=yes(.*)(for-libc := )\S+(.*) iconvdata (.*? mathvec) support",
        r"build-programs=no\1\2.os\3 \4",
    ),
    "math/Makefile": (r"(?m)^extra-libs\s", r"libm-inhibit-o = .o\n\g<0>"),
}
_LOCKS = []


@pytest.fixture
def tarball(tmp_path):
    return glibcs.write_miniature(tmp_path / "glibc ü.tar.gz", "2.36")


def store_for(root, glibc):
    files = {"two.patch": ANSWER_2, "new.patch": diff("new", "", "a\n")}
    loaded = load_tiny(root, files, platforms=[PLATFORM], glibc={PLATFORM: glibc})
    if not _LOCKS:
        locking.lock(loaded, upgrade=False)
        _LOCKS.append(loaded.lock_path.read_bytes())
    loaded.lock_path.write_bytes(_LOCKS[0])
    return LockedTools(loaded.distributions[0])


def sysroot_of(store):
    return store.components.sysroot(store.components.config.target_platforms[0])


def built(root, glibc):
    store = store_for(root, glibc)
    store.install([sysroot_of(store)])
    return store.folder(sysroot_of(store))


def test_glibc_is_patched_configured_and_cross_built_without_host_tools(
    tmp_path, tarball, monkeypatch
):
    monkeypatch.setenv("CPPFLAGS", "-DFROM_THE_HOST")
    glibc = glibcs.settings_for(tarball, patches=["two.patch"], configure=["--with-text=a $(b)"])
    sysroot = built(tmp_path, glibc | {"source": tarball.name})
    assert "return 2" in (sysroot / "usr/answer.c").read_text()
    assert read_elf(sysroot / "lib64/libc.so.6")["e_machine"] == "EM_AARCH64"
    assert (sysroot / "usr/lib64/libc.so").readlink() == Path("../../lib64/libc.so.6")
    given = (sysroot / "usr/given").read_text()
    assert "\n--with-text=a $(b)\n" in given
    assert "FROM_THE_HOST" not in given
    assert "/usr/bin" not in given


def test_a_build_under_another_umask_gives_the_same_libraries(tmp_path, tarball):
    def libraries(umask):
        before = os.umask(umask)
        try:
            sysroot = built(tmp_path, glibcs.settings_for(tarball))
        finally:
            os.umask(before)
        found = [(sysroot / name).read_bytes() for name in ("lib64/libc.so.6", "usr/lib64/libc.a")]
        shutil.rmtree(sysroot)
        return found

    assert libraries(0o022) == libraries(0o077)


def test_the_digest_covers_each_input_but_not_the_tarballs_location(tmp_path, tarball):
    def folder(**more):
        store = store_for(tmp_path, glibcs.settings_for(tarball, **more))
        return store.folder(sysroot_of(store))

    changes = [{}, {"sha256": "0" * 64}, {"configure": ["--x"]}, {"patches": ["two.patch"]}]
    changes += [{"build-fixes": ["new.patch"]}]
    assert len({folder(**change) for change in changes}) == len(changes)
    assert folder(source="elsewhere.tar.gz") == folder()


def test_a_wheel_tests_glibc_has_build_fixes_but_no_patches_and_is_prebuilt_if_possible(
    tmp_path, tarball
):
    fixed = glibcs.settings_for(tarball) | {"build-fixes": ["new.patch"]}
    store = store_for(tmp_path, fixed | {"patches": ["two.patch"]})
    platform = store.components.config.target_platforms[0]
    assert store.components.stock_sysroot(platform, "2.34").name == "sysroot-manylinux_2_34_aarch64"
    unpatched = store_for(tmp_path, fixed)
    stock = store.folder(store.components.stock_sysroot(platform, "2.35"))
    assert stock == unpatched.folder(sysroot_of(unpatched)) != store.folder(sysroot_of(store))


def test_a_download_is_checked_and_kept(tmp_path):
    tarball = glibcs.write_miniature(tmp_path / "glibc.tar.gz", "2.36.1")
    with http_server() as server:
        glibc = glibcs.settings_for(tarball, source=f"{server.url}/glibc.tar.gz")
        with pytest.raises(ToolchainError, match=r"cannot download .*404"):
            built(tmp_path, glibc)
        server.objects["/glibc.tar.gz"] = b"other bytes"
        with pytest.raises(ToolchainError, match="has the hash"):
            built(tmp_path, glibc)
        server.objects["/glibc.tar.gz"] = tarball.read_bytes()
        built(tmp_path, glibc)
    assert (
        "return 2"
        in (built(tmp_path, glibc | {"patches": ["two.patch"]}) / "usr/answer.c").read_text()
    )


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: glibcs.write_miniature(path, "2.31"), "is glibc 2.31, not 2.36"),
        (lambda path: glibcs.write_miniature(path, "2.36", "a: b\n"), r"(?s)make failed.*No rule"),
        (lambda path: glibcs.write_miniature(path, "2.36", "install:\n"), "installed no"),
    ],
)
def test_a_source_that_gives_no_sysroot_names_the_cause(tmp_path, write, cause):
    write(tmp_path / "glibc.tar")
    with pytest.raises(WheelyardError, match=cause):
        built(tmp_path, glibcs.settings_for(tmp_path / "glibc.tar"))


def patch_of(tarball, edits):
    """Generate the patch from the tarball, so that it fits whichever version Debian has."""
    patch = ""
    with tarfile.open(tarball) as archive:
        for member in archive:
            if (name := member.name.partition("/")[2]) in edits:
                before = archive.extractfile(member).read().decode()
                after, count = re.subn(*edits.pop(name), before, count=1)
                assert count == 1, name
                patch += diff(name, before, after)
    assert not edits
    return patch


@pytest.mark.skipif(not shutil.which("apt-get"), reason="it takes Debian's glibc-source package")
def test_a_wheel_builds_against_a_patched_debian_glibc_but_must_not_need_the_patch(
    tmp_path, workspace
):
    tarball = glibcs.fetch_debian_source(tmp_path)
    version = tarball.name.split("-")[1].removesuffix(".tar.xz")
    platform = f"manylinux_{version.replace('.', '_')}_aarch64"
    edits = {
        "version.h": ('"stable"', '"patched"'),
        "stdlib/abs.c": (r"\Z", "\nint yard (void);\nint yard (void) { return 9; }\n"),
        "stdlib/Versions": (r"(GLIBC_2\.0 {\n)", r"\1    yard;\n"),
    }
    glibc = glibcs.settings_for(tarball, patches=["a.patch"], configure=QUICK)
    files = {"a.patch": patch_of(tarball, edits | SHORTCUTS).replace("\n", "\r\n")}
    check = "import tiny; assert tiny.answer == ord('s')"
    settings = {"platforms": [platform], "glibc": {platform: glibc}}
    write_tiny(workspace, files, wheel_test={"command": ["python", "-c", check]}, **settings)
    release = "#include <gnu/libc-version.h>\n#define ANSWER *gnu_get_libc_release()"
    edit(workspace / "ext.c", "#define ANSWER 42", release)
    cli.run("toolchains.lock", cwd=workspace)

    (record,) = cli.run_json("release", cwd=workspace)["wheels"]
    assert record["wheel"].endswith(f"-{platform}.whl")
    assert cli.checks_of(record)["tests"]["status"] == "passed"
    assert cli.checks_of(record)["command"]["status"] == "passed"

    loaded = project.find(workspace)
    store = LockedTools(loaded.distributions[0])
    sysroot = store.folder(sysroot_of(store))
    links = [path for path in sysroot.rglob("*") if path.is_symlink()]
    assert not any(link.readlink().is_absolute() for link in links)
    assert {link.resolve(strict=True).is_relative_to(sysroot) for link in links} == {True}
    python = venv.create(tmp_path / "environment", loaded.config.matrix[0], store, sysroot)
    zipfile.ZipFile(workspace / "dist" / record["wheel"]).extractall(tmp_path)
    show = "import platform, tiny; print(chr(tiny.answer), platform.libc_ver()[1])"
    assert (
        subprocess.check_output([python, "-c", show], cwd=tmp_path, text=True) == f"p {version}\n"
    )

    edit(workspace / "ext.c", release, "int yard(void);\n#define ANSWER yard()")
    error = cli.error_of("build", cwd=workspace)
    assert "tiny/_ext.so needs yard@GLIBC_2.17, which a stock glibc lacks" in error
