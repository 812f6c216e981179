"""A wheel behaves as the project's plain Bazel build does, on the machines that it declares."""

import json
import zipfile

import pytest

from support import cli
from support.projects import (
    AARCH64,
    CUDA,
    X86_64,
    add_kernel,
    add_rules,
    edit,
    update_config,
    write_files,
    write_tiny,
)

pytestmark = pytest.mark.slow

COUNTER = "int next(void) { static int count; return ++count; }\n"
AVX2 = """#include <immintrin.h>
int fast(int n) { return _mm256_extract_epi32(_mm256_abs_epi32(_mm256_set1_epi32(n)), 0); }
"""


def module(name, declarations, value):
    return f"""#include <Python.h>
{declarations}
static PyObject *call(PyObject *self, PyObject *unused) {{ return Py_BuildValue({value}); }}
static PyMethodDef methods[] = {{{{"call", call, METH_NOARGS}}, {{0}}}};
static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", 0, -1, methods}};
PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&definition); }}
"""


def extension(name, deps, more=""):
    deps = json.dumps([*deps, "//wheelyard:python_headers"])
    return f'cc_binary(name="{name}.so", srcs=["{name}.c"], linkshared=True, deps={deps}, {more})\n'


def build(root, *words):
    return cli.run_json("build", *words, cwd=root)["wheels"]


def test_state_is_shared_and_definitions_stay_the_projects_own(workspace):
    check = """
import ctypes, pathlib
ctypes.CDLL("libz.so.1", ctypes.RTLD_GLOBAL)  # As in Debian's Python.
from tiny import a, b, z, z2
assert [a.call(), a.call(), b.call()] == [1, 2, 3]
assert z.call() == z2.call() == "own"
from tiny import t
names = ("libtally.so", "libtally.so.1", "libtally.so.1.0")
folder = pathlib.Path(t.__file__).parent
assert [t.call(), *(ctypes.CDLL(str(folder / one)).tally() for one in names)] == [1, 2, 3, 4]
"""
    counting = "int next(void);", '"i", next()'
    with_zlib = "const char *zlibVersion(void);", '"s", zlibVersion()'
    files = {
        "counter.c": COUNTER,
        "tally.c": COUNTER.replace("next", "tally"),
        "zlib.c": 'const char *zlibVersion(void) { return "own"; }',
        "t.c": module("t", "int tally(void);", '"i", tally()'),
        "table.txt": "",
        "status.h": "",
        "tiny/api.h": '#include <stdio.h>\n#include "status.h"\n',
        "check.py": check,
    }
    files |= {f"{name}.c": module(name, *counting) for name in "ab"}
    files |= {f"{name}.c": module(name, *with_zlib) for name in ("z", "z2")}
    contents = {"tiny": "tiny", "tiny/_ext.so": "//:ext"}
    contents |= {f"tiny/{name}.so": f"//:{name}.so" for name in ("a", "b", "t", "z", "z2")}
    contents |= {f"tiny/libtally.so{end}": "//:libtally.so.1" for end in ("", ".1", ".1.0")}
    wheel_test = {"command": ["python", "check.py"], "sources": ["check.py"]}
    options = {"contents": contents, "wheel_test": wheel_test, "platforms": [X86_64, AARCH64]}
    write_tiny(workspace, files, **options)
    add_rules(
        workspace,
        'cc_library(name="counter", srcs=["counter.c"], data=["table.txt"])\n'
        'cc_library(name="zlib", srcs=["zlib.c"])\n'
        'cc_binary(name="libtally.so.1", srcs=["tally.c"], linkshared=True,\n'
        '          linkopts=["-Wl,-soname,libtally.so.1"])\n'
        'cc_library(name="tally", srcs=[":libtally.so.1"])\n'
        + "".join(extension(name, [":counter"], "linkstatic=False") for name in "ab")
        + "".join(extension(name, [":zlib"]) for name in ("z", "z2"))
        + extension("t", [":tally"]),
    )
    for record in build(workspace):
        checks = cli.checks_of(record)
        assert checks["command"]["status"] == "passed"
        assert "table.txt (of //:counter)" in checks["omissions"]["warnings"][0]
        assert "lacks: status.h (in tiny/api.h). " in checks["omissions"]["warnings"][1]

    edit(workspace / "BUILD.bazel", '"z2.c"],', '"z2.c"], linkstatic=False,')
    done = cli.run("build", "--only=*x86_64", cwd=workspace, status=1)
    assert "tiny/z2.so should get zlibVersion from tiny.libs/" in done.stderr
    assert done.stderr.index("table.txt") < done.stderr.index("Test wheel")
    (kept,) = workspace.glob("wheelyard-artifacts/failed/*.whl")
    assert f"kept in {kept.parent}" in done.stderr
    assert "failed the import check" in cli.error_of("publish", kept, "--to=out", cwd=workspace)


