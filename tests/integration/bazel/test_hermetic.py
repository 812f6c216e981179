"""Builds are isolated from the host's variables, programs, headers and libraries."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from support import cli
from support.caches import scratch_cache, stop_bazel_servers
from support.projects import (
    AARCH64,
    CUDA,
    X86_64,
    add_kernel,
    add_rules,
    edit,
    python_prefix,
    write_files,
    write_tiny,
)
from support.remote_caches import free_port
from support.wheels import read_elf

pytestmark = pytest.mark.slow

UNCACHED = ("--disk_cache=", "--subcommands")


def build(root, *words, **options):
    done = cli.run("build", "--", *words, cwd=root, **options)
    return [path.read_bytes() for path in sorted(root.glob("dist/*.whl"))], done.stderr


def test_no_variable_and_no_program_of_the_host_reaches_a_build(workspace, tmp_path, cache):
    add_kernel(write_tiny(workspace, cuda=CUDA))
    clean, _ = build(workspace)
    traps = dict.fromkeys(("stdio.h", "stdlib.h", "Python.h"), "#error from the host\n")
    traps |= dict.fromkeys(("libm.so", "libmpfr.so.6", "crti.o", "specs"), "no library\n")
    traps |= dict.fromkeys(("as", "cc", "cc1", "g++", "gcc", "ld", "nvcc"), "#!/bin/sh\nexit 1\n")
    write_files(tmp_path, traps)
    for path in tmp_path.iterdir():
        path.chmod(0o755)
    folders = "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH COMPILER_PATH GCC_EXEC_PREFIX CUDA_HOME"
    env = dict.fromkeys(
        f"{folders} LIBRARY_PATH LD_LIBRARY_PATH LD_RUN_PATH".split(), str(tmp_path)
    )
    flags = "CFLAGS CXXFLAGS CPPFLAGS LDFLAGS BAZEL_CXXOPTS BAZEL_LINKOPTS NVCC_APPEND_FLAGS"
    env |= dict.fromkeys(flags.split(), "--from-the-host")
    env |= {"CC": str(tmp_path / "cc"), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    stop_bazel_servers(cache, workspace)  # The next one starts with these variables.
    trapped, log = build(workspace, *UNCACHED, "--copt=-DAGAIN", env=env)
    assert "Compiling ext.c" in log
    assert "Compiling CUDA kernel.cu" in log
    assert trapped == clean


@pytest.mark.skipif(not Path("/usr/include/zlib.h").exists(), reason="the host has no zlib.h")
@pytest.mark.parametrize(
    ("files", "words", "error"),
    [
        ({"ext.c": "#include <zlib.h>\n"}, [], "zlib.h: No such file"),
        ({"kernel.cu": "#include <zlib.h>\n"}, [], "zlib.h: No such file"),
        ({}, ["--linkopt=-lz"], "cannot find -lz"),
    ],
)
def test_the_hosts_headers_and_libraries_are_not_found(workspace, files, words, error):
    write_files(add_kernel(write_tiny(workspace, cuda=CUDA)), files)
    assert error in cli.error_of("build", "--", *words, cwd=workspace)


def test_the_toolchains_work_in_a_sandbox_that_holds_only_declared_inputs(workspace, cache):
    """As on a remote worker: no store, no /usr/include, and no compiler but ours."""
    contents = {"tiny": "tiny", "tiny/_ext.so": "//:ext", "tiny/seen": "//:look"}
    add_kernel(write_tiny(workspace, cuda=CUDA, platforms=[X86_64, AARCH64], contents=contents))
    look = f"ls -d /bin /usr/include '{cache}/toolchains' > $@ || true"
    add_rules(workspace, f'genrule(name = "look", outs = ["seen"], cmd = "{look}")')
    mounts = [name for name in ("/bin", "/lib", "/lib64", "/usr/bin") if Path(name).exists()]
    sandbox = ["--spawn_strategy=linux-sandbox", "--experimental_use_hermetic_linux_sandbox"]
    sandbox += [f"--sandbox_add_mount_pair={name}" for name in mounts]
    _, log = build(workspace, *UNCACHED, *sandbox, "--copt=-DIN_A_SANDBOX")
    assert log.count("action 'Compiling CUDA kernel.cu'") == 2
    for wheel in workspace.glob("dist/*.whl"):
        assert zipfile.ZipFile(wheel).read("tiny/seen") == b"/bin\n"


def restore(source, target):
    """Lose the file dates that Bazel checks, as many CI caches do. Hard-link the rest."""
    (shutil.copy if "/share/bazel/" in source else os.link)(source, target)


def test_a_moved_store_and_checkout_need_no_network_and_compile_nothing(tmp_path):
    wheel_test = {
        "command": ["python", "-c", "import six, ssl, zoneinfo; zoneinfo.ZoneInfo('UTC')"]
    }
    settings = {
        "cuda": CUDA,
        "platforms": [X86_64, AARCH64],
        "wheel_test": wheel_test | {"requires": ["six"]},
    }
    first = add_kernel(write_tiny(tmp_path / "first", **settings))
    nowhere = f"http://127.0.0.1:{free_port()}"
    offline = dict.fromkeys(("https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"), nowhere)
    offline["UV_OFFLINE"] = "1"
    with scratch_cache(copy_for=first) as old, scratch_cache() as new:
        cli.run("toolchains.install", cwd=first, env={"WHEELYARD_CACHE": str(old)})
        before, _ = build(first, env=offline | {"WHEELYARD_CACHE": str(old)})
        stop_bazel_servers(old)
        for name in ("toolchains", "uv", "actions"):
            shutil.copytree(old / name, new / name, symlinks=True, copy_function=restore)
            shutil.rmtree(old / name)
        second = first.rename(tmp_path / "second")
        after, log = build(second, env=offline | {"WHEELYARD_CACHE": str(new)})
    assert after == before
    assert "Install" not in log
    assert cli.where_actions_ran(log) == {"internal", "disk cache hit"}


USES_THE_RUNTIME = """
#include <Python.h>
#include <future>
#include <regex>
#include <sstream>
#include <stdexcept>

