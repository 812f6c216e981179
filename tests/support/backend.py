"""Calls the build backend as installers do, and runs what it built."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import cli

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
OTHER_PYTHON = "3.13" if PYTHON == "3.12" else "3.12"
_CALL = """import json, sys, wheelyard.backend as backend
print(getattr(backend, sys.argv[1])(sys.argv[2], json.loads(sys.argv[3])))"""


def call(hook, root, out, settings=None, *, status=0, env=None):
    """The path that the hook made, or with a `status` its error output."""
    Path(out).mkdir(parents=True, exist_ok=True)
    done = python(sys.executable, _CALL, hook, out, json.dumps(settings), cwd=root, env=env)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else Path(out, done.stdout.strip())


def python(interpreter, code, *arguments, cwd=None, env=None):
    return subprocess.run(
        [interpreter, "-P", "-c", code, *arguments],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


def output_of(interpreter, code, **options):
    done = python(interpreter, code, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def install(wheel, folder):
    """The Python of a new environment that has the wheel, and no wheelyard."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--clear", folder], check=True)
    words = ["pip", "install", "--offline", "--no-cache", "--no-deps", f"--python={folder}", wheel]
    cli.run(*words, cwd=folder, program="uv")
    return folder / "bin/python"
