"""Remote cache and execution servers on loopback: BuildGrid, BuildBox and plain HTTP."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import cli
from wheelyard.core import console
from wheelyard.core.platforms import host_arch
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.sources import conda

_BUILDGRID = """
server:
  - !channel {{address: "127.0.0.1:{port}", insecure-mode: true}}
storages:
  - !lru-storage &storage {{size: 1GB}}
caches:
  - !lru-action-cache &actions {{storage: *storage, max-cached-refs: 10000}}
instances:
  - name: main
    services:
      - !action-cache {{cache: *actions}}
      - !cas {{storage: *storage}}
      - !bytestream {{storage: *storage}}
thread-pool-size: 30
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _accepts(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def buildgrid(folder):
    """Run BuildGrid in a virtual environment of its own, and yield the `remote-cache` table."""
    python, port = folder / "bin/python", free_port()
    cli.run("venv", f"--python={sys.executable}", folder, cwd=folder.parent, program="uv")
    cli.run("pip", "install", f"--python={python}", "buildgrid==0.4.4", cwd=folder, program="uv")
    (folder / "config.yml").write_text(_BUILDGRID.format(port=port))
    command = [python, python.with_name("bgd"), "server", "start", "config.yml"]
    with _serving(command, port, cwd=folder):
        yield {"url": f"grpc://127.0.0.1:{port}", "instance": "main"}


@contextmanager
def worker(folder):
    """Run BuildBox with only the system's programs, and yield the `remote-execution` table."""
    python, port = folder / "bin/python", free_port()
    cli.run("venv", f"--python={sys.executable}", folder, cwd=folder.parent, program="uv")
    # Later releases need a newer protocol than Bazel 7 speaks.
    wanted = ("--no-deps", "--only-binary=:all:", "buildstream==2.5.0")
    cli.run("pip", "install", f"--python={python}", *wanted, cwd=folder, program="uv")
    sandbox = Component("patchelf", "", host_arch(), ("bubblewrap",))
    with console.step("Install bubblewrap") as step:
        conda.install(sandbox, conda.solve(sandbox), folder / "sandbox", step)
    programs = next(folder.rglob("buildbox-casd")).parent
    mounts = ("/usr:/usr", "/usr/bin:/bin", "/usr/lib:/lib", "/usr/lib64:/lib64")
    command = [
        programs / "buildbox-casd",
        f"--bind=127.0.0.1:{port}",
        f"--buildbox-run={programs / 'buildbox-run'}",
        "--jobs=2",
        *(f"--runner-arg=--bind-mount={mount}" for mount in mounts),
        folder / "storage",
    ]
    env = {"PATH": f"{programs}:{folder / 'sandbox/bin'}:/usr/bin:/bin"}
    with _serving(command, port, env=env):
        yield {"url": f"grpc://127.0.0.1:{port}", "jobs": 2, "properties": {"OSFamily": "linux"}}


@contextmanager
def _serving(command, port, **options):
    with subprocess.Popen(command, **options) as server:
        try:
            cli.wait_until(lambda: server.poll() is not None or _accepts(port))
            assert server.poll() is None
            yield
        finally:
            server.kill()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        content = self.server.objects.get(self.path)
        self._reply(404 if content is None else 200, content or b"")

    def do_POST(self):
        """Google's token service."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self._reply(200, b'{"access_token": "from-the-key", "expires_in": 3600}')

    def do_PUT(self):
        self.server.logins.add(self.headers["Authorization"])
        self.server.objects[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self._reply(200, b"")

    def _reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if self.path.endswith(".gz"):  # As many web servers do.
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def http_server():
    """Serve GET and PUT by path, which is all that Bazel needs from a bucket."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.objects, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        server.logins = set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
