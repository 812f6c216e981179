"""What PyPI refuses, against a server that answers as its upload API does."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support import cli
from support.publishing import read_all
from support.wheels import make_wheel
from wheelyard.release.publish.storage.destination import open_destination

REFUSAL = "<html><h1>400 Bad Request</h1><br/>{}</html>"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.logins.append(base64.b64decode(self.headers["Authorization"].split()[1]))
        status, text = self.server.answer()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture
def pypi(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setenv("TWINE_USERNAME", "__token__")
    monkeypatch.setenv("TWINE_PASSWORD", "first")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/legacy/"
        server.logins, server.answer = [], lambda: (200, "")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        ("local version 1.0+cu12", {"version": "1.0+cu12"}),
        ("other is a direct URL", {"fields": "Requires-Dist: other @ https://a.invalid/a.whl\n"}),
        ('"Private :: Do Not Upload"', {"fields": "Classifier: Private :: Do Not Upload\n"}),
        ("above the limit of 1 MB", {"files": {"data": bytes(10**6)}}),
    ],
)
def test_a_known_refusal_comes_before_anything_is_published(pypi, tmp_path, cause, options):
    make_wheel(tmp_path / "dist", **options)
    words = "publish", "dist", "--to=out"
    for for_pypi, more in ((False, ["--index", pypi.url]), (True, [])):
        (tmp_path / "pyproject.toml").write_text(
            '[project]\nname = "tiny"\nversion = "1.0"\n[tool.wheelyard.publish]\n'
            f'pypi-max-size = "1 MB"\nfor-pypi = {json.dumps(for_pypi)}\n'
        )
        assert cause in cli.run(*words, *more, cwd=tmp_path, status=1).stderr
    assert (pypi.logins, read_all(open_destination("out", tmp_path))) == ([], {})
    (tmp_path / "pyproject.toml").unlink()
    cli.run(*words, cwd=tmp_path)


@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        ("The name &#x27;tiny&#x27; isn't allowed", "releases.upload"),
        ("Uploading new files to releases older than 14 days is not allowed", "a new version"),
    ],
)
def test_the_reason_in_the_replys_body_is_shown(pypi, tmp_path, reason, advice):
    make_wheel(tmp_path / "dist")
    pypi.answer = lambda: (400, REFUSAL.format(reason))
    error = cli.error_of("publish", "dist", "--to=out", "--index", pypi.url, cwd=tmp_path)
    assert reason.replace("&#x27;", "'") in error
    assert advice in error
    assert "<" not in error


def test_each_file_gets_a_new_login(pypi, tmp_path, monkeypatch):
    def issue_token(token):
        (tmp_path / ".pypirc").write_text(
            f"[distutils]\nindex-servers=own\n[own]\nrepository={pypi.url}\npassword={token}\n"
        )
        return 200, ""

    monkeypatch.delenv("TWINE_PASSWORD")
    issue_token("first")
    pypi.answer = lambda: issue_token("second")
    for python in ("py2", "py3"):
        make_wheel(tmp_path / "dist", tag=f"{python}-none-any")
    cli.run("publish", "dist", "--to=out", "--index=own", cwd=tmp_path)
    assert pypi.logins == [b"__token__:first", b"__token__:second"]
