"""Releases of several distributions, and projects that differ from wheelyard's defaults."""

import json
import shutil
import zipfile

import pytest

from support import cli
from support.projects import (
    BUILD,
    CUDA,
    add_kernel,
    edit,
    python_prefix,
    update_config,
    write_files,
    write_pure,
    write_tiny,
)

pytestmark = pytest.mark.slow


def expecting(answer):
    return {"command": ["python", "-c", f"import tiny; assert tiny.answer == {answer}"]}


def test_a_cpu_and_a_cuda_wheel_come_from_one_workspace(workspace):
    wheels = {
        "tiny": {"cuda": False, "bazel-flags": ["--copt=-DNO_KERNEL"], "try": expecting(1)},
        "tiny-cuda12": {"try": expecting(5), "project": {"description": "With kernels"}},
    }
    add_kernel(write_tiny(workspace, cuda=CUDA, wheels=wheels, tests=[]))
    edit(workspace / "ext.c", "static", "#ifdef NO_KERNEL\n#define scale() 1\n#endif\nstatic")
    path = "//:ext\n  -> //:kernel\n"
    assert path in cli.error_of("check", cwd=workspace)

    choice = 'select({"//wheelyard:with_cuda": [":kernel"], "//conditions:default": []}) + ['
    edit(workspace / "BUILD.bazel", '[":kernel", ', choice)
    cpu, cuda = cli.run_json("release", cwd=workspace)["wheels"]
    assert (cpu["cuda"], cuda["cuda"], cuda["gpu_archs"]) == (None, "12.9", ["sm_80"])
    assert cli.checks_of(cuda)["cuda"]["status"] == "passed"
    wheel = zipfile.ZipFile(workspace / "releases/latest" / cuda["wheel"])
    assert b"Summary: With kernels" in wheel.read("tiny_cuda12-1.0.dist-info/METADATA")


def test_a_sibling_is_installed_from_this_release_and_must_be_published_with_it(tmp_path):
    # `six` is on the index too, and must not come from there.
    wheels = {
        "front": {"files": {"front.py": "front.py"}, "project": {"dependencies": ["six"]}},
        "six": {"files": {"six.py": "ours.py"}, "abi": "pure"},
    }
    write_pure(tmp_path, contents=None, wheels=wheels)
    write_files(tmp_path, {"front.py": "from six import OURS", "ours.py": "OURS = True"})
    front, six = cli.run_json("build", cwd=tmp_path)["wheels"]
    assert six["wheel"] == "six-1.0-py3-none-any.whl"
    cli.run("try", f"dist/{front['wheel']}", cwd=tmp_path)

    (tmp_path / "dist" / six["wheel"]).unlink()
    assert f"six {BUILD}" in cli.error_of("publish", "dist", "--to=out", cwd=tmp_path)
    assert "No wheel of six" in cli.error_of("try", "dist", cwd=tmp_path)


def test_a_dependency_for_a_newer_glibc_is_tested_there(workspace):
    metadata = {"dependencies": ["numpy==2.3.4"]}  # Its wheels start at glibc 2.27.
    write_tiny(
        workspace, metadata=metadata, wheel_test={"command": ["python", "-c", "import numpy"]}
    )
    (record,) = cli.run_json("build", cwd=workspace)["wheels"]
    assert cli.checks_of(record)["import"]["detail"] == (
        "tiny, tiny._ext on glibc 2.28, which a dependency needs; "
        "1 of its 1 libraries loaded on glibc 2.17"
    )


@pytest.mark.skipif(not shutil.which("gcc"), reason="the machine has no compiler of its own")
def test_a_project_keeps_its_own_compiler_and_is_still_audited(workspace):
    write_tiny(workspace, compiler="project", wheel_test=expecting(42))
    done = cli.run("build", "--format=json", "--", "--subcommands", "--disk_cache=", cwd=workspace)
    assert '"compiler": "project"' in done.stdout
    assert "-gcc " not in done.stderr
    assert "/gcc " in done.stderr
    (record,) = json.loads(done.stdout)["wheels"]
    assert cli.checks_of(record)["python-headers"]["detail"] == "Python 3.12 (full API)"

    shutil.copytree(python_prefix(workspace) / "include/python3.12", workspace / "headers")
    edit(workspace / "ext.c", "<Python.h>", '"headers/Python.h"')
    edit(workspace / "ext.c", "  return module;", "  return Py_GetBuildInfo() ? module : NULL;")
    edit(workspace / "BUILD.bazel", '["ext.c"]', '["ext.c"] + glob(["headers/**/*.h"])')
    edit(
        workspace / "BUILD.bazel", 'deps = ["//wheelyard:python_headers"]', 'includes = ["headers"]'
    )
    update_config(workspace, pythons=["3.13"])
    assert "headers of Python 3.12 (full API), and" in cli.error_of("build", cwd=workspace)

    newer = "#include <sys/random.h>\nint draw(int *to) { return getrandom(to, 4, 0); }\nstatic"
    edit(workspace / "ext.c", "static", newer)
    assert "GLIBC_2.25" in cli.error_of("build", cwd=workspace)
