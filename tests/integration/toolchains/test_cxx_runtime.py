"""C++ across an extension, its libraries and other packages. tests/projects/cxx has the cases."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest

from support import cli
from support.projects import (
    AARCH64,
    X86_64,
    copy_sample,
    edit,
    python_prefix,
    update_config,
    write_files,
    write_tiny,
)
from wheelyard.release.elf import reader

pytestmark = pytest.mark.slow

needs_gxx = pytest.mark.skipif(not shutil.which("g++"), reason="the peer needs the system's g++")

# Another package's library. It uses the system's libstdc++, and exports the same templates.
PEER = """
#include <iostream>
#include <regex>
#include <sstream>
#include <system_error>
std::error_code PeerNotFound() { return make_error_code(std::errc::no_such_file_or_directory); }
extern "C" int work() {
  std::ostringstream text;
  text << "x" << 1234.5;
  return std::regex_replace(text.str(), std::regex("[a-z]"), "-") == "-1234.5";
}
"""
# Another package's OpenMP, with libgomp's symbol versions. Our extension must never call it.
OTHER_OPENMP = 'extern "C" void GOMP_parallel() { __builtin_trap(); }'
BESIDE_PEERS = """
import ctypes, os, runpy, sys
scope, order = getattr(os, sys.argv[1]), sys.argv[2]
sys.setdlopenflags(os.RTLD_NOW | scope)
if order == "after":
    import cxx.first
peer, _ = ctypes.CDLL("./libpeer.so", scope), ctypes.CDLL("./libopenmp.so", scope)
assert peer.work()
sys.argv[1:] = ["3"]
runpy.run_path("check.py")
assert peer.work()
"""
CALLS_THE_PEER = """
#include <Python.h>
#include <system_error>
std::error_code PeerNotFound();
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ext"};
PyMODINIT_FUNC PyInit__ext() {
  PyObject *module = PyModule_Create(&definition);
  const bool is_equal = PeerNotFound() == std::errc::no_such_file_or_directory;
  PyModule_AddIntConstant(module, "answer", is_equal);
  return module;
}
"""


def build(root, *words):
    """Return each wheel's checks. Its wheel test has run every case of check.py."""
    return list(map(cli.checks_of, cli.run_json("build", *words, cwd=root)["wheels"]))


def unzip(root, folder, arch="x86_64"):
    for wheel in root.glob(f"dist/*{arch}.whl"):
        zipfile.ZipFile(wheel).extractall(folder)
    return folder


def compile_with_system(source, output, *flags):
    """Without the RUNPATH it would get the libstdc++ in the Python's own folder."""
    found = subprocess.check_output(["g++", "-print-file-name=libstdc++.so.6"], text=True)
    runpath = f"-Wl,--enable-new-dtags,-rpath,{found.strip().rpartition('/')[0]}"
    command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", runpath, *flags, "-o", output]
    subprocess.run(command, input=source, text=True, check=True)


