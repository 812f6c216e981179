from pathlib import Path

import pytest

from wheelyard.release.elf import loader
from wheelyard.release.elf.reader import Binary


def binary(name, *needed, **fields):
    return Binary(name, Path(), "x86_64", is_loadable=True, needed=needed, **fields)


def missing(*binaries):
    return [(one.root.name, one.library) for one in loader.load_all(binaries) if not one.found]


@pytest.mark.parametrize(
    ("outer_runpath", "inner_runpath", "is_found"),
    [(False, False, True), (True, False, False), (False, True, False)],
)
def test_an_rpath_is_inherited_only_without_a_runpath(outer_runpath, inner_runpath, is_found):
    binaries = [
        binary("lib/liba.so", "libb.so", has_runpath=inner_runpath),
        binary("lib/libb.so"),
        binary("ext.so", "liba.so", rpaths=("$ORIGIN/lib",), has_runpath=outer_runpath),
    ]
    assert missing(*binaries) == ([] if is_found else [("ext.so", "libb.so")])


def test_an_extension_must_load_alone_even_if_another_binary_needs_it():
    user = binary("a.so", "b.so", rpaths=("$ORIGIN",))
    extension = binary("b.so", "libc1.so", is_extension=True)
    assert missing(user, extension, binary("libc1.so")) == [("b.so", "libc1.so")]


def test_a_loaded_library_satisfies_a_later_need_for_its_soname():
    user = binary("a.so", "libb.so", "libb.so.1", rpaths=("$ORIGIN",))
    assert missing(user, binary("libb.so", soname="libb.so.1")) == []


def test_a_needed_path_ignores_the_rpath():
    user = binary("a.so", "$ORIGIN/lib/libb.so", "lib/libb.so", rpaths=("$ORIGIN",))
    assert missing(user, binary("lib/libb.so")) == [("a.so", "lib/libb.so")]
