"""Time wheelyard on the example against plain Bazel and plain Invoke. Exit with 1 on a miss."""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import Row, compare, report, timed, with_edit

from support import caches, cli, projects
from wheelyard.bazel import bazelrc, launcher
from wheelyard.core import project
from wheelyard.core.matrix import select
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.python import venv
from wheelyard.toolchains.sources import pypi


class Workspace:
    """A project, with a cache of its own."""

    def __init__(self, root: Path, cache: Path, only: str = "*") -> None:
        self.root, self.cache = root, cache
        loaded = project.find(root)
        self.only = f"--only={only}"
        self.matrix = select(loaded.config.matrix, [only])
        self.labels = [*loaded.distributions[0].labels.values()] or [
            loaded.absolute(loaded.config.target)
        ]
        self.stamp = f"--//wheelyard:version={loaded.version or 0}"
        self.tools = LockedTools(loaded.distributions[0])
        self.launcher = launcher.choose(loaded.workspace, self.tools)

    def invoke(self, *words: str, status: int = 0) -> str:
        program = "invoke" if (self.root / "tasks.py").exists() else cli.SCRIPTS / "wheelyard"
        return cli.run(*words, cwd=self.root, program=program, status=status).stderr

    def bazel(self, *words: str) -> None:
        """Run Bazel with wheelyard's toolchains, but without its events and profile."""
        startup = [*bazelrc.STARTUP_FLAGS, f"--bazelrc={self.root}/wheelyard-artifacts/bazelrc"]
        command = [self.launcher.bazelisk, *startup, *words]
        subprocess.run(
            command,
            cwd=self.root,
            env=os.environ | self.launcher.variables,
            check=True,
            capture_output=True,
        )

    def plain_builds(self) -> None:
        for build in self.matrix:
            self.bazel("build", f"--config={build}", self.stamp, *self.labels)

    def plain_release(self) -> None:
        for build in self.matrix:
            if build.python == self.matrix[0].python:
                flags = ["--build_tests_only", f"--config={build}", self.stamp]
                self.bazel("test", *flags, "//...")
        self.plain_builds()

    def plain_wheel_tests(self) -> None:
        """Install each wheel on its glibc, and run pytest. It imports nothing else."""
        for build in self.matrix:
            (wheel,) = self.root.glob(f"dist/*-{build.python_tag}-*{build.platform.arch}.whl")
            with tempfile.TemporaryDirectory() as folder:
                python = venv.create(Path(folder, "venv"), build, self.tools)
                install = [pypi.uv_program(), "pip", "install", f"--python={python}", wheel]
                tests = shutil.copytree(self.root / "tests", Path(folder, "tests"))
                for command, env in (
                    ([*install, "pytest"], pypi.uv_environment()),
                    ([python, "-m", "pytest", tests], venv.variables(python, Path(folder))),
                ):
                    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)

    def clear_caches(self) -> None:
        """Stop the server, and delete its outputs, the disk cache and cached wheel tests."""
        self.bazel("clean", "--expunge")
        for name in ("actions", "wheel-tests"):
            shutil.rmtree(self.cache / name, ignore_errors=True)

    def cold(self, work: Callable[[], object]) -> float:
        self.clear_caches()
        return timed(work)


def first_release(workspace: Workspace, rounds: int) -> list[Row]:
    install = timed(lambda: workspace.invoke("toolchains.install"))
    workspace.invoke("test", "--", "--nobuild", status=1)  # It writes the bazelrc.

    def release() -> float:
        to = f"--to={tempfile.mkdtemp(dir=workspace.cache)}"
        return workspace.cold(lambda: workspace.invoke("release", to))

    ours, plain, figure = compare(rounds, release, lambda: workspace.cold(workspace.plain_release))
    return [
        ("Download and install the toolchains", f"{install:.0f} s", "", True),
        ("First release", figure, "1.5x", ours <= 1.5 * plain),
    ]


