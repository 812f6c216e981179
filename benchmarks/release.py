"""Times wheelyard on the example against bare Bazel and bare Invoke. Exits with 1 on a miss."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import Row, compare, report, timed

from support import caches, cli, projects
from wheelyard.bazel import bazelrc, launcher
from wheelyard.core import project
from wheelyard.core.platforms import select
from wheelyard.toolchains.store import Store


class Bench:
    """A project, with a cache of its own."""

    def __init__(self, root: Path, cache: Path, only: str = "*") -> None:
        self.root, self.cache = root, cache
        loaded = project.find(root)
        self.only = f"--only={only}"
        self.matrix = select(loaded.config.matrix, [only])
        self.labels = [*loaded.labels.values()] or [loaded.absolute(loaded.config.target)]
        self.stamp = f"--//wheelyard:version={loaded.version or 0}"
        self.launcher = launcher.choose(loaded.workspace, Store(loaded))

    def invoke(self, *words: str) -> str:
        program = "invoke" if (self.root / "tasks.py").exists() else "wheelyard"
        return cli.run(*words, cwd=self.root, program=program).stderr

    def bazel(self, *words: str) -> None:
        """With wheelyard's toolchains, and without its events and profile."""
        startup = [*bazelrc.STARTUP_FLAGS, f"--bazelrc={self.root}/wheelyard-artifacts/bazelrc"]
        command = [self.launcher.bazelisk, *startup, *words]
        subprocess.run(
            command,
            cwd=self.root,
            env=os.environ | self.launcher.variables,
            check=True,
            capture_output=True,
        )

    def bare_builds(self) -> None:
        for build in self.matrix:
            self.bazel("build", f"--config={build}", self.stamp, *self.labels)

    def bare_release(self) -> None:
        for build in self.matrix:
            if build.python == self.matrix[0].python:
                emulator = [f"--run_under=//wheelyard:{build.platform}_emulator"]
                emulator *= build.platform.arch != os.uname().machine
                flags = "--build_tests_only", f"--config={build}", self.stamp, *emulator
                self.bazel("test", *flags, "//...")
        self.bare_builds()

    def chill(self) -> None:
        """No server, no outputs, no cached action and no cached trial."""
        self.bazel("clean", "--expunge")
        for name in ("actions", "trials"):
            shutil.rmtree(self.cache / name, ignore_errors=True)

    def cold(self, work: Callable[[], object]) -> float:
        self.chill()
        return timed(work)


def first_release(bench: Bench) -> Row:
    bench.invoke("toolchains.install")  # Downloads now, and is undone for the run that counts.
    for name in ("toolchains", "uv"):
        shutil.rmtree(bench.cache / name)
    ours = timed(lambda: bench.invoke("release"))
    bare = bench.cold(bench.bare_release)
    figure = f"{ours:.0f} s against {bare:.0f} s: {ours / bare:.2f}x"
    return "First release", figure, "240 s", ours <= 240


def cold_build(bench: Bench, rounds: int) -> Row:
    def without_trials() -> float:
        logs = []
        seconds = bench.cold(lambda: logs.append(bench.invoke("build", bench.only)))
        trials = re.findall(r"^ok +Try .* \(([\d.]+) s\)$", logs[0], re.MULTILINE)
        assert len(trials) == len(bench.matrix)
        return seconds - sum(map(float, trials))

    ours, bare, figure = compare(rounds, without_trials, lambda: bench.cold(bench.bare_builds))
    return "Cold `build`, try aside", figure, "1.15x", ours <= 1.15 * bare


def unchanged_release(bench: Bench, rounds: int) -> Row:
    def release() -> None:
        cached = re.findall(r"^ok +Try .*: cached", bench.invoke("release"), re.MULTILINE)
        assert len(cached) == len(bench.matrix)

    bench.invoke("release")
    ours, bare, figure = compare(rounds, lambda: timed(release), lambda: timed(bench.bare_release))
    allowed = 1.5 * bare + 3
    return "Release, nothing changed", figure, f"1.5x + 3 s = {allowed:.1f} s", ours <= allowed


def second_python(bench: Bench) -> Row:
    bench.chill()
    log = bench.invoke("build", "--", "--subcommands")
    builds = log.split("start   Build ")[1:]
    compiled = [sorted(re.findall(r"\[action 'Compiling (?:CUDA )?(.+?)'", log)) for log in builds]
    sources = (path for path in bench.root.rglob("*.cc") if "Python.h" in path.read_text())
    includers = sorted(str(path.relative_to(bench.root)) for path in sources)
    met = "kernels/cuda.cu" in compiled[0] and compiled[1] == compiled[3] == includers
    figure = f"compiles {', '.join(compiled[1])}; the first compiles {len(compiled[0])} files"
    return "Second Python", figure, "only what includes `Python.h`", met


def listing(bench: Bench, rounds: int) -> Row:
    ours, bare, figure = compare(
        rounds,
        lambda: timed(lambda: bench.invoke("--list")),
        lambda: timed(lambda: bench.invoke("--version")),
    )
    return "`invoke --list`", figure, "2x", ours <= 2 * bare


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of each cold build")
    parser.add_argument(
        "--project", type=Path, help="time only its cold build, of `files` or `target`"
    )
    parser.add_argument("--only", default="*", help="the builds of that project")
    given = parser.parse_args()
    rounds = given.rounds
    with tempfile.TemporaryDirectory() as scratch, caches.scratch_cache() as cache:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        if given.project:
            bench = Bench(given.project.resolve(), cache, given.only)
            # It writes the bazelrc and fetches the dependencies, and then finds no outputs.
            cli.run("build", bench.only, "--", "--nobuild", cwd=bench.root, status=1)
            report([cold_build(bench, rounds)])
        bench = Bench(projects.copy_unignored(projects.EXAMPLE, Path(scratch)), cache)
        rows = [
            first_release(bench),
            cold_build(bench, rounds),
            unchanged_release(bench, 2 * rounds + 1),
            second_python(bench),
            listing(bench, 10 * rounds + 1),
        ]
    report(rows)


if __name__ == "__main__":
    main()
