"""What `publish` refuses before it writes."""

import pytest

from support import cli
from support.wheels import make_sdist, make_wheel


def cut_short(distribution):
    distribution.path.write_bytes(distribution.path.read_bytes()[:-6])


def recording(row):
    return {"tiny-1.0.dist-info/RECORD": f"{row},1\r\n"}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda to: cut_short(make_wheel(to)), "cannot be read as a wheel"),
        (lambda to: make_wheel(to, files=recording("tiny.py,sha256=AA")), "tiny.py does not have"),
        (lambda to: make_wheel(to, files=recording("gone.py,sha256=AA")), "it lacks gone.py"),
        (lambda to: cut_short(make_sdist(to)), "tiny-1.0.tar.gz is corrupt"),
        (lambda to: make_sdist(to, inside="README"), "no PKG-INFO"),
        (lambda to: make_sdist(to, "2.0"), "several versions: 1.0 ("),
        (lambda to: make_sdist(to, "2.0").path.rename(to / "tiny-1.0.tar.gz"), "is tiny 2.0"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(tmp_path, spoil, cause):
    make_wheel(tmp_path, tag="py2-none-any")
    spoil(tmp_path)
    assert cause in cli.error_of("publish", ".", "--to=out", cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_an_sdist_alone_needs_partial_and_wheels_in_subfolders_are_named(tmp_path):
    make_sdist(tmp_path)
    wheel = make_wheel(tmp_path / "linux")
    assert f"left out: {wheel.path.name}" in cli.error_of("publish", ".", "--to=out", cwd=tmp_path)
    assert "there is no wheel" in cli.error_of("publish", "tiny-1.0.tar.gz", "--to=o", cwd=tmp_path)
    cli.run("publish", "tiny-1.0.tar.gz", "--to=out", "--partial", cwd=tmp_path)