def cold_build(workspace: Workspace, rounds: int) -> Row:
    ours, plain, figure = compare(
        rounds,
        lambda: workspace.cold(lambda: workspace.invoke("build", workspace.only)),
        lambda: workspace.cold(workspace.plain_builds),
    )
    return "Cold `build`", figure, "1.15x", ours <= 1.15 * plain


def unchanged_release(workspace: Workspace, rounds: int) -> Row:
    def release() -> None:
        cached = re.findall(
            r"^ok +Test wheel .*: cached", workspace.invoke("release"), re.MULTILINE
        )
        assert len(cached) == len(workspace.matrix)

    workspace.invoke("release")
    ours, plain, figure = compare(
        rounds, lambda: timed(release), lambda: timed(workspace.plain_release)
    )
    return "Release, nothing changed", figure, "0.8x; 1.3x at worst", ours <= 1.3 * plain


def edited_release(workspace: Workspace, rounds: int) -> Row:
    source, numbers = workspace.root / "core/ops.cc", itertools.count(1)
    text = source.read_text()

    def after_edit(*steps: Callable[[], object]) -> float:
        source.write_text(with_edit(text, next(numbers)))
        cli.git(workspace.root, "commit", "--all", "--message=Edit")
        return sum(map(timed, steps))

    ours, plain, figure = compare(
        rounds,
        lambda: after_edit(lambda: workspace.invoke("release")),
        lambda: after_edit(workspace.plain_release, workspace.plain_wheel_tests),
    )
    return "Release after a one-line C++ edit", figure, "1.0x", ours <= plain


def second_python(workspace: Workspace) -> Row:
    workspace.clear_caches()
    log = workspace.invoke("build", "--", "--subcommands")
    builds = log.split("start   Build ")[1:]
    compiled = [sorted(re.findall(r"\[action 'Compiling (?:CUDA )?(.+?)'", log)) for log in builds]
    sources = (path for path in workspace.root.rglob("*.cc") if "Python.h" in path.read_text())
    includers = sorted(str(path.relative_to(workspace.root)) for path in sources)
    met = "kernels/cuda.cu" in compiled[0] and compiled[1] == compiled[3] == includers
    figure = f"compiles {', '.join(compiled[1])}; the first compiles {len(compiled[0])} files"
    return "Second Python", figure, "only what includes `Python.h`", met


def listing(workspace: Workspace, rounds: int) -> Row:
    ours, plain, figure = compare(
        rounds,
        lambda: timed(lambda: workspace.invoke("--list")),
        lambda: timed(lambda: workspace.invoke("--version")),
    )
    return "`invoke --list`", figure, "2x", ours <= 2 * plain


def rows_of(workspace: Workspace, rounds: int) -> Iterator[Row]:
    yield from first_release(workspace, rounds)
    yield unchanged_release(workspace, 2 * rounds + 3)
    yield edited_release(workspace, rounds + 1)
    yield second_python(workspace)
    yield listing(workspace, 10 * rounds + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="of each slow case")
    parser.add_argument(
        "--project", type=Path, help="time only its cold build, of `files` or `target`"
    )
    parser.add_argument("--only", default="*", help="the builds of that project")
    given = parser.parse_args()
    rounds = given.rounds
    with tempfile.TemporaryDirectory() as scratch, caches.scratch_cache() as cache:
        os.environ["WHEELYARD_CACHE"] = str(cache)
        if given.project:
            workspace = Workspace(given.project.resolve(), cache, given.only)
            # It writes the bazelrc and fetches the dependencies, and then finds no outputs.
            cli.run("build", workspace.only, "--", "--nobuild", cwd=workspace.root, status=1)
            report([cold_build(workspace, rounds)])
        cli.commit_all(root := projects.copy_unignored(projects.EXAMPLE, Path(scratch)))
        workspace = Workspace(root, cache)
        report(rows_of(workspace, rounds))


if __name__ == "__main__":
    main()
