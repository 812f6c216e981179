import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.projects import EXAMPLE
from wheelyard.core.errors import UsageError
from wheelyard.toolchains.lock import lockfile
from wheelyard.toolchains.lock.lockfile import Pin

FORMAT_1 = f"""format = 1
[hosts.x86_64.patchelf]
"conda-forge/linux-64/patchelf-1-0.conda" = "{"ab" * 32}"
"""
WORD = st.sampled_from(["a", "_libgcc", "linux-64", "x264-1!164.3+b.conda"])
PINS = st.lists(
    st.builds(Pin, WORD, WORD, WORD, st.binary(min_size=32, max_size=32).map(bytes.hex)),
    unique_by=lambda pin: pin.file,
    max_size=3,
).map(sorted)


@settings(max_examples=20)
@given(st.dictionaries(WORD, st.dictionaries(WORD, PINS, max_size=2), max_size=2))
def test_a_lock_survives_a_round_trip(lock):
    with tempfile.TemporaryDirectory() as folder:
        lockfile.write(Path(folder, "lock"), lock)
        assert lockfile.read(Path(folder, "lock")) == lock


@pytest.mark.parametrize("text", [FORMAT_1, "\ufeff" + FORMAT_1.replace("\n", "\r\n")])
def test_format_1_is_read(tmp_path, text):
    (tmp_path / "lock").write_bytes(text.encode())
    pin = Pin("conda-forge", "linux-64", "patchelf-1-0.conda", "ab" * 32)
    assert lockfile.read(tmp_path / "lock") == {"x86_64": {"patchelf": [pin]}}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ("format = 1", "<<<<<<< HEAD", "not valid TOML"),
        ("linux-64/", "../", "is not .CHANNEL"),
        ("abab", "", "is not .CHANNEL"),
    ],
)
def test_a_damaged_lock_names_the_cause(tmp_path, old, new, cause):
    (tmp_path / "lock").write_text(FORMAT_1.replace(old, new))
    with pytest.raises(UsageError, match=cause):
        lockfile.read(tmp_path / "lock")


def test_the_examples_lock_has_no_url():
    assert "://" not in (EXAMPLE / "wheelyard.lock").read_text()
