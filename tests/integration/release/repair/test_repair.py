"""Repair binaries that are laid out as Bazel leaves them, then install and load them."""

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
from wheelyard.release.audit.stage import audit
from wheelyard.release.elf import reader
from wheelyard.release.repair.stage import RepairOptions, repair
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
    """A folder laid out like Bazel's output base."""

    def __init__(self, compilers, folder, arch="x86_64"):
        self._compilers, self._arch, self.folder = compilers, arch, folder
        self.bin = folder / "output base/execroot/_main/bazel-out/opt/bin"
        self.solib = self.bin / "_solib_k8"
        self.solib.mkdir(parents=True)
        self.options = RepairOptions(
            objcopy=compilers.tool("objcopy", arch),
            patchelf=lambda: compilers.tool("patchelf"),
            platform=compilers.platforms[arch],
            library_folder="tiny.libs",
            project_roots=(folder / "output base",),
            bin_folders=(self.bin,),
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

    def repair(self, files, **changes):
        members = [Member(name, source, "entry") for name, source in files.items()]
        repaired, _ = repair(members, replace(self.options, **changes))
        return {member.path: member.source for member in repaired}

    def install(self, repaired, site="site"):
        """Copy the files to `site`, and delete the build's outputs."""
        write_files(self.folder / site, {at: path.read_bytes() for at, path in repaired.items()})
        shutil.rmtree(self.folder / "output base")
        return self.folder / site

    def failures(self, repaired):
        files = {name: path.read_bytes() for name, path in repaired.items()}
        wheel = make_wheel(self.folder, tag=f"cp312-cp312-{self.options.platform}", files=files)
        # These binaries are compiled without Python's headers.
        checks = [one for one in audit(wheel).record.checks[1:] if one.name != "python-headers"]
        failed = [check.detail for check in checks if check.status != "passed"]
        return failed + [warning for check in checks for warning in check.warnings]


@pytest.fixture
def tree(compilers, tmp_path):
    return Tree(compilers, tmp_path)


def call_init(library):
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).PyInit__ext())"
    return int(subprocess.check_output([sys.executable, "-S", "-c", code, library]))


def rpaths_of(path):
    return reader.read("", path).rpaths


def link_library_chain(tree):
    tree.library("libbase.so")
    tree.library("libmiddle.so.1", MIDDLE, needs=["libbase.so"])
    return tree.link("ext.so", extension("middle()"), "-Wl,-rpath,/build", needs=["libmiddle.so.1"])


@pytest.mark.parametrize("adopted", [False, True])
def test_the_projects_libraries_are_bundled_and_load_elsewhere(tree, adopted):
    source = link_library_chain(tree)
    if adopted:
        source = Path(shutil.copy(source, tree.folder))
    before = {path: path.read_bytes() for path in (source, *tree.solib.iterdir())}
    repaired = tree.repair({EXT: source})
    assert before == {path: path.read_bytes() for path in before}
    assert [name.partition("-")[0] for name in repaired] == [
        *("tiny.libs/libbase", "tiny.libs/libmiddle"),
        EXT,
    ]
    assert rpaths_of(repaired[EXT]) == ("$ORIGIN/../tiny.libs",)
    assert reader.read(EXT, repaired[EXT]).has_runpath
    assert tree.failures(repaired) == []
    assert call_init(tree.install(repaired) / EXT) == 10


def test_two_wheels_libraries_of_one_name_stay_apart(compilers, tmp_path):
    libraries = []
    for value in (1, 2):
        tree = Tree(compilers, tmp_path / str(value))
        tree.library("libbase.so", f"int base(void) {{ return {value}; }}")
        source = tree.link("ext.so", extension("base()"), needs=["libbase.so"])
        libraries.append(tree.install(tree.repair({EXT: source})) / EXT)
    code = "import ctypes, sys; print(*(ctypes.CDLL(one).PyInit__ext() for one in sys.argv[1:]))"
    assert subprocess.check_output([sys.executable, "-S", "-c", code, *libraries]) == b"1 2\n"