@pytest.mark.parametrize(
    ("flag", "platform", "advice"),
    [
        ("--copt=-march=native", X86_64, "this machine's CPU only"),
        ("--per_file_copt=ext@-O3,-march=native", X86_64, "this machine's CPU only"),
        ("--copt=-mavx2", X86_64, 'add cpu = "x86-64-v3" to'),
        ("--cxxopt=-march=armv8.2-a+dotprod", AARCH64, 'add cpu = "armv8.2-a+dotprod" to'),
    ],
)
def test_a_flag_that_raises_the_baseline_is_refused(workspace, flag, platform, advice):
    write_tiny(workspace, {".bazelrc": f"build {flag}\n"}, platforms=[platform])
    assert advice in cli.error_of("build", cwd=workspace)


def test_a_targets_own_flags_need_a_declared_cpu_or_dispatch(workspace):
    write_tiny(workspace, {"fast.c": AVX2})
    add_rules(workspace, 'cc_library(name = "fast", srcs = ["fast.c"], copts = ["-mavx2"])\n')
    edit(workspace / "BUILD.bazel", "deps = [", 'deps = [":fast", ')
    edit(workspace / "ext.c", "#define ANSWER 42", "int fast(int);\n#define ANSWER fast(42)")
    error = cli.error_of("build", cwd=workspace)
    assert "tiny/_ext.so needs x86-64-v3 (fast.c)" in error
    assert 'add cpu = "x86-64-v3" to' in error

    edit(workspace / "ext.c", "fast(42)", '__builtin_cpu_supports("avx2") ? fast(42) : 42')
    (record,) = build(workspace)
    assert cli.checks_of(record)["cpu"]["detail"].endswith("run-time dispatch: fast.c")
    assert record["cpu"] is None

    edit(workspace / "BUILD.bazel", '["ext.c"],', '["ext.c"], copts = ["-mavx2"],')
    assert "needs x86-64-v3 (ext.c)" in cli.error_of("build", cwd=workspace)
    edit(workspace / "BUILD.bazel", '["ext.c"], copts = ["-mavx2"]', '["ext.c"], copts = []')
    edit(workspace / "BUILD.bazel", "-mavx2", "-march=native")
    assert "-march=native in //:fast" in cli.error_of("build", cwd=workspace)


def test_a_declared_cpu_sets_the_flags_and_raising_it_is_a_break(workspace):
    write_tiny(workspace, platforms=[X86_64, AARCH64], api={"on-break": "refuse"}, tests=[])
    cli.run("release", cwd=workspace)
    needs = "#if !defined(__AVX2__) && !defined(__ARM_FEATURE_DOTPROD)\n#error\n#endif\n"
    edit(workspace / "ext.c", "#ifndef ANSWER", needs + "#ifndef ANSWER")
    edit(workspace / "pyproject.toml", 'version = "1.0"', 'version = "1.0.1"')
    update_config(workspace, cpu=["x86-64-v3", "armv8.2-a+dotprod"])
    error = cli.error_of("release", cwd=workspace)
    assert "cpu-raised:x86-64-v3" in error
    assert "cpu-raised:armv8.2-a+dotprod" in error
    update_config(workspace, api={"allow": ["cpu-raised"]})
    cli.run("publish", "dist", "--to=releases", cwd=workspace)
    assert "Linux x86_64 (x86-64-v3)" in (workspace / "releases/index.html").read_text()
    (wheel,) = workspace.glob("dist/*x86_64.whl")
    with zipfile.ZipFile(wheel) as archive:  # GNU_PROPERTY_X86_ISA_1_NEEDED, for the loader.
        assert bytes.fromhex("028000c0 04000000 04000000") in archive.read("tiny/_ext.so")


def test_a_generated_module_that_git_ignores_is_refused_by_name_each_time(workspace):
    script = "import pathlib; p = pathlib.Path('tiny/shapes.bin'); p.exists() or p.write_text('1')"
    files = {".gitignore": "*.bin\n*_pb2.py\n*.log\n", "tiny/notes.log": ""}
    options = {"before-build": {"command": ["python", "-c", script]}}
    cli.commit_all(write_tiny(workspace, files, **options))
    for _ in range(2):
        error = cli.error_of("build", cwd=workspace, status=2)
        assert 'add "tiny/shapes.bin" = "tiny/shapes.bin"' in error
    update_config(workspace, exclude=["*.bin"])
    lazy = "def area():\n    from tiny import (\n        shape_pb2,\n    )\n"
    write_files(workspace, {"tiny/shape_pb2.py": "", "tiny/area.py": lazy})
    error = cli.error_of("build", cwd=workspace, status=2)
    assert "the package imports tiny/shape_pb2.py" in error


def test_code_for_one_gpu_or_family_gets_no_ptx(workspace):
    add_kernel(write_tiny(workspace, cuda=CUDA | {"archs": ["sm_90a", "sm_100f"]}))
    fence = '\n#if __CUDA_ARCH__ == 900\nasm volatile("wgmma.fence.sync.aligned;");\n#endif\n'
    edit(workspace / "kernel.cu", "*value *= kScale;", fence)
    (record,) = build(workspace)
    assert (cli.checks_of(record)["cuda"]["detail"], record["ptx"]) == ("sm_90a, sm_100f", "")
    cli.run("publish", "dist", "--to=out", cwd=workspace)
    page = (workspace / "out/index.html").read_text()
    assert "sm_90a, sm_100f" in page
    assert "and later" not in page
