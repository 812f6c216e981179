"""Audit rules, applied to binaries that are described instead of compiled."""

import sys
from pathlib import Path

import pytest
from packaging.tags import parse_tag

from support.wheels import make_wheel
from wheelyard.release.audit import abi3, manylinux
from wheelyard.release.elf.reader import Binary, Symbol
from wheelyard.release.wheel.unpack import Unpacked


def binary(name, arch="x86_64", **fields):
    return Binary(name, Path(sys.executable).resolve(), arch, is_loadable=True, **fields)


@pytest.fixture
def severity(tmp_path):
    wheel = make_wheel(tmp_path, tag="cp312-cp312-manylinux_2_17_x86_64")

    def check(*binaries):
        result = manylinux.check(wheel, Unpacked([], binaries, "", {}, {}))
        return "error" if result.status == "failed" else "warning" if result.warnings else None

    return check


def test_a_driver_stub_is_only_a_warning(severity):
    assert severity(binary("lib/stubs/libcuda.so")) == "warning"
    assert severity(binary("lib/libcuda.so")) == "error"


def test_an_unreachable_library_is_a_warning_if_another_binary_loads_it(severity):
    library = binary("lib/libours.so")
    extension = binary("a.so", needed=("libours.so",), is_extension=True)
    other = binary("b.so", needed=("libours.so",), rpaths=("$ORIGIN/lib",))
    assert severity(library, other) is None
    assert severity(library, extension) == "error"
    assert severity(library, extension, other) == "warning"


def test_a_supported_architecture_is_never_taken_for_a_helper(severity):
    assert severity(binary("a.so"), binary("tool", "i686")) == "warning"
    assert severity(binary("a.so"), binary("tool", "aarch64")) == "error"


@pytest.mark.parametrize(("is_program", "status"), [(False, "failed"), (True, "passed")])
def test_a_program_that_embeds_python_may_leave_the_stable_abi(is_program, status):
    imports = (Symbol("PyCode_NewEmpty", "", "", is_defined=False, is_weak=False),)
    found = binary("a", imports=imports, is_program=is_program)
    assert abi3.check([found], parse_tag("cp312-abi3-any")).status == status
