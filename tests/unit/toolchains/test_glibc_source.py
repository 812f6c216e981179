import pytest

from support import glibcs
from wheelyard.core import console
from wheelyard.core.config_tables import Glibc
from wheelyard.core.errors import ToolchainError, WheelyardError
from wheelyard.toolchains.glibc import tarball as glibc_source


def fetch_and_unpack(tarball, **settings):
    folder = tarball.parent / "fetched"
    folder.mkdir()
    with console.step("Fetch") as step:
        glibc_source.fetch(Glibc(**glibcs.settings_for(tarball, **settings)), folder, folder, step)
    glibc_source.unpack(folder, tarball.name, "2.36", tarball.parent / "source")


def test_the_tarballs_top_folder_becomes_the_source(tmp_path):
    fetch_and_unpack(glibcs.write_miniature(tmp_path / "glibc.tar", "2.36.1"))
    assert (tmp_path / "source/configure").is_file()


def test_a_local_tarball_with_another_hash_is_refused(tmp_path):
    with pytest.raises(ToolchainError, match="has the hash"):
        fetch_and_unpack(glibcs.write_miniature(tmp_path / "glibc.tar", "2.36"), sha256="0" * 64)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: glibcs.write_miniature(path, "2.31"), "is glibc 2.31, not 2.36"),
        (lambda path: glibcs.write_miniature(path, "none"), "is not glibc's source"),
        (lambda path: path.write_bytes(b"<html>"), "cannot be unpacked"),
    ],
)
def test_a_wrong_tarball_names_the_cause(tmp_path, write, cause):
    write(tmp_path / "glibc.tar")
    with pytest.raises(WheelyardError, match=cause):
        fetch_and_unpack(tmp_path / "glibc.tar")
