"""Time `compare` on real wheels against unzipping them for griffe. Exit 1 on a miss."""

import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from timing import Row, compare, report
from wheels import MEASURE, MEGABYTE, pip

ROUNDS = 3
OURS = "from wheelyard.tasks.program import main; main()"


def unzip_and_griffe(old: Path, new: Path) -> None:
    """The peer, in its own process. It compares the Python API alone."""
    import griffe

    packages = []
    for wheel in (old, new):
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder)
            packages.append(
                griffe.load(
                    wheel.name.partition("-")[0], search_paths=[folder], allow_inspection=False
                )
            )
    print(len(list(griffe.find_breaking_changes(*packages))), "breaks")


def measure(words: list[object], costs: list[tuple[float, float]]) -> float:
    """Return the seconds, and add the CPU seconds and megabytes to `costs`."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, words)]
    started = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    cpu_seconds, kibibytes = map(float, done.stdout.split())
    costs.append((cpu_seconds, kibibytes * 1024 / MEGABYTE))
    return seconds


def rows_for(name: str, versions: tuple[str, str], what: str, most: float) -> list[Row]:
    own: list[tuple[float, float]] = []
    other: list[tuple[float, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        for version in versions:
            pip("download", f"--dest={folder}", f"{name}=={version}")
        wheels = sorted(Path(folder).glob("*.whl"))
        seconds, peer, figure = compare(
            ROUNDS,
            lambda: measure(["-c", OURS, "compare", "--allow=*", *wheels], own),
            lambda: measure([__file__, *wheels], other),
        )
    cpu, peak = ([max(cost[part] for cost in side) for side in (own, other)] for part in (0, 1))
    figure += f"; {cpu[0]:.3g} s against {cpu[1]:.3g} s of CPU"
    return [
        (what, figure, f"{most}x", seconds <= most * peer),
        ("Peak memory", f"{peak[0]:.0f} MB against {peak[1]:.0f} MB", "300 MB", peak[0] < 300),
    ]


def main() -> None:
    rows = rows_for("jaxlib", ("0.4.38", "0.5.0"), "Two wheels of 102 MB", 2)
    report(rows + rows_for("datadog-api-client", ("2.33.0", "2.34.0"), "3,200 modules", 1))


if __name__ == "__main__":
    if sys.argv[1:]:
        unzip_and_griffe(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        main()
