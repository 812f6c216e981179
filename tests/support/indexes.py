"""A package index on loopback."""

import hashlib
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import quote

from support import cli
from wheelyard.release.dist.files import identify


@contextmanager
def serving_wheels(folder):
    """The URL of an index of the wheels in a folder."""
    for wheel in folder.glob("*.whl"):
        (page := folder / identify(wheel.name)[0] / "index.html").parent.mkdir(exist_ok=True)
        with wheel.open("rb") as file, page.open("a") as links:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            links.write(f'<a href="../{quote(wheel.name)}#sha256={digest}">{wheel.name}</a>\n')
    with cli.serving(folder) as url:
        yield url + "/"


def download(folder, requirement, python, platform):
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", f"--dest={folder}"]
    command += ["--only-binary=:all:", f"--python-version={python}", f"--platform={platform}"]
    subprocess.run([*command, requirement], check=True)
