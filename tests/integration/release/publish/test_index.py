"""Uploads through twine, to a real pypiserver."""

import base64
import hashlib
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support import cli
from support.publishing import overwrite, publish
from support.wheels import make_sdist, make_wheel, pip_install
from wheelyard.release.publish.storage.destination import open_destination

SECRET = "sesame-4242"


@pytest.fixture
def index(tmp_path, monkeypatch, request):
    """The URL of an index that stores files in packages/, and needs the password even to read."""
    (tmp_path / "packages").mkdir()
    hashed = base64.b64encode(hashlib.sha1(SECRET.encode()).digest()).decode()
    (tmp_path / "passwords").write_text(f"team:{{SHA}}{hashed}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    monkeypatch.setenv("TWINE_USERNAME", "team")
    monkeypatch.setenv("TWINE_PASSWORD", SECRET)
    options = "-P passwords -a update,list,download --disable-fallback --hash-algo"
    with run_pypiserver(
        tmp_path, *options.split(), getattr(request, "param", "sha256"), "packages"
    ) as url:
        yield url


@contextmanager
def run_pypiserver(folder, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [cli.SCRIPTS / "pypi-server", "run", "-i", "127.0.0.1", "-p", str(port), *options]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            cli.wait_until(is_up)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()


def files_on_index(tmp_path):
    return {path.name: path.read_bytes() for path in tmp_path.glob("packages/*")}


def test_publish_ends_with_the_upload(index, destination, tmp_path):
    files = make_wheel(tmp_path / "dist"), make_sdist(tmp_path / "dist")
    words = "publish", "dist", "--to", destination, "--index", index
    assert "would upload tiny-1.0.tar.gz" in cli.run(*words, "--dry-run", cwd=tmp_path).stdout
    assert files_on_index(tmp_path) == {}
    names = [file.path.name for file in files]
    assert cli.run_json(*words, cwd=tmp_path)["index"]["uploaded"] == names
    assert files_on_index(tmp_path) == {file.path.name: file.path.read_bytes() for file in files}
    assert cli.run_json(*words, cwd=tmp_path)["index"]["already_there"] == names
    simple = index.replace("//", f"//team:{SECRET}@") + "simple/"
    pip_install(tmp_path / "site", "--index-url", simple, "tiny")


@pytest.mark.parametrize("index", ["sha256", "md5"], indirect=True)
def test_an_upload_resumes_and_compares_what_is_there(index, tmp_path):
    first, second = (make_wheel(tmp_path, tag=f"py{n}-none-any") for n in (2, 3))
    publish(open_destination("out", tmp_path), first, second)
    (tmp_path / ".pypirc").write_text(
        f"[distutils]\nindex-servers=own\n[own]\nrepository={index}\n"
    )
    words = "releases.upload", "1.0", "--at=out", "--index=own"
    (tmp_path / "packages" / second.path.name).write_bytes(b"other")
    assert f"and {second.record.sha256} here" in cli.error_of(*words, cwd=tmp_path)
    assert list(files_on_index(tmp_path)) == [second.path.name]
    (tmp_path / "packages" / second.path.name).write_bytes(second.path.read_bytes())
    done = cli.run_json(*words, cwd=tmp_path)
    assert (done["uploaded"], done["already_there"]) == ([first.path.name], [second.path.name])


@pytest.mark.usefixtures("index")
def test_a_file_on_the_fallback_index_is_still_uploaded(tmp_path):
    wheel = make_wheel(tmp_path / "dist")
    with (
        run_pypiserver(tmp_path, "--disable-fallback", "dist") as upstream,
        run_pypiserver(
            tmp_path, "-Ppasswords", f"--fallback-url={upstream}simple/", "packages"
        ) as own,
    ):
        cli.run("publish", "dist", "--to=out", "--index", own, cwd=tmp_path)
    assert list(files_on_index(tmp_path)) == [wheel.path.name]


def test_failures_name_their_cause_and_no_secret(index, tmp_path, monkeypatch):
    wheel = make_wheel(tmp_path / "dist")
    words = "publish", "dist", "--to=out", "--index"
    monkeypatch.delenv("TWINE_PASSWORD")
    assert "TWINE_PASSWORD" in cli.run(*words, index, cwd=tmp_path, status=2).stderr
    assert "'absent'" in cli.run(*words, "absent", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "out").exists()
    done = cli.run(*words, index.replace("//", "//team:wrong-42@"), cwd=tmp_path, status=1)
    assert "Check the credentials" in done.stderr
    assert "wrong-42" not in done.stdout + done.stderr
    monkeypatch.setenv("TWINE_PASSWORD", SECRET)
    overwrite(open_destination("out", tmp_path), f"1.0/{wheel.path.name}", b"tampered")
    again = "releases.upload", "1.0", "--at=out", "--index", index
    assert "missing or has changed" in cli.run(*again, cwd=tmp_path, status=1).stderr
    assert files_on_index(tmp_path) == {}
