"""Binaries laid out as Bazel leaves them, mended, moved away and loaded."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.projects import write_files
from support.wheels import Compilers, make_wheel
from wheelyard.core.errors import BuildError
from wheelyard.release.audit.checks import audit
from wheelyard.release.elf import reader
from wheelyard.release.repair.binaries import Mending, mend
from wheelyard.release.wheel.pack import Member

EXT = "tiny/_ext.so"
BASE = "static int state; int base(void) { return ++state; }"
MIDDLE = "int base(void); int middle(void) { return 10 * base(); }"


def extension(expression):
    return f"int base(), middle(); int PyInit__ext(void) {{ return {expression}; }}"


@pytest.fixture(scope="module")
def compilers(tmp_path_factory):
    return Compilers(tmp_path_factory.mktemp("compilers"))


class Tree:
    """An output base."""

    def __init__(self, compilers, folder, arch="x86_64"):
        self._compilers, self._arch, self.folder = compilers, arch, folder
        self.bin = folder / "output base/execroot/_main/bazel-out/opt/bin"
        self.solib = self.bin / "_solib_k8"
        self.solib.mkdir(parents=True)
        self.mending = Mending(
            objcopy=compilers.tool("objcopy", arch),
            patchelf=compilers.tool("patchelf"),
            platform=compilers.platforms[arch],
            library_folder="tiny.libs",
            own_roots=(folder / "output base",),
            bin_folders=(self.bin,),
            external={},
            requirements=(),
            strip=True,
            scratch=folder / "scratch",
            debug_folder=folder / "debug",
        )

    def link(self, name, source, *flags, needs=(), **options):
        flags = [*flags, "-g", f"-L{self.solib}", *(f"-l:{library}" for library in needs)]
        flags += ["-Wl,--disable-new-dtags,-rpath,$ORIGIN/../_solib_k8"]
        path = self._compilers.link(
            self.bin / "pkg" / name, source, *flags, arch=self._arch, **options
        )
        path.chmod(0o555)
        return path

    def library(self, name, source=BASE, *flags, **options):
        (self.solib / name).symlink_to(path := self.link(name, source, *flags, **options))
        return path

    def mend(self, files, **changes):
        members = [Member(place, source, "entry") for place, source in files.items()]
        mended = mend(members, replace(self.mending, **changes))
        return {member.place: member.source for member in mended}

    def install(self, mended, site="site"):
        """The build's own files go away."""
        write_files(self.folder / site, {at: path.read_bytes() for at, path in mended.items()})
        shutil.rmtree(self.folder / "output base")
        return self.folder / site

    def failures(self, mended):
        files = {place: path.read_bytes() for place, path in mended.items()}
        wheel = make_wheel(self.folder, tag=f"cp312-cp312-{self.mending.platform}", files=files)
        # These binaries are compiled without Python's headers.
        checks = [one for one in audit(wheel).record.checks[1:] if one.name != "python-headers"]
        failed = [check.detail for check in checks if check.status != "passed"]
        return failed + [warning for check in checks for warning in check.warnings]


@pytest.fixture
def tree(compilers, tmp_path):
    return Tree(compilers, tmp_path)


def result_of(library):
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).PyInit__ext())"
    return int(subprocess.check_output([sys.executable, "-S", "-c", code, library]))


def paths_of(path):
    return reader.read("", path).search_paths


def chain(tree):
    tree.library("libbase.so")
    tree.library("libmiddle.so.1", MIDDLE, needs=["libbase.so"])
    return tree.link("ext.so", extension("middle()"), "-Wl,-rpath,/build", needs=["libmiddle.so.1"])


@pytest.mark.parametrize("adopted", [False, True])
def test_the_projects_libraries_are_bundled_and_load_elsewhere(tree, adopted):
    source = chain(tree)
    if adopted:
        source = Path(shutil.copy(source, tree.folder))
    before = {path: path.read_bytes() for path in (source, *tree.solib.iterdir())}
    mended = tree.mend({EXT: source})
    assert before == {path: path.read_bytes() for path in before}
    assert [place.partition("-")[0] for place in mended] == [
        *("tiny.libs/libbase", "tiny.libs/libmiddle"),
        EXT,
    ]
    assert paths_of(mended[EXT]) == ("$ORIGIN/../tiny.libs",)
    assert not reader.read(EXT, mended[EXT]).passes_paths_on
    assert tree.failures(mended) == []
    assert result_of(tree.install(mended) / EXT) == 10


def test_two_wheels_libraries_of_one_name_stay_apart(compilers, tmp_path):
    libraries = []
    for value in (1, 2):
        tree = Tree(compilers, tmp_path / str(value))
        tree.library("libbase.so", f"int base(void) {{ return {value}; }}")
        source = tree.link("ext.so", extension("base()"), needs=["libbase.so"])
        libraries.append(tree.install(tree.mend({EXT: source})) / EXT)
    code = "import ctypes, sys; print(*(ctypes.CDLL(one).PyInit__ext() for one in sys.argv[1:]))"
    assert subprocess.check_output([sys.executable, "-S", "-c", code, *libraries]) == b"1 2\n"


