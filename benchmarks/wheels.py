"""Time pack and audit against `wheel pack` and `auditwheel repair`. Exit 1 on a missed target."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from timing import Row, report

from wheelyard.core import files
from wheelyard.core.platforms import Arch, Platform
from wheelyard.release.audit.stage import audit
from wheelyard.release.dist.files import DistFile, require_no_failure
from wheelyard.release.repair.stage import RepairOptions, repair
from wheelyard.release.wheel import zip_writer
from wheelyard.release.wheel.pack import Member

SAMPLE, PLATFORM = "jaxlib==0.4.30", Platform("2.17", Arch.X86_64)
ROUNDS, MEGABYTE = 3, 10**6
# A child's peak starts at its parent's size, so a small process in between measures it.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    wheel: Path


def pack_and_audit(tree: Path, out: Path, threads: int, repairs: bool) -> None:
    """Do what `build` does after Bazel. This runs in its own process."""
    paths = sorted(path for path in tree.rglob("*") if path.is_file() and path.name != "RECORD")
    members = [Member(path.relative_to(tree).as_posix(), path, "") for path in paths]
    if repairs:
        options = RepairOptions(
            platform=PLATFORM,
            library_folder="libs",
            objcopy=None,
            patchelf=lambda: Path("patchelf"),
            scratch=out / "scratch",
            debug_folder=out / "debug",
        )
        members, _ = repair(members, options)
    (dist_info,) = tree.glob("*.dist-info")
    path = out / f"{dist_info.stem}-cp312-cp312-{PLATFORM}.whl"
    entries = [zip_writer.ZipEntry(member.path, member.source) for member in members]
    zip_writer.write(path, entries, dist_info.name, threads=threads or None)
    require_no_failure([audit(DistFile.unrecorded(path))])


def measure(commands: Sequence[Sequence[object]], out: Path) -> Cost:
    """Run the commands. A `*.whl` stands for the wheel that the previous command made."""
    shutil.rmtree(out, ignore_errors=True)
    (out / "first").mkdir(parents=True)
    used, seconds = [], 0.0
    for command in commands:
        words = [next(out.glob("first/*.whl")) if one == "*.whl" else one for one in command]
        measured = [sys.executable, "-c", MEASURE, sys.executable, *map(str, words)]
        started = time.perf_counter()
        done = subprocess.run(measured, capture_output=True, text=True, check=False)
        seconds += time.perf_counter() - started
        if done.returncode:
            sys.exit(done.stderr)
        used.append(list(map(float, done.stdout.split())))
    cpu_seconds, kibibytes = zip(*used, strict=True)
    megabytes = max(kibibytes) * 1024 / MEGABYTE
    return Cost(seconds, sum(cpu_seconds), megabytes, next(out.glob("*.whl")))


def run_ours(tree: Path, threads: int = 0, *, repairs: bool = False) -> Cost:
    out = tree.with_name("repaired" if repairs else "ours")
    return measure([[__file__, tree, out, threads, int(repairs)]], out)


def run_peer(tree: Path) -> Cost:
    out = tree.with_name("peer")
    pack = ["-m", "wheel", "pack", tree, "--dest-dir", out / "first"]
    auditwheel = ["-m", "auditwheel", "repair", "*.whl", "--plat", PLATFORM, "--wheel-dir", out]
    return measure([pack, auditwheel], out)


def speed_row(what: str, own: Sequence[float], other: Sequence[float]) -> Row:
    first, second = statistics.median(own), statistics.median(other)
    ratios = [slow / fast for fast, slow in zip(own, other, strict=True)]
    spread = f"{len(ratios)} rounds, {min(ratios):.1f} to {max(ratios):.1f}"
    figure = f"{first:.3g} s against {second:.3g} s: {second / first:.1f}x faster ({spread})"
    return what, figure, "3x", second >= 3 * first


def peer_rows(tree: Path) -> list[Row]:
    rounds = [(run_ours(tree), run_ours(tree, repairs=True), run_peer(tree)) for _ in range(ROUNDS)]
    plain, repaired, other = zip(*rounds, strict=True)
    rows = []
    for what, costs in ((f"Pack and audit, {size_of(tree)}", plain), ("With repair", repaired)):
        seconds, cpu_seconds, _, _ = zip(*costs, strict=True)
        rows.append(speed_row(what, seconds, [one.seconds for one in other]))
        rows.append(speed_row("Its CPU time", cpu_seconds, [one.cpu_seconds for one in other]))
    own_size, other_size = (side[-1].wheel.stat().st_size for side in (plain, other))
    sizes = f"{own_size / MEGABYTE:.1f} MB against {other_size / MEGABYTE:.1f} MB"
    larger = own_size / other_size - 1
    rows.append(("Size", f"{sizes}: {larger:+.1%}", "+3%", larger <= 0.03))
    peak = [max(one.megabytes for one in side) for side in (plain, other, repaired)]
    figure = f"{peak[0]:.0f} MB against {peak[1]:.0f} MB; {peak[2]:.0f} MB with repair"
    return [*rows, ("Peak memory", figure, "300 MB", peak[0] < 300)]


def reproducibility(tree: Path) -> Row:
    hashes = {files.sha256_of(run_ours(tree, threads).wheel) for threads in (1, 2, 16)}
    return "Distinct wheels from 1, 2 and 16 threads", str(len(hashes)), "1", len(hashes) == 1


def round_trip(what: str, tree: Path) -> Row:
    """Pack the tree, install it with pip and compare each file."""
    cost, site = run_ours(tree), tree.with_name("site")
    pip("install", "--no-index", "--no-compile", f"--target={site}", cost.wheel)
    sources = [path for path in (tree / "data").rglob("*") if path.is_file()]
    is_intact = all(
        files.sha256_of(path) == files.sha256_of(site / path.relative_to(tree)) for path in sources
    )
    times = f"{cost.seconds:.3g} s, {cost.cpu_seconds:.3g} s of CPU"
    size = cost.wheel.stat().st_size / MEGABYTE
    figure = f"{times}, {cost.megabytes:.0f} MB of memory; the wheel has {size:,.0f} MB"
    shutil.rmtree(site)
    return what, figure, "pip installs it; 300 MB", is_intact and cost.megabytes < 300


def pip(verb: str, *words: object) -> None:
    target = ["--only-binary=:all:", "--python-version=3.12", f"--platform={PLATFORM.tags[0]}"]
    target += [f"--platform={PLATFORM}", "--no-deps", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", verb, *target, *map(str, words)], check=True)


def size_of(tree: Path) -> str:
    return f"{sum(path.stat().st_size for path in tree.rglob('*')) / MEGABYTE:,.0f} MB"


def new_tree(real: Path, name: str) -> Path:
    tree = real.with_name(name)
    (dist_info,) = real.glob("*.dist-info")
    shutil.copytree(dist_info, tree / dist_info.name)
    (tree / "data").mkdir()
    return tree


def many_files(real: Path) -> Path:
    tree, texts = new_tree(real, "many"), [path.read_bytes() for path in real.rglob("*.py")]
    for number in range(30_000):
        path = tree / f"data/part{number // 100}/module{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(texts[number % len(texts)][:8000])
    return tree


def three_gigabytes(real: Path) -> Path:
    """Make one file past 2 GiB that does not deflate, and real binaries at offsets beyond it."""
    tree = new_tree(real, "large")
    with (tree / "data/a.weights").open("wb") as weights:
        for _ in range(2950):
            weights.write(os.urandom(MEGABYTE))
    shutil.copytree(real / "jaxlib", tree / "data/jaxlib")
    return tree


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pip("download", f"--dest={folder}", SAMPLE)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(real := folder / "real")
        command = [sys.executable, "-m", "pip", "install", "--quiet", f"--prefix={folder}"]
        subprocess.run([*command, "--ignore-installed", "patchelf"], check=True)
        os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        rows = [*peer_rows(real), reproducibility(real)]
        rows.append(round_trip("30,000 files", many_files(real)))
        rows.append(round_trip("A wheel of 3 GB", three_gigabytes(real)))
    report(rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        pack_and_audit(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4] == "1")
    else:
        main()
