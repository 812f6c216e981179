"""Benchmark `publish` against the tests' Cloud Storage server. Exit with 1 on a missed target."""

import os
import random
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from msgspec.structs import replace
from timing import Row, compare, report, timed

from support import cli
from support.gcs_server import GcsServer
from support.wheels import make_wheel
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.site import mirror
from wheelyard.release.publish.storage.destination import open_destination

WHEELS, MEGABYTE = 12, 10**6
REAL_PAGE_SIZE = 1000
# A child's peak memory starts at its parent's size, so a small process in between measures it.
PRINT_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def make_wheels(folder: Path, version: str, megabytes: int, count: int = WHEELS) -> Path:
    noise = random.Random(0).randbytes(MEGABYTE)
    for number in range(count):
        tag = f"cp3{number + 10}-none-manylinux_2_17_x86_64"
        path = make_wheel(folder, version, tag=tag, fields="Requires-Python: >=3.10\n").path
        with zipfile.ZipFile(path, "a") as wheel, wheel.open("data", "w", force_zip64=True) as data:
            for _ in range(megabytes):
                data.write(noise)
    return folder


def empty_destination(server: GcsServer) -> str:
    server.buckets = {"bucket": {}}
    return "gs://bucket/wheels"


def publish(folder: Path, destination: str, *arguments: str) -> None:
    words = "publish", ".", "--to", destination, *arguments
    cli.run(*words, cwd=folder, program=cli.SCRIPTS / "wheelyard")


def measure_bytes_sent(server: GcsServer, folder: Path) -> Row:
    server.bytes_received = 0
    publish(folder, empty_destination(server))
    size = sum(path.stat().st_size for path in folder.iterdir())
    ratio = server.bytes_received / size
    figure = f"{server.bytes_received:,} against {size:,}: {ratio:.4f}x"
    return "Bytes sent, against the wheels' size", figure, "1.02x", ratio <= 1.02


def measure_parallelism(server: GcsServer, folder: Path) -> Row:
    def run(*arguments: str) -> float:
        return timed(lambda: publish(folder, empty_destination(server), *arguments))

    server.latency = 0.05
    ours, one, figure = compare(5, run, lambda: run("--connections=1"))
    server.latency = 0
    figure += f", so {one / ours:.3g} times as fast"
    return "With 50 ms of latency, against one connection", figure, "3 times", one >= 3 * ours


def measure_memory(server: GcsServer, folder: Path) -> Iterator[Row]:
    for what, megabytes, count in (("one wheel of 2 GB", 2000, 1), ("12 of 100 MB", 100, 12)):
        wheels = make_wheels(folder / f"large-{count}", "1.0", megabytes, count)
        task = [cli.SCRIPTS / "wheelyard", "publish", wheels, "--to", empty_destination(server)]
        command = [sys.executable, "-c", PRINT_PEAK_MEMORY, *task]
        peak = int(subprocess.check_output(command, stderr=subprocess.PIPE)) * 1024 / MEGABYTE
        yield f"Peak memory, {what}", f"{peak:.0f} MB", "200 MB", peak < 200


def count_requests(server: GcsServer, folder: Path, releases: int) -> tuple[int, float]:
    """A publish's requests and seconds beside this many releases, which are clones of one."""
    destination = empty_destination(server)
    publish(make_wheels(folder / "first", "1.0", 0), destination)
    storage, (objects,) = open_destination(destination, folder), server.buckets.values()
    (first,) = catalog_files.read(storage)[0].releases
    clones = []
    for version in (f"0.{number}" for number in range(releases - 1)):
        files = [replace(f, name=f.name.replace("-1.0-", f"-{version}-")) for f in first.files]
        clones.append(replace(first, version=version, files=tuple(files)))
        for old, new in zip(first.files, files, strict=True):
            objects[f"wheels/{version}/{new.name}"] = objects[f"wheels/1.0/{old.name}"]
    catalog_files.update(storage, lambda old: replace(old, releases=(*clones, first)))
    mirror.sync(storage)
    server.requests.clear()
    seconds = timed(lambda: publish(make_wheels(folder / "next", "2.0", 0), destination))
    return len(server.requests), seconds


def measure_requests(server: GcsServer, folder: Path) -> Iterator[Row]:
    (few, quick), (many, slow) = (count_requests(server, folder, count) for count in (10, 1000))
    yield "Requests, beside 1,000 releases and 10", f"{many} against {few}", "No more", many <= few
    yield "Their time", f"{slow:.1f} s against {quick:.1f} s", "4x", slow <= 4 * quick


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, GcsServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(STORAGE_EMULATOR_HOST=server.url, NO_GCE_CHECK="true")
        server.page_size, folder = REAL_PAGE_SIZE, Path(scratch)
        usual = make_wheels(folder / "usual", "1.0", 5)
        rows = [measure_bytes_sent(server, usual), measure_parallelism(server, usual)]
        report([*rows, *measure_requests(server, folder), *measure_memory(server, folder)])


if __name__ == "__main__":
    main()
