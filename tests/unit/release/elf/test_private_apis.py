"""These tests fail when auditwheel or pyelftools moves or changes a name that wheelyard uses."""

import io
import struct

import pytest
from auditwheel.architecture import Architecture
from elftools.construct import ULInt32
from elftools.elf.elffile import ELFFile

from wheelyard.release.elf import policies, private_apis


def elf_header(machine):
    fields = (3, machine, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0)
    return ELFFile(io.BytesIO(b"\x7fELF\2\1\1" + struct.pack("<9x2HI3QI6H", *fields)))


@pytest.mark.parametrize(("machine", "arch"), [(62, "x86_64"), (183, "aarch64"), (190, None)])
def test_the_architecture_is_detected(machine, arch):
    assert private_apis.detect_arch(elf_header(machine)) == (arch, None)


def test_a_policy_lists_libraries_versions_and_forbidden_symbols():
    policy = private_apis.load_policies("x86_64")["manylinux_2_17_x86_64"]
    assert "libm.so.6" in policy.libraries
    assert "3.4.19" in policy.versions_by_family["GLIBCXX"]
    assert "uncompress2" in policy.forbidden_symbols_by_library["libz.so.1"]


def test_every_detectable_architecture_has_a_manylinux_policy():
    for arch in {str(arch.baseline) for arch in Architecture}:
        assert policies.policies_for(arch), arch


def test_pyelftools_raises_its_parse_error_on_short_data():
    with pytest.raises(private_apis.ParseError):
        ULInt32("field").parse(b"")
