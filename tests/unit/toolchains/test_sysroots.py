from pathlib import Path

from support.projects import write_files
from wheelyard.toolchains.glibc import sysroots


def test_absolute_symlinks_become_relative_and_dangling_ones_are_removed(tmp_path):
    write_files(tmp_path, {"lib64/libc.so.6": "", "usr/file": ""})
    (tmp_path / "usr/libc.so").symlink_to("/lib64/libc.so.6")
    (tmp_path / "usr/dangling").symlink_to("absent")
    sysroots.keep_links_inside(tmp_path)
    assert (tmp_path / "usr/libc.so").readlink() == Path("../lib64/libc.so.6")
    assert not (tmp_path / "usr/dangling").is_symlink()


def test_only_linker_scripts_lose_their_folders(tmp_path):
    group = "GROUP ( /lib64/libc.so.6 AS_NEEDED(/lib64/ld.so) )"
    write_files(
        tmp_path, {"usr/lib/libc.so": f"/* GNU ld script {group}", "usr/lib/libm.so": group}
    )
    sysroots.strip_folders_from_linker_scripts(tmp_path)
    assert (tmp_path / "usr/lib/libc.so").read_text().endswith("( libc.so.6 AS_NEEDED(ld.so) )")
    assert (tmp_path / "usr/lib/libm.so").read_text() == group