@pytest.mark.parametrize("name", ["tiny/lib/libbase.so", "tiny/lib/renamed.so"])
def test_a_library_that_is_packed_already_is_not_bundled_again(tree, name):
    base = tree.library("libbase.so")
    source = tree.link("ext.so", extension("base()"), needs=["libbase.so"])
    repaired = tree.repair({EXT: source, name: base})
    assert (list(repaired), rpaths_of(repaired[EXT])) == ([EXT, name], ("$ORIGIN/lib",))
    assert call_init(tree.install(repaired) / EXT) == 1


def test_the_bytes_are_the_same_on_each_run(tree):
    files = {EXT: link_library_chain(tree)}
    first = tree.repair(files)
    os.utime(files[EXT], (1, 1))
    second = tree.repair(files, scratch=tree.folder / "other", debug_folder=tree.folder / "more")
    assert first[EXT] != second[EXT]
    assert [(name, path.read_bytes()) for name, path in first.items()] == [
        (name, path.read_bytes()) for name, path in second.items()
    ]


def test_symbols_move_to_the_debug_folder_unless_stripping_is_off(tree):
    files = {EXT: link_library_chain(tree)}
    for name, path in tree.repair(files).items():
        assert b".debug_info" not in path.read_bytes()
        assert f"{Path(name).name}.debug".encode() in path.read_bytes()
        assert b".debug_info" in (tree.folder / f"debug/{name}.debug").read_bytes()
    kept = tree.repair(files, objcopy=None)
    assert b".debug_info" in kept[EXT].read_bytes()


def test_data_behind_a_binary_is_not_stripped_away(tree):
    source = tree.folder / "tool"
    source.write_bytes(tree.link("ext.so", BASE).read_bytes() + b"payload")
    assert b"payload" in tree.repair({"tiny/tool": source})["tiny/tool"].read_bytes()


def test_aarch64_binaries_still_fit_64k_pages(compilers, tmp_path):
    tree = Tree(compilers, tmp_path, "aarch64")
    repaired = tree.repair({EXT: link_library_chain(tree)})
    assert (len(repaired), tree.failures(repaired)) == (3, [])


@pytest.mark.parametrize(
    ("library", "changes", "folder"),
    [
        ("libcublas.so.12", {"requirements": ["nvidia-cublas-cu12"]}, "nvidia/cublas/lib"),
        ("libcudart.so.13", {"requirements": ["nvidia-cuda-runtime>=13"]}, "nvidia/cu13/lib"),
        ("libcudart.so.13", {"requirements": ["cuda-toolkit[cudart]"]}, "nvidia/cu13/lib"),
        ("libc10.so", {"external_libraries": {"libc10*": "torch/lib"}}, "torch/lib"),
    ],
)
def test_another_packages_library_is_found_there(tree, library, changes, folder):
    theirs = tree.library(library)
    source = tree.link("ext.so", extension("base()"), needs=[library])
    requirements = list(map(Requirement, changes.get("requirements", ())))
    repaired = tree.repair({EXT: source}, **changes | {"requirements": requirements})
    assert list(repaired) == [EXT]
    assert call_init(tree.install(repaired | {f"{folder}/{library}": theirs}) / EXT) == 1


def test_what_is_not_the_projects_own_is_left_for_the_audit(tree):
    for name in ("libcuda.so.1", "libstdc++.so.6", "libcufft.so.11", "libdeclared.so"):
        tree.library(name)
    for name, folder in (("libhost.so", tree.folder), ("libpip.so", tree.bin / "site-packages")):
        folder.mkdir(exist_ok=True)
        (tree.solib / name).symlink_to(tree.link(name, BASE).rename(folder / name))
    source = tree.link("ext.so", extension("1"), needs=[one.name for one in tree.solib.iterdir()])
    repaired = tree.repair({EXT: source}, external_libraries={"libdeclared.so": ""})
    assert (list(repaired), rpaths_of(repaired[EXT])) == ([EXT], ())
    assert "needs libhost.so" in tree.failures(repaired)[0]


