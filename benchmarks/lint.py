"""Time `lint` against plain pylint on Sphinx. Exit with 1 if a target is missed. Needs Linux."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from timing import Row, compare, report, timed

from support import cli
from support.linting import Repo, comparable
from wheelyard.core import cores

# docutils is added because the memory benchmark needs ten times `CHANGED` files.
PACKAGES = {"sphinx": "9.0.4", "docutils": "0.22.4"}
CHANGED = 36
CYCLE = ["sphinx/cmd/build.py", "sphinx/cmd/make_mode.py"]
LEAF = "sphinx/ext/linkcode.py"
JOBS = cores.usable()
Command = list[str | Path]


class Project:
    """A repository with the packages' sources, and an environment with what they import."""

    def __init__(self, folder: Path) -> None:
        self.repo = Repo(folder / "project")
        self.cache = folder / "cache"
        self.scripts = folder / "environment/bin"
        os.environ.update(WHEELYARD_CACHE=str(self.cache), PYLINTHOME=str(folder / "pylint"))
        subprocess.run([sys.executable, "-m", "venv", self.scripts.parent], check=True)
        pins = PACKAGES | {name: version(name) for name in ("pylint", "astroid")}
        wanted = [f"{name}=={number}" for name, number in pins.items()]
        subprocess.run([self.scripts / "pip", "install", "-q", *wanted], check=True)
        for name in PACKAGES:
            installed = next(self.scripts.parent.glob(f"lib/*/site-packages/{name}"))
            shutil.move(installed, self.repo.root / name)
        self.repo.commit({".gitignore": "__pycache__\n", ".pylintrc": "[MAIN]\npersistent=no\n"})
        self.files = self.repo.git("ls-files", "*.py").splitlines()
        self.changed: list[str] = []

    def change(self, files: list[str]) -> None:
        for file in files:
            with (self.repo.root / file).open("a", encoding="utf-8") as source:
                source.write("# Edited.\n")
        self.changed = sorted({*self.changed, *files})

    def wheelyard(self, *args: str, cold: bool = False) -> Command:
        if cold:
            shutil.rmtree(self.cache, ignore_errors=True)
        python = f"--python={self.scripts.parent}"
        return [cli.SCRIPTS / "wheelyard", "lint", python, "--format=json", *args]

    def pylint(self, *args: str) -> Command:
        return [self.scripts / "pylint", "--output-format=json", *args]

    def findings(self, command: Command) -> list[dict[str, object]]:
        return comparable(json.loads(self._output(command)))

    def seconds(self, command: Command, stdin: str = "") -> float:
        return timed(lambda: self._output(command, stdin))

    def peak_megabytes(self, command: Command) -> float:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        peak = 0
        with subprocess.Popen(command, cwd=self.repo.root, start_new_session=True, **quiet) as run:
            while run.poll() is None:
                peak = max(peak, session_kilobytes(run.pid))
                time.sleep(0.02)
        return peak / 1024

    def _output(self, command: Command, stdin: str = "") -> str:
        done = subprocess.run(
            command, cwd=self.repo.root, input=stdin, capture_output=True, text=True, check=False
        )
        assert '"message-id"' in done.stdout, done.stderr
        assert '"fatal"' not in done.stdout, done.stdout
        return done.stdout


def session_kilobytes(leader: int) -> int:
    """Sum the proportional set sizes, so that a shared page counts once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # It has just ended.
            if os.getsid(int(process.name)) == leader:
                total += int((process / "smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return total


def sample_evenly(files: list[str], count: int) -> list[str]:
    return [files[index * len(files) // count] for index in range(count)]


def compare_findings(project: Project) -> Row:
    serial = project.findings(project.pylint(*project.changed))
    runs = [project.findings(project.wheelyard(cold=cold)) for cold in (True, False)]
    kinds = Counter(finding["symbol"] for finding in serial)
    same = runs == [serial, serial]
    figure = (
        f"{'The same' if same else 'Not the same'} {len(serial)}, with {kinds['duplicate-code']} "
        f"`duplicate-code` and {kinds['cyclic-import']} `cyclic-import`"
    )
    met = same and kinds["duplicate-code"] > 0 and kinds["cyclic-import"] > 0
    return "Findings, cold and cached, against serial pylint", figure, "The same", met


def measure_speed(project: Project) -> list[Row]:
    def cold() -> float:
        return project.seconds(project.wheelyard(cold=True))

    def unchanged() -> float:
        return project.seconds(project.wheelyard())

    def xargs() -> float:
        command = ["xargs", "-n1", f"-P{JOBS}", *project.pylint()]
        return project.seconds(command, "\n".join(project.changed))

    def parallel() -> float:
        return project.seconds(project.pylint(f"-j{JOBS}", *project.changed))

    def edited() -> float:
        project.change([LEAF])
        return unchanged()

    def alone() -> float:
        return project.seconds(project.pylint(LEAF))

    rows = []
    for what, rounds, ours, peer, speedup in [
        ("Cold, against `xargs -n1 -P`", 3, cold, xargs, 6),
        ("Cold, against `pylint -j`", 7, cold, parallel, 2),
        ("Nothing changed, against `pylint -j`", 3, unchanged, parallel, 50),
        ("One leaf edited, against pylint on it alone", 7, edited, alone, 0.8),
    ]:
        our_time, peer_time, figure = compare(rounds, ours, peer)
        figure += f", so {peer_time / our_time:.3g} times as fast"
        rows.append((what, figure, f"{speedup} times", peer_time / our_time >= speedup))
    return rows


def measure_memory(project: Project) -> list[Row]:
    ours = project.peak_megabytes(project.wheelyard(cold=True))
    peer = project.peak_megabytes(project.pylint(f"-j{JOBS}", *project.changed))
    others = [file for file in project.files if file not in project.changed]
    project.change(sample_evenly(others, 9 * CHANGED))
    tenfold = project.peak_megabytes(project.wheelyard(cold=True))
    rows = []
    for what, used, baseline in [
        ("Peak memory, against `pylint -j`", ours, peer),
        (f"Peak memory, {len(project.changed)} files against {CHANGED}", tenfold, ours),
    ]:
        figure = f"{used:.0f} MB against {baseline:.0f} MB: {used / baseline:.2f}x"
        rows.append((what, figure, "2x", used <= 2 * baseline))
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        chosen = [*CYCLE, LEAF]
        others = [f for f in project.files if f.startswith("sphinx/") and f not in chosen]
        project.change(chosen + sample_evenly(others, CHANGED - len(chosen)))
        report([compare_findings(project), *measure_speed(project), *measure_memory(project)])


if __name__ == "__main__":
    main()
