"""Real pip and real uv, over HTTP, from each kind of page."""

import functools
import os
import shlex
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import cli
from support.publishing import publish
from support.wheels import make_sdist, make_wheel, pip_install
from wheelyard.release.publish import links, yank


@pytest.fixture
def base(storage):
    if storage.is_bucket:
        yield storage.link("")
        return
    handler = functools.partial(SimpleHTTPRequestHandler, directory=storage.location)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def uv_install(target, *words):
    options = "--no-config", "--no-cache", f"--python={sys.executable}", f"--target={target}"
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    subprocess.run([cli.SCRIPTS / "uv", "pip", "install", *options, *words], env=env, check=True)


@pytest.mark.parametrize("install", [pip_install, uv_install])
def test_an_installer_honours_every_page(storage, base, tmp_path, install):
    for version in ("1.0", "1.2.0+cu129", "2.0"):
        wheel = make_wheel(tmp_path, version)
        plugin = make_wheel(tmp_path, version, name="tiny_plugin", fields="Requires-Dist: tiny\n")
        publish(storage, wheel, plugin, make_sdist(tmp_path, version))
    yank.yank(storage, "2.0", 'It "crashes"', dry_run=False)
    index, listed = ["--index-url", f"{base}simple/"], ["--no-index", "-f", f"{base}index.html"]
    ways = [(["--no-index", "-f", f"{base}latest/index.html", "tiny-plugin"], "1.2.0+cu129")]
    for source in (index, listed):
        ways += [
            ([*source, "tiny-plugin"], "1.2.0+cu129"),
            ([*source, "tiny==1.2.0+cu129"], "1.2.0+cu129"),
        ]
    ways.append(([*index, "tiny==2.0"], "2.0"))
    for number, (words, version) in enumerate(ways):
        install(tmp_path / str(number), *words)
        assert (tmp_path / f"{number}/tiny.py").read_text() == f"VERSION = '{version}'\n", words


def test_the_index_has_what_spares_an_installer_a_download(storage, tmp_path):
    wheel = make_wheel(tmp_path, fields="Requires-Python: >=3.11\n")
    publish(storage, wheel, make_sdist(tmp_path, fields="Requires-Python: <4\n"))
    page = storage.read("simple/tiny/index.html")[0]
    built, source = links.links_in(page)
    assert (built.sha256, built.requires_python) == (wheel.record.sha256, ">=3.11")
    assert f'data-dist-info-metadata="{built.metadata}"'.encode() in page
    assert (source.name, source.requires_python, source.metadata) == ("tiny-1.0.tar.gz", "<4", None)


def test_the_printed_line_installs(storage, tmp_path):
    printed = publish(storage, make_wheel(tmp_path, "1.0+cu12")).install
    publish(storage, make_wheel(tmp_path, "2.0"))
    pip_install(tmp_path / "site", *shlex.split(printed)[2:])
    assert "1.0+cu12" in (tmp_path / "site/tiny.py").read_text()
