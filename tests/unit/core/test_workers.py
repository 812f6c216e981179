"""A function that runs in another Python."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.wheels import make_wheel
from wheelyard.core import files, workers
from wheelyard.core.errors import CheckError
from wheelyard.release.wheel.unpack import unpack


def read(wheel):
    with unpack(wheel) as unpacked:
        return unpacked


def test_it_imports_nothing_from_the_project(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert workers.call(os.getppid) == os.getpid()


def test_an_os_error_is_raised_in_the_caller(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        workers.call(files.sha256_of, tmp_path / "absent")


def test_a_wheel_of_many_files_reads_alike_in_any_thread(tmp_path):
    headers = {f"pkg/{number}.h": str(number) for number in range(3_000)}
    wheel = make_wheel(tmp_path, "1.0", files=headers).path
    with ThreadPoolExecutor(1) as background:
        assert background.submit(read, wheel).result() == read(wheel)
        content = bytearray(wheel.read_bytes())
        content[content.index(b"pkg/7.h") + len(b"pkg/7.h")] ^= 0xFF
        wheel.write_bytes(content)
        with pytest.raises(CheckError, match=r"pkg/7\.h is damaged") as raised:
            background.submit(read, wheel).result()
    assert raised.value.advice == "Build it, or fetch it, again."
