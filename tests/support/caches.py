"""The tests' caches. None of them is the developer's own."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from wheelyard.core import project
from wheelyard.toolchains.components import all_components
from wheelyard.toolchains.locked_tools import LockedTools

_ROOT = platformdirs.user_cache_path("wheelyard-tests")
_DOWNLOADS = ("toolchains", "verified", "uv", "repodata", "for-tests")


@contextmanager
def shared_cache():
    """One for all workers. Its downloads outlive the run, and no build or result does."""
    _ROOT.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for number in itertools.count():  # Another run may have the first one.
            with suppress(Timeout):
                stack.enter_context(FileLock(_ROOT / f"{number}.lock").acquire(blocking=False))
                break
        (cache := _ROOT / f"caché for tests {number}").mkdir(exist_ok=True)
        _keep_only_downloads(cache)
        stack.callback(_keep_only_downloads, cache)
        yield cache


@contextmanager
def scratch_cache(copy_for=None):
    """Empty, or with a copy of the shared toolchains that the project at `copy_for` locks."""
    with tempfile.TemporaryDirectory(dir=_ROOT, prefix="other caché ") as name:
        cache = Path(name)
        if copy_for:
            tools = LockedTools((loaded := project.find(copy_for)).distributions[0])
            locked = [*all_components(loaded, tools.components.host), *tools.bazels.values()]
            folders = {tools.folder(one) for one in locked if tools.is_pinned(one)}
            (cache / "toolchains").mkdir()
            present = filter(Path.exists, folders)
            subprocess.run(["cp", "-a", *present, cache / "toolchains"], check=True)
        try:
            yield cache
        finally:
            stop_bazel_servers(cache)


def stop_bazel_servers(cache, workspace=None):
    """Other workers use the shared cache, so a test must name its workspace."""
    for pid_file in cache.glob("bazel/*/*/server/server.pid.txt"):
        with suppress(ProcessLookupError, FileNotFoundError):
            pid = int(pid_file.read_text())
            arguments = Path(f"/proc/{pid}/cmdline").read_bytes()
            if b"--workspace_directory=" + os.fsencode(workspace or "") not in arguments:
                continue
            os.kill(pid, signal.SIGTERM)
            deadline = time.monotonic() + 10
            while pid_file.exists() and time.monotonic() < deadline:
                time.sleep(0.05)


def _keep_only_downloads(cache):
    stop_bazel_servers(cache)
    made_by_tests = (*cache.glob("toolchains/*-sysroot-*"), *cache.glob("toolchains/glibc-source*"))
    kept = list(_DOWNLOADS)
    if run := os.environ.get("WHEELYARD_TEST_RUN"):  # The pytest runs of one .ci/run share builds.
        kept += [f"run-{run}", *(["actions"] if (cache / f"run-{run}").exists() else [])]
        (cache / f"run-{run}").touch()
    for path in (*made_by_tests, *(one for one in cache.iterdir() if one.name not in kept)):
        if path.name == "bazel":  # Its outputs are read-only.
            subprocess.run(["chmod", "-R", "u+w", path], check=True)
        shutil.rmtree(path) if path.is_dir() else path.unlink()
