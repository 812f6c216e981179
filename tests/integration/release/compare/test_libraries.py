"""The C API of real shared libraries."""

import pytest

from support.comparing import compare_files, names
from support.wheels import Compilers

LIBRARY = "pkg/libt.so"


@pytest.fixture(scope="module")
def link(tmp_path_factory):
    compilers = Compilers(tmp_path_factory.mktemp("libraries"))

    def link(symbols, soname="libt.so.1", *flags, versions=None, more=""):
        source = "".join(f"void {name}(void) {{}}\n" for name in symbols.split()) + more
        if versions:
            (compilers.folder / "versions").write_text(versions)
            flags = (*flags, "-Wl,--version-script=versions")
        return compilers.link(soname, source, f"-Wl,-soname,{soname}", *flags).read_bytes()

    return link


def test_only_public_symbols_count(tmp_path, link):
    inline = "__attribute__((weak)) void _ZN1t6InlineEv(void) {}"
    old = link("kept gone _own _ZN1t3RunEv _ZN1t6detail3RunEv", more=inline)
    assert names(compare_files(tmp_path, {LIBRARY: old}, {LIBRARY: link("kept more")})) == [
        f"symbol-removed:{LIBRARY}:_ZN1t3RunEv",
        f"symbol-removed:{LIBRARY}:gone",
        f"symbol-added:{LIBRARY}:more",
    ]


def test_a_new_soname_is_one_break_although_every_symbol_version_changes(tmp_path, link):
    old = {f"{LIBRARY}.1": link("a b", versions="T_1 { global: *; };")}
    new = {f"{LIBRARY}.2": link("a b", "libt.so.2", versions="T_2 { global: *; };")}
    assert names(compare_files(tmp_path, old, new)) == [f"soname-changed:{LIBRARY}"]


def test_a_symbol_version_that_went_away_is_a_break(tmp_path, link):
    old, new = (link("a", versions=f"T_{number} {{ global: *; }};") for number in (1, 2))
    found = names(compare_files(tmp_path, {LIBRARY: old}, {LIBRARY: new}))
    assert found == [f"symbol-removed:{LIBRARY}:a@T_1"]


def test_a_symbol_may_move_to_a_needed_library(tmp_path, link):
    old = {LIBRARY: link("a b"), "pkg/libold.so": link("c")}
    new = {"pkg/libcore.so": link("b", "libcore.so"), LIBRARY: link("a", "libt.so.1", "-lcore")}
    found = names(compare_files(tmp_path, old, new))
    assert found == ["library-removed:pkg/libold.so", "library-added:pkg/libcore.so"]


def test_bundled_private_and_excluded_libraries_and_extensions_are_no_api(tmp_path, link):
    def files(digest, symbol):
        library, extension = link(symbol), link(f"PyInit_ext {symbol}")
        paths = (f"tiny.libs/libt-{digest}.so.1", "pkg/_libs/libt.so", "pkg/lab/libt.so")
        return dict.fromkeys(paths, library) | {"pkg/ext.so": extension}

    old, new = files("0123abcd", "a"), files("4567abcd", "b")
    result = compare_files(tmp_path, old, new, exclude=("pkg.lab",))
    assert (names(result), [one.subject for one in result.not_run]) == ([], ["pkg.ext"])


def test_without_records_the_linked_runtime_shows_a_raised_cuda(tmp_path, link):
    def files(major):
        link("cudaMalloc", runtime := f"libcudart.so.{major}")
        return {LIBRARY: link("a", "libt.so.1", f"-l:{runtime}")}

    assert names(compare_files(tmp_path, files(12), files(13))) == ["cuda-raised:13"]


def test_a_damaged_library_is_named(tmp_path, link):
    library = link("a")
    (change,) = compare_files(tmp_path, {LIBRARY: library}, {LIBRARY: library[:200]}).changes
    assert (change.kind, f"{LIBRARY} is a damaged ELF" in change.detail) == ("unreadable", True)
