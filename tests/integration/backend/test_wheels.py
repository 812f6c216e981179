"""`pip wheel`, `python -m build` and `uv build`, inside the matrix and outside it."""

import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import backend, cli, projects, registry
from wheelyard.core import project
from wheelyard.core.platforms import host_arch
from wheelyard.release.elf import reader
from wheelyard.toolchains.cuda import root as cuda_root
from wheelyard.toolchains.locked_tools import LockedTools

pytestmark = pytest.mark.slow

ANSWER = "import tiny; print(tiny.answer)"
TAG = "cp" + backend.PYTHON.replace(".", "")
needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs the system's g++")


def pip_wheel(root, out, *options, status=0):
    words = ["wheel", "--no-build-isolation", "--no-deps", f"--wheel-dir={out}", *options, "."]
    done = cli.run(*words, cwd=root, program="pip", status=status)
    return done.stderr if status else next(out.glob("*.whl"))


def test_every_frontend_gives_the_bytes_of_the_build_task(write, tmp_path):
    root = write(sdist=True)
    cli.run("build", "--wheel", "--out-dir=../built", program="uv",
            cwd=projects.copy_unignored(projects.REPOSITORY, tmp_path / "wheelyard"))  # fmt: skip
    own = f"wheelyard @ {next(tmp_path.glob('built/*.whl')).as_uri()}"
    projects.edit(root / "pyproject.toml", projects.REQUIREMENT, own)
    cli.commit_all(root)
    records = cli.run_json("build", f"--out={tmp_path / 'task'}", cwd=root)["wheels"]
    assert cli.checks_of(records[1])["sdist"] | {"detail": ""} == {
        "name": "sdist",
        "status": "passed",
        "detail": "",
        "cases_not_run": 0,
        "cached": False,
        "warnings": [],
    }
    expected = {one["wheel"]: (tmp_path / "task" / one["wheel"]).read_bytes() for one in records}
    shutil.rmtree(root / "wheelyard-artifacts")

    wheel = pip_wheel(root, tmp_path / "pip")
    assert wheel.read_bytes() == expected[wheel.name]
    assert backend.output_of(backend.install(wheel, tmp_path / "venv"), ANSWER) == "11"
    # Both of these build the wheel from the sdist. uv also isolates the build.
    cli.run("--no-isolation", f"--outdir={tmp_path / 'build'}", cwd=root, program="pyproject-build")
    words = ["build", f"--python={sys.executable}", f"--out-dir={tmp_path / 'uv'}"]
    isolated = cli.run(*words, cwd=root, program="uv")
    for frontend in ("build", "uv"):
        assert {p.name: p.read_bytes() for p in tmp_path.glob(f"{frontend}/tiny*")} == expected
    assert "Build completed" in isolated.stderr
    assert cli.where_actions_ran(isolated.stderr) == {"internal"}
    assert cli.git(root, "status", "--porcelain", "--ignored") == ""


def test_settings_pass_flags_and_make_a_debug_build(write, tmp_path):
    root = write(contents={"tiny": "tiny", "tiny/_ext.so": "//:ext"})
    settings = ["-Cbazel-flags=--copt=-DANSWER=7", "-Cdebug=true"]
    python = backend.install(pip_wheel(root, tmp_path / "out", *settings), tmp_path / "venv")
    assert backend.output_of(python, ANSWER) == "7"
    assert b".debug_line" in next(tmp_path.glob("venv/**/_ext.so")).read_bytes()


def test_a_compile_error_leads_pips_report(write, tmp_path):
    projects.write_files(root := write(), {"count/start.h": "#define START oops\n"})
    report = pip_wheel(root, tmp_path, status=1).partition("lines of output]\n")[2]
    assert report.strip().startswith("error: bazel build failed")
    assert "'oops' was not declared" in report
    assert "Traceback" not in report


@pytest.mark.parametrize(
    ("untracked", "cause"),
    [("tiny/new.py", "lacks tiny/new.py"), ("count/count.cc", "uses count, which no library")],
)
def test_an_sdist_that_gives_another_wheel_stops_the_build(write, untracked, cause):
    root = write(sdist=True, contents={"tiny": "tiny", "tiny/_ext.so": "//:ext"})
    projects.write_files(root, {"tiny/new.py": "", "count/empty.c": ""})
    cli.commit_all(root)
    cli.git(root, "rm", "--cached", untracked)
    error = cli.error_of("build", cwd=root)
    assert "tiny-1.0.tar.gz does not give a working wheel" in error
    assert cause in error
    assert not list(root.glob("dist/*"))


