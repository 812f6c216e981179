import zipfile

import pytest

from support.wheels import make_wheel, record_row
from wheelyard.core.errors import CheckError
from wheelyard.release.wheel import record_file


def verify(folder, record):
    wheel = make_wheel(folder, files={"a.py": "A", "tiny-1.0.dist-info/RECORD": record})
    with zipfile.ZipFile(wheel.path) as archive:
        record_file.verify_hashes(archive)


def test_right_hashes_and_rows_without_one_pass(tmp_path):
    verify(tmp_path, record_row("a.py", "A") + "gone.py,,\n")


@pytest.mark.parametrize(
    ("name", "problem"), [("a.py", "a.py does not have the hash"), ("b.py", "it lacks b.py")]
)
def test_an_edited_or_missing_file_fails(tmp_path, name, problem):
    with pytest.raises(CheckError, match=problem):
        verify(tmp_path, record_row(name, "B"))
