"""Real pip and real uv, over HTTP, from each kind of page."""

import os
import shlex
import subprocess
import sys

import pytest

from support import cli
from support.publishing import publish
from support.wheels import make_sdist, make_wheel, pip_install
from wheelyard.release.publish.maintain import yank

pytestmark = pytest.mark.slow


@pytest.fixture
def base_url(storage):
    if storage.is_bucket:
        yield storage.link("")
        return
    with cli.serving(storage.location) as url:
        yield f"{url}/"


def uv_install(target, *words):
    options = "--no-config", "--no-cache", f"--python={sys.executable}", f"--target={target}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    subprocess.run([cli.SCRIPTS / "uv", "pip", "install", *options, *words], env=env, check=True)


@pytest.mark.parametrize("install", [pip_install, uv_install])
def test_an_installer_honours_every_page(storage, base_url, tmp_path, install):
    for version in ("1.0", "1.2.0+cu129", "2.0"):
        wheel = make_wheel(tmp_path, version)
        plugin = make_wheel(tmp_path, version, name="tiny_plugin", fields="Requires-Dist: tiny\n")
        publish(storage, wheel, plugin, make_sdist(tmp_path, version))
    yank.yank(storage, "2.0", 'It "crashes"', dry_run=False)
    index, listed = (
        ["--index-url", f"{base_url}simple/"],
        ["--no-index", "-f", f"{base_url}index.html"],
    )
    cases = [(["--no-index", "-f", f"{base_url}latest/index.html", "tiny-plugin"], "1.2.0+cu129")]
    for source in (index, listed):
        cases += [
            ([*source, "tiny-plugin"], "1.2.0+cu129"),
            ([*source, "tiny==1.2.0+cu129"], "1.2.0+cu129"),
        ]
    cases.append(([*index, "tiny==2.0"], "2.0"))
    for number, (words, version) in enumerate(cases):
        install(tmp_path / str(number), *words)
        assert (tmp_path / f"{number}/tiny.py").read_text() == f"VERSION = '{version}'\n", words


def test_the_printed_pip_command_installs_that_version(storage, tmp_path):
    printed = publish(storage, make_wheel(tmp_path, "1.0+cu12")).install
    publish(storage, make_wheel(tmp_path, "2.0"))
    pip_install(tmp_path / "site", *shlex.split(printed)[2:])
    assert "1.0+cu12" in (tmp_path / "site/tiny.py").read_text()