def test_libpython_is_dropped_and_a_path_for_dlopen_is_kept(tree):
    tree.library("libpython3.12.so.1.0")
    flag = "-Wl,-rpath,$ORIGIN/plugins:$ORIGIN/ext.so.runfiles/_main"
    repaired = tree.repair({EXT: tree.link("ext.so", BASE, flag, needs=["libpython3.12.so.1.0"])})
    assert (rpaths_of(repaired[EXT]), tree.failures(repaired)) == (("$ORIGIN/plugins",), [])
    assert not reader.read(EXT, repaired[EXT]).has_runpath


def test_a_program_among_the_scripts_finds_its_libraries(tree):
    tree.library("libbase.so")
    source = "int base(); int main() { return 6 + base(); }"
    program = tree.link("tool", source, needs=["libbase.so"], shared=False)
    repaired = tree.repair({"tiny-1.0.data/scripts/tool": program})
    assert tree.failures(repaired) == []
    tool = repaired.pop("tiny-1.0.data/scripts/tool")
    tree.install(repaired, "env/lib/python3.13/site-packages")
    (tree.folder / "env/bin").mkdir()
    assert subprocess.run([shutil.copy(tool, tree.folder / "env/bin")], check=False).returncode == 7


def test_no_tool_is_needed_without_a_binary_and_a_failing_one_names_the_file(tree):
    files = {"tiny/a.py": Path(__file__)}
    assert tree.repair(files, objcopy=Path("absent"), patchelf=None) == files
    with pytest.raises(BuildError, match=f"patchelf cannot repair {EXT}"):
        tree.repair({EXT: tree.link("ext.so", BASE)}, patchelf=lambda: Path(shutil.which("false")))


def test_a_program_keeps_libpython_and_only_executables_stay_executable(tree):
    python = tree.library("libpython3.12.so.1.0").name
    program = tree.link("tool", "int main() {}", needs=[python], shared=False)
    library = tree.link("ext.so", BASE)
    library.chmod(0o444)
    repaired = tree.repair({"tiny/tool": program, EXT: library})
    assert python in reader.read("tool", repaired["tiny/tool"]).needed
    assert [repaired[name].stat().st_mode & 0o777 for name in ("tiny/tool", EXT)] == [0o755, 0o644]


def test_a_library_keeps_its_own_definitions_unless_the_wheel_overrides_them(tree):
    source = "int value = 1; int base(void) { return value; } int hook(void) { return 10; }"
    tree.library("libbase.so", source + "int middle(void) { return base() + hook(); }")
    overriding = extension("middle()") + "int hook(void) { return 20; }"
    repaired = tree.repair({EXT: tree.link("ext.so", overriding, needs=["libbase.so"])})
    other = tree.link("other.so", "int value = 5; int base(void) { return 7; }")
    site = tree.install(repaired | {"other.so": other})
    code = "import ctypes as c; c.CDLL('./other.so', 0x100); "
    code += "print(c.CDLL('tiny/_ext.so').PyInit__ext())"
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=site) == b"21\n"


def test_a_packed_library_is_not_replaced_by_pythons_of_the_same_name(tree):
    ours = tree.library("libz.so.1", BASE, "-Wl,-soname,libz.so.1")
    source = tree.link("ext.so", extension("base()"), "-Wl,-rpath,$ORIGIN", needs=["libz.so.1"])
    repaired = tree.repair({EXT: source, "tiny/libz.so.1": ours})
    assert tree.failures(repaired) == []
    code = "import ctypes as c; c.CDLL('libz.so.1'); "
    code += "print(c.CDLL('tiny/_ext.so').PyInit__ext(), c.CDLL('tiny/libz.so.1').base())"
    site = tree.install(repaired)
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=site) == b"1 2\n"


def test_dlopen_finds_a_packed_library_and_a_bundled_one_by_its_old_name(tree):
    tree.library("libbase.so")
    call = '((int (*)(void))dlsym(dlopen("lib{}.so", 2), "base"))()'
    calls = f"base() ? 10 * {call.format('base')} + {call.format('plug')} : 0"
    source = "#include <dlfcn.h>\n" + extension(calls)
    files = {EXT: tree.link("ext.so", source, "-ldl", needs=["libbase.so"])}
    repaired = tree.repair(files | {"tiny/more/libplug.so": tree.link("plug.so", BASE + "int x;")})
    assert tree.failures(repaired) == []
    assert call_init(tree.install(repaired) / EXT) == 21
