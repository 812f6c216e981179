"""The system's gdb. conda-forge's has no debuginfod client."""

import os
import shutil
import subprocess

import pytest

needed = pytest.mark.skipif(not shutil.which("gdb"), reason="needs the system's gdb")


def run(commands, program, *, cwd, env=None):
    words = ["gdb", "--batch", "--nx", "-iex", "set debuginfod enabled on"]
    words += [word for command in commands for word in ("-ex", command)]
    done = subprocess.run(
        [*words, "--args", *program],
        cwd=cwd,
        env=os.environ | {"DEBUGINFOD_URLS": ""} | (env or {}),
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    return done.stdout + done.stderr
