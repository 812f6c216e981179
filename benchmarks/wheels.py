"""Measures pack and audit against `wheel pack` and `auditwheel repair`. A miss exits with 1."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from timing import Row, report, timed

from wheelyard.core import files
from wheelyard.core.platforms import Arch, Platform
from wheelyard.release.audit import checks
from wheelyard.release.record import Wheel, require_no_failure
from wheelyard.release.repair import binaries
from wheelyard.release.wheel import zip_writer
from wheelyard.release.wheel.pack import Member

REAL, PLATFORM = "jaxlib==0.4.30", Platform("2.17", Arch.X86_64)
ROUNDS, MEGABYTE = 3, 10**6
# A child's peak starts at its parent's size, so a small process in between takes the measure.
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


def pack_and_audit(tree: Path, out: Path, threads: int, mends: bool) -> None:
    """What `build` does once Bazel is done. It runs in a process of its own."""
    paths = sorted(path for path in tree.rglob("*") if path.is_file() and path.name != "RECORD")
    members = [Member(path.relative_to(tree).as_posix(), path, "") for path in paths]
    if mends:
        tools = (Path(shutil.which(name) or name) for name in ("objcopy", "patchelf"))
        scratch = out / "scratch"
        settings = binaries.Mending(
            *tools, PLATFORM, "libs", (), (), {}, (), False, scratch, scratch
        )
        members = binaries.mend(members, settings)
    (dist_info,) = tree.glob("*.dist-info")
    path = out / f"{dist_info.stem}-cp312-cp312-{PLATFORM}.whl"
    entries = [zip_writer.Entry(member.place, member.source) for member in members]
    zip_writer.write(path, entries, dist_info.name, threads=threads or None)
    require_no_failure([checks.audit(Wheel.unrecorded(path))])


def cost_of(commands: Sequence[Sequence[object]], out: Path) -> Cost:
    """A `*.whl` in a command is the wheel that the one before it made."""
    shutil.rmtree(out, ignore_errors=True)
    (out / "first").mkdir(parents=True)
    used = []

    def run() -> None:
        for command in commands:
            words = [next(out.glob("first/*.whl")) if one == "*.whl" else one for one in command]
            measured = [sys.executable, "-c", MEASURE, sys.executable, *map(str, words)]
            done = subprocess.run(measured, capture_output=True, text=True, check=False)
            if done.returncode:
                sys.exit(done.stderr)
            used.append(list(map(float, done.stdout.split())))

    seconds = timed(run)
    cpu_seconds, kibibytes = zip(*used, strict=True)
    return Cost(
        seconds, sum(cpu_seconds), max(kibibytes) * 1024 / MEGABYTE, next(out.glob("*.whl"))
    )


def ours(tree: Path, threads: int = 0, *, mends: bool = False) -> Cost:
    out = tree.with_name("mended" if mends else "ours")
    return cost_of([[__file__, tree, out, threads, int(mends)]], out)


def peer(tree: Path) -> Cost:
    out = tree.with_name("peer")
    pack = ["-m", "wheel", "pack", tree, "--dest-dir", out / "first"]
    repair = ["-m", "auditwheel", "repair", "*.whl", "--plat", PLATFORM, "--wheel-dir", out]
    return cost_of([pack, repair], out)


def speed(what: str, own: Sequence[float], other: Sequence[float]) -> Row:
    first, second = statistics.median(own), statistics.median(other)
    ratios = [slow / fast for fast, slow in zip(own, other, strict=True)]
    spread = f"{len(ratios)} rounds, {min(ratios):.1f} to {max(ratios):.1f}"
    figure = f"{first:.3g} s against {second:.3g} s: {second / first:.1f}x faster ({spread})"
    return what, figure, "3x", second >= 3 * first


def against_peer(tree: Path) -> list[Row]:
    rounds = [(ours(tree), ours(tree, mends=True), peer(tree)) for _ in range(ROUNDS)]
    plain, mended, other = zip(*rounds, strict=True)
    rows = []
    for what, costs in ((f"Pack and audit, {size_of(tree)}", plain), ("With mending", mended)):
        rows += [
            speed(what, [one.seconds for one in costs], [one.seconds for one in other]),
            speed("Its CPU time", *([one.cpu_seconds for one in side] for side in (costs, other))),
        ]
    own_size, other_size = (side[-1].wheel.stat().st_size for side in (plain, other))
    sizes = f"{own_size / MEGABYTE:.1f} MB against {other_size / MEGABYTE:.1f} MB"
    larger = own_size / other_size - 1
    rows.append(("Size", f"{sizes}: {larger:+.1%}", "+3%", larger <= 0.03))
    peak, with_patchelf, others = (
        max(one.megabytes for one in side) for side in (plain, mended, other)
    )
    peaks = f"{peak:.0f} MB against {others:.0f} MB; {with_patchelf:.0f} MB with mending"
    return [*rows, ("Peak memory", peaks, "300 MB", peak < 300)]


def same_bytes(tree: Path) -> Row:
    hashes = {files.sha256_of(ours(tree, threads).wheel) for threads in (1, 2, 16)}
    return "Distinct wheels from 1, 2 and 16 threads", str(len(hashes)), "1", len(hashes) == 1


def works(what: str, tree: Path) -> Row:
    """pip installs it, and each file must then be as it was."""
    cost, site = ours(tree), tree.with_name("site")
    pip("install", "--no-index", "--no-compile", f"--target={site}", cost.wheel)
    sources = [path for path in (tree / "data").rglob("*") if path.is_file()]
    is_whole = all(
        files.sha256_of(path) == files.sha256_of(site / path.relative_to(tree)) for path in sources
    )
    figure = (
        f"{cost.seconds:.3g} s, {cost.cpu_seconds:.3g} s of CPU, "
        f"{cost.megabytes:.0f} MB of memory; "
        f"the wheel has {cost.wheel.stat().st_size / MEGABYTE:,.0f} MB"
    )
    shutil.rmtree(site)
    return what, figure, "pip installs it; 300 MB", is_whole and cost.megabytes < 300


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
    """One file past 2 GiB that does not deflate, and real binaries at offsets beyond it."""
    tree = new_tree(real, "large")
    with (tree / "data/a.weights").open("wb") as weights:
        for _ in range(2950):
            weights.write(os.urandom(MEGABYTE))
    shutil.copytree(real / "jaxlib", tree / "data/jaxlib")
    return tree


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pip("download", f"--dest={folder}", REAL)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(real := folder / "real")
        command = [sys.executable, "-m", "pip", "install", "--quiet", f"--prefix={folder}"]
        subprocess.run([*command, "--ignore-installed", "patchelf"], check=True)
        os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        rows = [*against_peer(real), same_bytes(real)]
        rows.append(works("30,000 files", many_files(real)))
        rows.append(works("A wheel of 3 GB", three_gigabytes(real)))
    report(rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        pack_and_audit(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4] == "1")
    else:
        main()
