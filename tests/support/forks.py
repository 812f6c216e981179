"""Start processes from one that has imported the libraries, which saves a second each time."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "support.forks",
        "support.publishing",
        "wheelyard.ci.bots.triage",
        "wheelyard.ci.init.main",
        "wheelyard.ci.lint.main",
        "wheelyard.ci.rollback.main",
        "wheelyard.release.compare.stage",
        "wheelyard.release.pipeline",
        "wheelyard.release.publish.pypi.index",
        "wheelyard.release.publish.storage.gcs",
        "wheelyard.tasks.program",
        "wheelyard.tasks.report",
        "github",
        "rich.filesize",
    ]
)
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "TMPDIR")


def can_take(env):
    return not any(name.startswith(_READ_AT_START) for name in env)


def run_wheelyard(command, cwd, env):
    """Like `subprocess.run` of the `wheelyard` script."""
    command = list(map(os.fspath, command))
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = PROCESSES.Process(
            target=_main, args=(command, Path(cwd).absolute(), env, outputs)
        )
        process.start()
        try:
            process.join()
        finally:
            process.kill()  # After a timeout.
        texts = [path.read_text(encoding="utf-8") for path in outputs]
    return subprocess.CompletedProcess(command, process.exitcode, *texts)


def _main(command, cwd, env, outputs):
    from wheelyard.tasks import program

    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = command
    try:
        program.main()
    finally:
        atexit._run_exitfuncs()