@needs_compiler
def test_another_python_gets_a_wheel_for_this_machine_with_its_cuda(write, tmp_path, monkeypatch):
    root = write(pythons=[backend.OTHER_PYTHON], cuda=projects.CUDA)
    store = LockedTools(project.find(root).distributions[0])
    store.install(store.components.to_compile_cuda(host_arch()))
    monkeypatch.setenv("CUDA_HOME", str(cuda_root.of(store, host_arch())))
    monkeypatch.setenv("CC", Path(shutil.which("gcc")).resolve().name)  # Such as gcc-12.
    projects.add_rules(root, 'cuda_library(name = "kernel", srcs = ["kernel.cu"])\n')
    projects.edit(
        root / "BUILD.bazel", "load(", 'load("//wheelyard:cuda.bzl", "cuda_library")\nload('
    )
    projects.edit(root / "BUILD.bazel", "deps = [", 'deps = [":kernel", ')
    projects.edit(root / "ext.c", "#define ANSWER ", "int five(void);\n#define ANSWER five() + ")
    kernel = '__global__ void Kernel() {}\nextern "C" int five() { return 5; }\n'
    projects.write_files(root, {"kernel.cu": kernel})
    wheel = pip_wheel(root, tmp_path / "out")
    assert wheel.name == f"tiny-1.0-{TAG}-{TAG}-linux_{platform.machine()}.whl"
    python = backend.install(wheel, tmp_path / "venv")
    assert backend.output_of(python, ANSWER) == "16"
    assert subprocess.run([python.with_name("tiny-tool")], check=False).returncode == 11
    extension = reader.read("", next(tmp_path.glob("venv/**/_ext.so")))
    assert (extension.rpaths, extension.has_gpu_code) == (("$ORIGIN/../tiny.libs",), True)


@needs_compiler
def test_a_target_builds_with_the_running_python_and_must_agree_with_project(workspace, tmp_path):
    root = projects.copy_sample("by_target", workspace)
    metadata = backend.call("prepare_metadata_for_build_wheel", root, tmp_path / "metadata")
    assert "Summary: Measures" in (metadata / "METADATA").read_text()
    code = "import ruler; print(ruler.built_for)"
    for hook in ("build_wheel", "build_editable"):
        python = backend.install(backend.call(hook, root, tmp_path / hook), tmp_path / "venv")
        assert backend.output_of(python, code) == str(sys.version_info.minor)
    projects.edit(root / "measure.cc", "PY_MINOR_VERSION", "77")
    assert backend.output_of(python, code) == "77"
    origin = backend.output_of(python, "import os, ruler; print(os.path.realpath(ruler.__file__))")
    assert origin == str(root / "ruler/__init__.py")

    with (root / "pyproject.toml").open("a", encoding="utf-8") as file:
        file.write('[project]\nname = "ruler"\ndynamic = ["version"]\ndependencies = ["numpy"]\n')
    error = backend.call("build_wheel", root, tmp_path / "out", status=1)
    assert "project.dependencies: states numpy, but the wheel of //:wheel states none" in error


@needs_compiler
def test_without_a_lock_file_bazel_comes_from_conda_forge_or_from_path(write, tmp_path):
    tools = LockedTools(project.find(root := write()).distributions[0])
    tools.install([tools.components.bazel()])
    locked = tools.folder(tools.components.bazel()) / "bazel"
    (root / "wheelyard.lock").unlink()
    wheel = pip_wheel(root, tmp_path / "conda")
    assert wheel.name.endswith(f"-linux_{platform.machine()}.whl")
    assert backend.output_of(backend.install(wheel, tmp_path / "venv"), ANSWER) == "11"

    registry.write_bazelrc(write(), tmp_path.as_uri())  # One on PATH gets no stand-ins.
    (root / "wheelyard.lock").unlink()
    own = tmp_path / "bin/bazel"
    projects.write_files(
        own.parent, {"bazel": f'#!/bin/sh\necho >>"$0.log"\nexec "{locked}" "$@"\n'}
    )
    own.chmod(0o755)
    env = {"PATH": f"{own.parent}{os.pathsep}{os.environ['PATH']}"}
    with zipfile.ZipFile(backend.call("build_wheel", root, tmp_path / "path", env=env)) as built:
        assert "tiny/_ext.so" in built.namelist()
    assert len(own.with_suffix(".log").read_text()) > 1


def test_an_isolated_build_on_a_free_threaded_python_needs_only_the_backend(write, tmp_path):
    root, source = write(pythons=["3.14t"]), tmp_path / "wheelyard"
    url = projects.copy_unignored(projects.REPOSITORY, source).as_uri()
    light = f"wheelyard-backend @ {url}#subdirectory=backend"
    projects.edit(root / "pyproject.toml", projects.REQUIREMENT, light)
    cli.run("toolchains.lock", cwd=root)
    tools = LockedTools((loaded := project.find(root)).distributions[0])
    tools.install([tools.components.python(loaded.config.matrix[0])])
    python = projects.python_prefix(root) / "bin/python3.14t"
    subprocess.run([python, "-m", "venv", tmp_path / "venv"], check=True)
    pip = tmp_path / "venv/bin/pip"
    done = cli.run("install", "-v", "--only-binary=:all:", ".", cwd=root, program=pip)
    installed = re.findall(r"Successfully installed (.*)", done.stdout + done.stderr)
    assert len(" ".join(installed).split()) < 20
    assert backend.output_of(pip.with_name("python"), ANSWER) == "11"
    cli.run("install", "--only-binary=:all:", light, "uv", cwd=root, program=pip)
    code = """from wheelyard.toolchains.sources import conda
from wheelyard.toolchains.component import Arch, Component
print(conda.solve(Component("patchelf", "", Arch.X86_64, ("patchelf",))))"""
    assert "file='patchelf-" in backend.output_of(pip.with_name("python"), code)
