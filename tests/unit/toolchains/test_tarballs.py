import io
import stat
import tarfile
from tarfile import CHRTYPE, DIRTYPE, FIFOTYPE, LNKTYPE, REGTYPE, SYMTYPE

import pytest

from wheelyard.toolchains.glibc import tarball


def extract(folder, *members):
    """Each member is a name, a type, and a file's text or a link's target."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, text in members:
            info = tarfile.TarInfo(name)
            info.type, info.mtime, info.mode = kind, 1000, 0o4777 if name.endswith(".sh") else 0o2
            if kind == REGTYPE:
                info.size = len(text)
            else:
                info.linkname = text
            archive.addfile(info, io.BytesIO(text.encode()))
    stream.seek(0)
    with tarfile.open(fileobj=stream) as archive:
        tarball.extract(archive, folder)


def test_files_and_links_keep_their_times_but_not_odd_modes(tmp_path):
    extract(
        tmp_path / "out",
        *(("./", DIRTYPE, ""), ("a/empty", DIRTYPE, ""), ("a/b/link", SYMTYPE, "../run.sh")),
        *(("a/run.sh", REGTYPE, "run"), ("/rooted", REGTYPE, "text"), ("hard", LNKTYPE, "/rooted")),
    )
    found = {}
    for name in ("a/b/link", "rooted", "hard"):
        path = tmp_path / "out" / name
        found[name] = path.read_text(), stat.S_IMODE(path.stat().st_mode), path.stat().st_mtime
    plain = "text", 0o644, 1000
    assert found == {"a/b/link": ("run", 0o755, 1000), "rooted": plain, "hard": plain}
    assert (tmp_path / "out/a/b/link").is_symlink()
    assert (tmp_path / "out/a/empty").is_dir()


@pytest.mark.parametrize(
    "members",
    [
        [("../kept", REGTYPE, "changed")],
        [("a/../../new", DIRTYPE, "")],
        [("link", SYMTYPE, "../kept")],
        [("link", SYMTYPE, "{tmp_path}/kept")],
        [("link", SYMTYPE, ".."), ("link/kept", REGTYPE, "changed")],
        [("link", SYMTYPE, "../kept"), ("link", REGTYPE, "changed")],
        [("link", SYMTYPE, ".."), ("link/new", SYMTYPE, "kept")],
        [("up", SYMTYPE, "here/.."), ("here", SYMTYPE, ".")],
        [("hard", LNKTYPE, "../kept")],
        [("hard", LNKTYPE, "{tmp_path}/kept")],
        [("file", REGTYPE, ""), ("file/below", REGTYPE, "")],
        [("pipe", FIFOTYPE, "")],
        [("device", CHRTYPE, "")],
    ],
)
def test_nothing_leads_outside(tmp_path, members):
    (tmp_path / "kept").write_text("kept")
    filled = [(name, kind, text.format(tmp_path=tmp_path)) for name, kind, text in members]
    with pytest.raises(tarball.UnsafeMember):
        extract(tmp_path / "out", *filled)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "out"]
    assert (tmp_path / "kept").read_text() == "kept"
    assert [path for path in tmp_path.rglob("*") if path.is_symlink()] == []
