import subprocess
import sys
import zipfile

from support import cli
from support.projects import REPOSITORY, copy_unignored


def test_a_checkout_without_symlinks_is_refused_with_a_fix_that_works(tmp_path):
    cli.commit_all(copy_unignored(REPOSITORY, tmp_path / "origin"))
    cli.git(tmp_path, "clone", "-c", "core.symlinks=false", "origin", "clone")

    def build():
        command = [sys.executable, "-m", "pip", "wheel", "--no-deps", "./clone"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    refused = build()
    assert refused.returncode != 0
    assert "must be a symlink" in refused.stderr
    for words in map(str.split, refused.stderr.splitlines()):
        if words[:1] == ["git"]:
            cli.git(tmp_path / "clone", *words[1:])
    assert build().returncode == 0
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "wheelyard/release/build/builder.py" in archive.namelist()
