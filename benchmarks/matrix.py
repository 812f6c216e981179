"""Time a release of 20 wheels against one plain Bazel command for each. Exit with 1 on a miss."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import compare, report, timed

from release import Workspace
from support import caches, cli, projects

PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]
VARIANTS = {"sm80": {"cuda": {"archs": ["sm_80"]}}, "sm90": {"cuda": {"archs": ["sm_90"]}}}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, caches.scratch_cache() as cache:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        root = projects.copy_unignored(projects.EXAMPLE, Path(scratch))
        projects.edit(root / "pyproject.toml", ">=3.11", ">=3.10")
        projects.update_config(root, pythons=PYTHONS, variants=VARIANTS)
        for task in ("toolchains.lock", "toolchains.install"):
            cli.run(task, cwd=root)
        cli.commit_all(root)
        workspace, bazelrcs, peaks = Workspace(root, cache), [], [0]
        matrix, bazelrc = workspace.matrix, root / "wheelyard-artifacts/bazelrc"
        for label in VARIANTS:  # Each variant has its own bazelrc.
            cli.run("build", f"--only=*{label}*", "--", "--nobuild", cwd=root, status=1)
            bazelrcs.append(bazelrc.read_text())

        def release() -> None:
            command = [cli.SCRIPTS / "wheelyard", "release", "--quiet"]
            with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as run:
                while run.poll() is None:
                    with suppress(OSError, IndexError):  # It has just ended.
                        status = Path(f"/proc/{run.pid}/status").read_text()
                        peaks.append(int(status.split("VmHWM:")[1].split()[0]))
                    time.sleep(0.05)
            assert run.returncode == 0

        def plain() -> None:
            for label, text in zip(VARIANTS, bazelrcs, strict=True):
                bazelrc.write_text(text)
                workspace.matrix = [one for one in matrix if one.variant == label]
                workspace.plain_builds()

        plain_cold = workspace.cold(plain)
        shutil.rmtree(root / "releases", ignore_errors=True)
        cold = workspace.cold(release)
        again, plain_again, figure = compare(2, lambda: timed(release), lambda: timed(plain))
    cold_figure = f"{cold:.0f} s against {plain_cold:.0f} s: {cold / plain_cold:.2f}x"
    report(
        [
            ("20 wheels, cold", cold_figure, "0.8x", cold <= 0.8 * plain_cold),
            ("20 wheels, nothing changed", figure, "0.8x", again <= 0.8 * plain_again),
            (
                "wheelyard's own memory",
                f"{max(peaks) / 1024:.0f} MB",
                "300 MB",
                max(peaks) < 300 * 1024,
            ),
        ]
    )


if __name__ == "__main__":
    main()
