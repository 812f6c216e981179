"""The audit refuses what pip or uv cannot install. Each case is tried with both."""

import struct
import subprocess
import sys

import pytest
from uv import find_uv_bin

from support import cli
from support.wheels import make_wheel

INFO = "tiny-1.0.dist-info"


def made(**options):
    return lambda folder: make_wheel(folder, hashed=True, **options).path


def renamed(name):
    return lambda folder: made()(folder).rename(folder / name)


def with_two_sizes(folder):
    path = made()(folder)
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, 22, 1)  # The first member's size, in its local header.
    path.write_bytes(content)
    return path


def installers_that_refuse(wheel, folder):
    commands = {
        "pip": [sys.executable, "-m", "pip", "--isolated", "install", "--no-cache-dir"],
        "uv": [find_uv_bin(), "pip", "install", "--no-cache", f"--python={sys.executable}"],
    }
    # uv compares the zip headers only when it streams a download.
    with cli.serving(wheel.parent) as url:
        return {
            name
            for name, command in commands.items()
            if subprocess.run(
                [*command, "--no-index", f"--target={folder / name}", f"{url}/{wheel.name}"],
                capture_output=True,
            ).returncode
        }


WHEEL_2 = "Wheel-Version: 2.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
LATIN_1 = b"Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\nAuthor: Jos\xe9\n"
FAULTS = {
    "that it is tiny 1.0": renamed("other-1.0-py3-none-any.whl"),
    "it is tiny 1.0": renamed("tiny-2.0-py3-none-any.whl"),
    "invalid requirement": made(fields="Requires-Dist: other (>=1.0.*)\n"),
    "invalid Requires-Python": made(fields="Requires-Python: 3.11\n"),
    "one readable Requires-Python": made(fields="Requires-Python: 3.11\nRequires-Python: >=3\n"),
    "is not UTF-8": made(files={f"{INFO}/METADATA": LATIN_1}),
    "Wheel-Version 2.0": made(files={f"{INFO}/WHEEL": WHEEL_2}),
    "installers do not know": made(files={"tiny-1.0.data/lib/a": ""}),
    "names no function": made(files={f"{INFO}/entry_points.txt": "[console_scripts]\na = tiny\n"}),
    '"tiny : main"': made(files={f"{INFO}/entry_points.txt": "[gui_scripts]\na = tiny : main\n"}),
    "zip headers of tiny.py disagree": with_two_sizes,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_what_an_installer_refuses_is_never_published(tmp_path, cause):
    wheel = FAULTS[cause](tmp_path / "dist")
    assert installers_that_refuse(wheel, tmp_path)
    assert_refused(wheel, cause, tmp_path)


def assert_refused(wheel, cause, folder):
    for words in (["audit", wheel], ["publish", "dist", "--to=out"]):
        done = cli.run(*words, cwd=folder, status=1)
        assert cause in done.stderr + done.stdout
    assert not (folder / "out").exists()


def test_a_tag_that_came_from_a_rename_is_refused(tmp_path):
    wheel = renamed("tiny-1.0-cp312-none-any.whl")(tmp_path / "dist")
    assert_refused(wheel, "which its WHEEL file does not list", tmp_path)


def test_what_both_installers_take_passes(tmp_path):
    files = {
        f"{INFO}/entry_points.txt": "[console_scripts]\r\nTiny-Tool = tiny:a.main [x]\r\n",
        "tiny-1.0.data/data/lib/a": "",
    }
    fields = 'Requires-Python: >=3.8, !=3.9.*\nRequires-Dist: other (>=1) ; extra == "x"\n'
    wheel = made(files=files, fields=fields)(tmp_path / "dist")
    assert installers_that_refuse(wheel, tmp_path) == set()
    cli.run("publish", "dist", "--to=out", cwd=tmp_path)
