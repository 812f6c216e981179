"""Runs wheelyard as users do."""

import json
import os
import re
import subprocess
import sysconfig
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import forks

SCRIPTS = Path(sysconfig.get_path("scripts"))


def attempt(*words, cwd, env=None, program="wheelyard", umask=-1):
    """The finished process. To start `wheelyard` afresh, give its whole path as `program`."""
    command, variables = [SCRIPTS / program, *words], os.environ | (env or {})
    if program == "wheelyard" and umask == -1 and forks.can_take(env or {}):
        return forks.run_wheelyard(command, cwd, {key: str(one) for key, one in variables.items()})
    options = {"capture_output": True, "encoding": "utf-8", "umask": umask}
    return subprocess.run(command, cwd=cwd, env=variables, check=False, **options)


def run(*words, status=0, **options):
    """The finished process, which must have ended with `status` and no traceback of ours."""
    done = attempt(*words, **options)
    assert done.returncode == status, done.stderr[-6000:] + done.stdout
    assert "invoke/executor.py" not in done.stderr, done.stderr[-6000:]
    return done


def started(*words, cwd, env):
    """The running process, whose stderr can be read."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([SCRIPTS / "wheelyard", *words], cwd=cwd, env=os.environ | env, **pipes)


def run_json(*words, **options):
    return json.loads(run(words[0], "--format=json", *words[1:], **options).stdout)


def error_of(*words, status=1, **options):
    """What a failed task says after its progress."""
    return ("\n" + run(*words, status=status, **options).stderr).partition("\nerror: ")[2]


def where_actions_ran(log):
    """From Bazel's summaries: such as "internal", "remote cache hit" and "linux-sandbox"."""
    summaries = re.findall(r"INFO: \d+ process(?:es)?: (.*)\.$", log, re.MULTILINE)
    return {part.partition(" ")[2] for summary in summaries for part in summary.split(", ")}


def checks_of(record):
    return {check["name"]: check for check in record["checks"]}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def serving(folder):
    """The URL of a folder's files, on loopback."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def is_running(*words):
    wanted = "".join(f"{word}\0" for word in words).encode()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes() == wanted:
                return True
    return False


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=Save")
    return git(folder, "rev-parse", "HEAD").strip()