static PyObject *Work(PyObject *, PyObject *) {
  auto failing = std::async(std::launch::async, [] {
    std::ostringstream text;
    text << "x" << 1234.5 << "y";
    throw std::runtime_error(std::regex_replace(text.str(), std::regex("[a-z]"), "-"));
  });
  try {
    failing.get();
  } catch (const std::exception &error) {
    return PyUnicode_FromString(error.what());
  }
  Py_RETURN_NONE;
}
static PyMethodDef methods[] = {{"work", Work, METH_NOARGS}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ext", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__ext() { return PyModule_Create(&definition); }
"""
IMPORTS = """
import importlib, os, sys
sys.setdlopenflags(os.RTLD_NOW | getattr(os, sys.argv[1]))
modules = [importlib.import_module(name + "._ext") for name in sys.argv[2:]]
print(*{module.work() for _ in range(50) for module in modules})
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libstdc++.so" in line})
"""


@pytest.mark.skipif(not shutil.which("g++"), reason="the peer needs the system's g++")
@pytest.mark.parametrize("mode", ["opt", "fastbuild"])
def test_an_extension_works_beside_the_systems_libstdcxx_and_exports_none_of_its_own(
    workspace, tmp_path, mode
):
    write_tiny(workspace, {"ext.cc": USES_THE_RUNTIME, "tiny/__init__.py": ""})
    edit(workspace / "BUILD.bazel", '"ext.c"', '"ext.cc"')
    build(workspace, f"--compilation_mode={mode}")
    zipfile.ZipFile(next(workspace.glob("dist/*.whl"))).extractall(tmp_path)
    ours = read_elf(tmp_path / "tiny/_ext.so")
    symbols = ours.get_section_by_name(".dynsym").iter_symbols()
    exported = {one.name for one in symbols if one["st_shndx"] != "SHN_UNDEF"}
    assert exported - {"_init", "_fini"} == {"PyInit__ext"}  # Those two are glibc 2.17's.

    prefix = python_prefix(workspace)
    found = subprocess.check_output(["g++", "-print-file-name=libstdc++.so.6"], text=True)
    system = Path(found.strip()).resolve()
    (tmp_path / "peer").mkdir()
    # Without the RUNPATH it would get the libstdc++ in the Python's own folder.
    peer = ["-shared", "-fPIC", f"-Wl,--enable-new-dtags,-rpath,{system.parent}"]
    peer += [f"-I{prefix}/include/python3.12", "-o", tmp_path / "peer/_ext.so"]
    subprocess.run(["g++", workspace / "ext.cc", *peer], check=True)
    for scope in ("RTLD_LOCAL", "RTLD_GLOBAL"):
        for order in (("tiny", "peer"), ("peer", "tiny")):
            command = [prefix / "bin/python3.12", "-c", IMPORTS, scope, *order]
            printed = subprocess.check_output(command, cwd=tmp_path, text=True)
            assert printed == f"-1234.5-\n{system}\n"