def run_beside_peers(root, site):
    shutil.copy(root / "check.py", site)
    (site / "versions").write_text("GOMP_4.0 { GOMP_parallel; };")
    compile_with_system(PEER, site / "libpeer.so")
    compile_with_system(
        OTHER_OPENMP, site / "libopenmp.so", f"-Wl,--version-script={site}/versions"
    )
    python = python_prefix(root) / "bin/python3.12"
    for scope in ("RTLD_LOCAL", "RTLD_GLOBAL"):
        for order in ("before", "after"):
            subprocess.run([python, "-c", BESIDE_PEERS, scope, order], cwd=site, check=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = copy_sample("cxx", tmp_path_factory.mktemp("cxx") / "my project")
    return root, build(root, "--test")


def test_every_case_passes_on_both_architectures_with_no_config(built):
    _, wheels = built
    assert len(wheels) == 2
    for checks in wheels:
        assert (checks["tests"]["status"], checks["command"]["status"]) == ("passed", "passed")
        assert checks["import"]["detail"].endswith("on glibc 2.17")
        assert checks["manylinux"]["warnings"] == []


def test_the_compilers_libraries_are_bundled_under_hashed_names(built, tmp_path):
    bundled = (path.name for path in unzip(built[0], tmp_path, "aarch64").glob("cxx.libs/*"))
    assert sorted(re.sub("-[0-9a-f]{8}", "-HASH", name) for name in bundled) == [
        "libatomic-HASH.so.1",
        "libgomp-HASH.so.1",
        "libreader-HASH.so",
        "libstdc++_wheelyard-HASH.so",
        "libthrower_shared-HASH.so",
    ]


def test_a_program_that_loads_no_library_runs_from_anywhere(built, tmp_path):
    program = (unzip(built[0], tmp_path) / "cxx/program").rename(tmp_path / "moved")
    program.chmod(0o755)
    assert reader.read("program", program).rpaths == ()
    assert subprocess.check_output([program]) == b"unwound"


def test_a_test_also_runs_from_bazel_bin_and_under_the_projects_own_wrapper(built):
    root, _ = built
    write_files(root, {".bazelrc": "build --cxxopt=-std=c++20\ntest --run_under='env WRAPPED=1'\n"})
    shown = ("--subcommands", "--show_result=9")
    log = cli.run("test", "--only=*x86_64", "--", *shown, cwd=root).stderr
    assert "WRAPPED=1" in log
    program = re.search(r"(?m)^ +(/.*/bin/linked_test)$", log)[1]
    assert subprocess.check_output([program]) == b"1234.5"


@needs_gxx
def test_it_works_beside_the_systems_libstdcxx_and_another_openmp_in_any_order(built, tmp_path):
    run_beside_peers(built[0], unzip(built[0], tmp_path))


def test_static_runtimes_get_a_warning_and_really_fail(workspace):
    update_config(copy_sample("cxx", workspace), platforms=[X86_64], **{"cxx-runtime": "static"})
    assert "failed the command check: signal 6" in cli.error_of("build", cwd=workspace)
    update_config(workspace, **{"try": {}})
    (warning,) = build(workspace)[0]["manylinux"]["warnings"]
    assert "has a static C++ runtime, and so has" in warning
    assert "cxx/program" not in warning


@pytest.mark.parametrize("include", ["stdexcept", "iostream"])
def test_a_wheel_with_one_cxx_binary_grows_by_less_than_5_percent(workspace, include):
    use = "std::cout << 1.5" if include == "iostream" else 'throw std::runtime_error("no")'
    source = f"#include <{include}>\nvoid Use() {{ {use}; }}\n"
    sizes = {}
    for runtime in ("static", "bundled"):
        write_tiny(workspace, {"use.cc": source}, **{"cxx-runtime": runtime})
        edit(workspace / "BUILD.bazel", '"ext.c"', '"ext.c", "use.cc"')
        sizes[runtime] = cli.run_json("build", cwd=workspace)["wheels"][0]["size"]
    assert sizes["bundled"] < 1.05 * sizes["static"]


@pytest.mark.parametrize(
    ("flag", "platform"), [("--features=thin_lto", X86_64), ("--copt=-flto", AARCH64)]
)
def test_gcc_optimizes_at_link_time(workspace, flag, platform):
    update_config(copy_sample("cxx", workspace), platforms=[platform])
    log = cli.run("build", "--test", "--", flag, "--disk_cache=", cwd=workspace).stderr
    assert "LTRANS jobs" in log


def test_sibling_distributions_share_one_runtime(workspace, tmp_path):
    libraries = {"cxx/libreader.so": "//:libreader.so", "cxx/": "//:thrower_shared"}
    plugin = {
        "files": {"plugin/second.so": "//:second"},
        "project": {"dependencies": ["cxx"]},
        "external-libraries": {"libreader.so": "cxx", "libthrower_shared.so": "cxx"},
        "try": {
            "command": ["python", "check.py", "3", "plugin.second", "cxx.first"],
            "sources": ["check.py"],
        },
    }
    main = {"files": {"cxx": "cxx", "cxx/first.so": "//:first", **libraries}, "try": {}}
    copy_sample("cxx", workspace)
    update_config(workspace, files={}, wheels={"cxx": main, "cxx-plugin": plugin})
    assert [one["command"]["status"] for one in build(workspace)[2:]] == ["passed", "passed"]
    first, second = unzip(workspace, tmp_path).glob("*.libs/libstdc++*")
    assert (first.name, first.read_bytes()) == (second.name, second.read_bytes())


@needs_gxx
def test_the_systems_runtime_passes_every_case_on_both_architectures(workspace, tmp_path):
    settings = {"platforms": ["manylinux_2_28"], "cxx-runtime": "system"}
    update_config(copy_sample("cxx", workspace), **settings)
    cli.run("toolchains.lock", cwd=workspace)
    assert [one["command"]["status"] for one in build(workspace, "--test")] == ["passed", "passed"]
    site = unzip(workspace, tmp_path)
    assert not list(site.glob("cxx.libs/libstdc++*"))
    run_beside_peers(workspace, site)
    (site / "cxx/program").chmod(0o755)  # An older libstdc++ does not set up cout by itself.
    assert subprocess.check_output([site / "cxx/program"]) == b"unwound"


@needs_gxx
@pytest.mark.parametrize("runtime", ["system", "bundled"])
def test_only_the_systems_runtime_shares_objects_with_another_package(workspace, tmp_path, runtime):
    settings = {"platforms": ["manylinux_2_34_x86_64"], "cxx-runtime": runtime}
    untested = {"imports": [], "skip-libraries": ["_ext.so"]}  # The peer is not there yet.
    write_tiny(workspace, {"ext.cc": CALLS_THE_PEER}, wheel_test=untested, **settings)
    edit(workspace / "BUILD.bazel", '"ext.c"', '"ext.cc"')
    cli.run("toolchains.lock", cwd=workspace)
    if runtime == "bundled":
        assert 'cxx-runtime = "system"' in cli.error_of("build", cwd=workspace)
        return
    assert build(workspace)[0]["manylinux"]["warnings"] == []
    compile_with_system(PEER, unzip(workspace, tmp_path) / "libpeer.so")
    code = "import ctypes; ctypes.CDLL('./libpeer.so', 0x100); import tiny; print(tiny.answer)"
    command = [python_prefix(workspace) / "bin/python3.12", "-c", code]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == 1
