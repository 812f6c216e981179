from pathlib import Path

import pytest
from packaging.tags import parse_tag

from wheelyard.release.audit import python_headers
from wheelyard.release.elf.reader import Binary


def status_of(tag, *headers, **kind):
    comments = ("GCC: 14.3.0", *(f"Python.h {one}" for one in headers))
    binary = Binary("a.so", Path(), "x86_64", comment_section=comments, **kind)
    check = python_headers.check([binary], parse_tag(f"{tag}-manylinux_2_17_x86_64"))
    return check and check.status


@pytest.mark.parametrize(
    ("tag", "headers", "status"),
    [
        ("cp312-cp312", ["3.12.4 full"], "passed"),
        ("cp315-cp315t", ["3.15.0rc2 free-threaded"], "passed"),
        ("cp312-cp312", ["3.12.4 full", "3.11.9 full"], "failed"),
        ("cp314-cp314t", ["3.14.0 full"], "failed"),
        ("cp314-cp314t", ["3.14.0 limited"], "failed"),
        ("cp314-cp314", ["3.14.0 free-threaded"], "failed"),
        ("cp312-cp312", ["3.9.1 limited"], "passed"),
        ("cp312-abi3", ["3.12.4 limited"], "passed"),
        ("cp312-abi3", ["3.13.0 limited"], "failed"),
        ("cp312-abi3", ["3.12.4 full"], "failed"),
        ("cp315-abi3.abi3t", ["3.15.0 abi3t"], "passed"),
        ("cp315-cp315t", ["3.15.0 abi3t"], "passed"),
        ("cp315-abi3.abi3t", ["3.15.0 limited"], "failed"),
        ("cp315-abi3.abi3t", ["3.15.0 free-threaded"], "failed"),
        ("cp312-abi3", ["3.12.4 0x030c0000:Py_GIL_DISABLED"], "passed"),
        ("cp314-cp314", ["3.14.0 Py_LIMITED_API:1"], "failed"),
        ("py3-none", ["3.12.4 full"], "failed"),
    ],
)
def test_headers_must_match_the_tag_in_any_library(tag, headers, status):
    assert status_of(tag, *headers) == status


def test_an_extension_of_another_compiler_is_not_run_and_other_binaries_get_no_check():
    assert status_of("cp312-cp312", is_extension=True) == "not run"
    assert status_of("cp312-cp312") is None
    assert status_of("cp312-cp312", "3.9.1 full", is_program=True) is None