@pytest.mark.parametrize("place", ["tiny/lib/libbase.so", "tiny/lib/renamed.so"])
def test_a_library_that_is_packed_already_is_not_bundled_again(tree, place):
    base = tree.library("libbase.so")
    source = tree.link("ext.so", extension("base()"), needs=["libbase.so"])
    mended = tree.mend({EXT: source, place: base})
    assert (list(mended), paths_of(mended[EXT])) == ([EXT, place], ("$ORIGIN/lib",))
    assert result_of(tree.install(mended) / EXT) == 1


def test_the_bytes_are_the_same_on_each_run(tree):
    files = {EXT: chain(tree)}
    first = tree.mend(files)
    os.utime(files[EXT], (1, 1))
    second = tree.mend(files, scratch=tree.folder / "other", debug_folder=tree.folder / "more")
    assert first[EXT] != second[EXT]
    assert [(place, path.read_bytes()) for place, path in first.items()] == [
        (place, path.read_bytes()) for place, path in second.items()
    ]


def test_symbols_move_to_the_debug_folder_unless_stripping_is_off(tree):
    files = {EXT: chain(tree)}
    for place, path in tree.mend(files).items():
        assert b".debug_info" not in path.read_bytes()
        assert f"{Path(place).name}.debug".encode() in path.read_bytes()
        assert b".debug_info" in (tree.folder / f"debug/{place}.debug").read_bytes()
    kept = tree.mend(files, strip=False, objcopy=Path("absent"))
    assert b".debug_info" in kept[EXT].read_bytes()


def test_data_behind_a_binary_is_not_stripped_away(tree):
    source = tree.folder / "tool"
    source.write_bytes(tree.link("ext.so", BASE).read_bytes() + b"payload")
    assert b"payload" in tree.mend({"tiny/tool": source})["tiny/tool"].read_bytes()


def test_aarch64_binaries_still_fit_64k_pages(compilers, tmp_path):
    tree = Tree(compilers, tmp_path, "aarch64")
    mended = tree.mend({EXT: chain(tree)})
    assert (len(mended), tree.failures(mended)) == (3, [])


@pytest.mark.parametrize(
    ("library", "changes", "folder"),
    [
        ("libcublas.so.12", {"requirements": ["nvidia-cublas-cu12"]}, "nvidia/cublas/lib"),
        ("libcudart.so.13", {"requirements": ["nvidia-cuda-runtime>=13"]}, "nvidia/cu13/lib"),
        ("libcudart.so.13", {"requirements": ["cuda-toolkit[cudart]"]}, "nvidia/cu13/lib"),
        ("libc10.so", {"external": {"libc10*": "torch/lib"}}, "torch/lib"),
    ],
)
def test_another_packages_library_is_found_there(tree, library, changes, folder):
    theirs = tree.library(library)
    source = tree.link("ext.so", extension("base()"), needs=[library])
    requirements = list(map(Requirement, changes.get("requirements", ())))
    mended = tree.mend({EXT: source}, **changes | {"requirements": requirements})
    assert list(mended) == [EXT]
    assert result_of(tree.install(mended | {f"{folder}/{library}": theirs}) / EXT) == 1


def test_what_is_not_the_projects_own_is_left_for_the_audit(tree):
    for name in ("libcuda.so.1", "libstdc++.so.6", "libcufft.so.11", "libdeclared.so"):
        tree.library(name)
    for name, folder in (("libhost.so", tree.folder), ("libpip.so", tree.bin / "site-packages")):
        folder.mkdir(exist_ok=True)
        (tree.solib / name).symlink_to(tree.link(name, BASE).rename(folder / name))
    source = tree.link("ext.so", extension("1"), needs=[one.name for one in tree.solib.iterdir()])
    mended = tree.mend({EXT: source}, external={"libdeclared.so": ""})
    assert (list(mended), paths_of(mended[EXT])) == ([EXT], ())
    assert "needs libhost.so" in tree.failures(mended)[0]


def test_libpython_is_dropped_and_a_path_for_dlopen_is_kept(tree):
    tree.library("libpython3.12.so.1.0")
    flag = "-Wl,-rpath,$ORIGIN/plugins:$ORIGIN/ext.so.runfiles/_main"
    mended = tree.mend({EXT: tree.link("ext.so", BASE, flag, needs=["libpython3.12.so.1.0"])})
    assert (paths_of(mended[EXT]), tree.failures(mended)) == (("$ORIGIN/plugins",), [])
    assert reader.read(EXT, mended[EXT]).passes_paths_on


def test_a_program_among_the_scripts_finds_its_libraries(tree):
    tree.library("libbase.so")
    source = "int base(); int main() { return 6 + base(); }"
    program = tree.link("tool", source, needs=["libbase.so"], shared=False)
    mended = tree.mend({"tiny-1.0.data/scripts/tool": program})
    assert tree.failures(mended) == []
    tool = mended.pop("tiny-1.0.data/scripts/tool")
    tree.install(mended, "env/lib/python3.13/site-packages")
    (tree.folder / "env/bin").mkdir()
    assert subprocess.run([shutil.copy(tool, tree.folder / "env/bin")], check=False).returncode == 7


def test_no_tool_is_needed_without_a_binary_and_a_failing_one_names_the_file(tree):
    files = {"tiny/a.py": Path(__file__)}
    assert tree.mend(files, objcopy=Path("absent"), patchelf=Path("absent")) == files
    with pytest.raises(BuildError, match=f"patchelf cannot mend {EXT}"):
        tree.mend({EXT: tree.link("ext.so", BASE)}, patchelf=Path(shutil.which("false")))
