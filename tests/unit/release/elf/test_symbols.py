from pathlib import Path

import pytest

from wheelyard.release.elf import symbols
from wheelyard.release.elf.policies import parse_tag
from wheelyard.release.elf.reader import Binary

TAG = parse_tag("manylinux2014_x86_64")


def needing(library, *versions):
    return Binary("a.so", Path(), "x86_64", needed_versions=[(library, one) for one in versions])


def test_glibc_versions_compare_as_numbers():
    binary = needing("libc.so.6", "GLIBC_2.28", "GLIBC_2.3.4", "GLIBC_2.17", "GLIBC_2.100")
    assert symbols.versions_too_new(binary, TAG) == ["GLIBC_2.28", "GLIBC_2.100"]
    assert symbols.required_glibc([binary]) == "2.100"
    assert symbols.required_glibc([needing("libc.so.6", "GLIBC_PRIVATE")]) is None


def test_only_versions_of_system_libraries_count():
    assert symbols.versions_too_new(needing("libours.so", "GLIBC_2.99"), TAG) == []


@pytest.mark.parametrize(
    ("glibc", "too_new"),
    [("2_17", True), ("2_23", True), ("2_24", False), ("2_1", True), ("2_99", False)],
)
def test_a_tag_between_two_policies_gets_the_older_one(glibc, too_new):
    binary, tag = needing("libstdc++.so.6", "GLIBCXX_3.4.22"), f"manylinux_{glibc}_x86_64"
    assert bool(symbols.versions_too_new(binary, parse_tag(tag))) == too_new


def test_the_oldest_tag_that_allows_all_versions_is_suggested():
    tag = symbols.next_tag_allowing(["GLIBCXX_3.4.22", "GLIBC_2.28"], after=TAG)
    assert str(tag) == "manylinux_2_28_x86_64"
    assert symbols.next_tag_allowing(["GLIBC_9.9"], after=TAG) is None
