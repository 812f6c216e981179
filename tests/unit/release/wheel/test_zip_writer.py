import base64
import csv
import hashlib
import random
import subprocess
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cli
from wheelyard.release.wheel import zip_writer
from wheelyard.release.wheel.zip_writer import ZipEntry

INFO = "tiny-1.0.dist-info"
NAME = "tiny-1.0-py3-none-any.whl"
METADATA = [
    ZipEntry(f"{INFO}/METADATA", b"Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n"),
    ZipEntry(f"{INFO}/WHEEL", b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
]
NOISE = random.Random(0).randbytes(20_000)


def read_back(path):
    with zipfile.ZipFile(path) as wheel:
        contents = {name: wheel.read(name) for name in wheel.namelist()}
    *rows, own = csv.reader(contents.pop(f"{INFO}/RECORD").decode().splitlines())
    assert own == [f"{INFO}/RECORD", "", ""]
    for row, (name, content) in zip(rows, contents.items(), strict=True):
        encoded = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
        assert row == [name, f"sha256={encoded[:-1]}", str(len(content))]
    return contents


@given(st.lists(st.sampled_from([0, 1, 2**15, 2**20 - 1, 2**20, 2**20 + 1, 2**21]), max_size=3))
def test_any_sizes_read_back_in_order(tmp_path_factory, sizes):
    path = tmp_path_factory.getbasetemp() / NAME
    contents = {f'é, "{9 - at}"': (NOISE * 105)[:size] for at, size in enumerate(sizes)}
    zip_writer.write(path, [ZipEntry(*pair) for pair in contents.items()], INFO)
    assert list(read_back(path).items()) == list(contents.items())


def test_the_bytes_are_the_same_for_any_thread_count_and_either_source(tmp_path):
    content = NOISE * 700
    (tmp_path / "file").write_bytes(content)
    results = set()
    for threads, source in ((1, content), (2, tmp_path / "file"), (64, content)):
        zip_writer.write(tmp_path / NAME, [ZipEntry("a", source), *METADATA], INFO, threads=threads)
        results.add((tmp_path / NAME).read_bytes())
    (only,) = results
    assert len(only) < len(NOISE) * 12, (
        "chunks must share the repeated bytes, not store it 14 times"
    )


@pytest.mark.parametrize("zip64_from", [zip_writer._ZIP64_LIMIT, 1000])
def test_uv_installs_the_wheel_with_and_without_zip64(tmp_path, monkeypatch, zip64_from):
    monkeypatch.setattr(zip_writer, "_ZIP64_LIMIT", zip64_from)
    entries = [ZipEntry("near", NOISE), ZipEntry("far", NOISE * 60), ZipEntry("é.sh", b"", True)]
    zip_writer.write(tmp_path / NAME, [*entries, *METADATA], INFO)
    assert (b"PK\6\6" in (tmp_path / NAME).read_bytes()[-100:]) == (zip64_from == 1000)
    assert read_back(tmp_path / NAME)["far"] == NOISE * 60
    command = [cli.SCRIPTS / "uv", "pip", "install", "--no-cache", "--no-index", "--target=site"]
    subprocess.run([*command, f"--python={cli.SCRIPTS / 'python'}", NAME], cwd=tmp_path, check=True)
    assert (tmp_path / "site/far").read_bytes() == NOISE * 60
    runnable = {path.name for path in tmp_path.glob("site/[!.t]*") if path.stat().st_mode & 0o100}
    assert runnable == {"é.sh"}


def test_a_failure_keeps_the_earlier_file(tmp_path):
    (tmp_path / NAME).write_bytes(b"earlier")
    with pytest.raises(FileNotFoundError):
        zip_writer.write(
            tmp_path / NAME, [ZipEntry("a", NOISE), ZipEntry("b", tmp_path / "gone")], INFO
        )
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]
