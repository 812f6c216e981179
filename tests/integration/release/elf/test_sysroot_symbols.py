"""Compare real binaries' glibc symbols with those of the glibc 2.17 sysroot."""

import pytest

from support.wheels import Compilers
from wheelyard.release.elf import reader, symbols


@pytest.fixture(scope="module")
def compilers(tmp_path_factory):
    return Compilers(tmp_path_factory.mktemp("symbols"))


@pytest.fixture(scope="module")
def link(compilers):
    """Link against a library called `soname`, whose symbols have the version GLIBC_2.30."""
    (compilers.folder / "versions").write_text("GLIBC_2.30 { fresh; counter; };")

    def link_one(source, soname="libm.so.6", **options):
        flags = [f"-Wl,-soname,{soname}", "-Wl,--version-script=versions"]
        library = compilers.link("new.so", "int counter = 1; int fresh() { return 1; }", *flags)
        flags = options.pop("flags", ())
        return reader.read("a.so", compilers.link("a.so", source, library, *flags, **options))

    return link_one


def test_only_the_symbols_that_the_sysroot_lacks_are_listed(compilers, link):
    binary = link("int fresh(), getpid(); int f() { return fresh() + getpid(); }")
    missing = symbols.missing_from_sysroot([binary], compilers.sysroot())
    assert missing == ["a.so needs fresh@GLIBC_2.30"]
    assert symbols.glibc_for_sysroot([binary]) == "2.30"


def test_a_variable_that_a_program_copies_is_needed(compilers, link):
    source = "extern int counter; int main() { return counter; }"
    program = link(source, flags=["-fno-pic", "-no-pie"], shared=False)
    missing = symbols.missing_from_sysroot([program], compilers.sysroot())
    assert missing == ["a.so needs counter@GLIBC_2.30"]


@pytest.mark.parametrize(
    ("attribute", "soname"), [("__attribute__((weak))", "libm.so.6"), ("", "libgcc_s.so.1")]
)
def test_weak_symbols_and_other_libraries_do_not_count(compilers, link, attribute, soname):
    source = f"{attribute} int fresh(); int getpid(); int f() {{ return fresh() + getpid(); }}"
    binary = link(source, soname)
    assert symbols.missing_from_sysroot([binary], compilers.sysroot()) == []
    assert symbols.glibc_for_sysroot([binary]) == ""
