"""Every platform and every Python."""

import zipfile

import pytest

from support import cli
from support.projects import X86_64, edit, write_tiny
from support.wheels import make_wheel

pytestmark = pytest.mark.slow

GLIBCS = ("2.17", "2.28", "2.34")
# In C++ and with an exception, so that the static runtime must suit each glibc.
THROWS = """#include <stdexcept>
#include <string>
extern "C" int answer() {
  try { return std::stoi("none"); } catch (const std::invalid_argument &) { return 42; }
}"""
CHECK = {"command": ["python", "-c", "import tiny; assert tiny.answer == 42"]}


def test_each_of_the_six_platforms_builds_and_passes_its_wheel_test(workspace):
    platforms = [f"manylinux_{glibc.replace('.', '_')}" for glibc in GLIBCS]
    write_tiny(workspace, {"answer.cc": THROWS}, platforms=platforms, wheel_test=CHECK)
    edit(workspace / "ext.c", "#define ANSWER 42", "int answer(void);\n#define ANSWER answer()")
    edit(workspace / "BUILD.bazel", '"ext.c"', '"ext.c", "answer.cc"')
    cli.run("toolchains.lock", cwd=workspace)
    checks = [cli.checks_of(one) for one in cli.run_json("release", cwd=workspace)["wheels"]]
    assert [one["import"]["detail"][-4:] for one in checks] == sorted(GLIBCS * 2)
    assert {check["status"] for one in checks for check in one.values()} == {"passed"}


def test_each_other_python_builds_and_gets_dependencies_of_its_own_abi(workspace):
    wheel_test = {
        "command": ["python", "-c", "import markupsafe._speedups"],
        "requires": ["markupsafe"],
    }
    metadata = {"requires-python": ">=3.10"}
    write_tiny(
        workspace,
        pythons=["3.10", "3.11", "3.14", "3.14t", "3.15"],
        wheel_test=wheel_test,
        metadata=metadata,
    )
    cli.run("toolchains.lock", cwd=workspace)
    records = cli.run_json("release", cwd=workspace)["wheels"]
    abis = ["-".join(record["wheel"].split("-")[2:4]) for record in records]
    assert abis == ["cp310-cp310", "cp311-cp311", "cp314-cp314", "cp314-cp314t", "cp315-cp315"]
    assert records[3]["build"] == f"cp314t-{X86_64}"
    assert {cli.checks_of(record)["command"]["status"] for record in records} == {"passed"}
    notes = ["turned the GIL on" in cli.checks_of(one)["import"]["detail"] for one in records]
    assert notes == [False, False, False, True, False]


ABI3T = """#define Py_TARGET_ABI3T 0x030f0000
#include <Python.h>
PyABIInfo_VAR(info);
static PySlot slots[] = {PySlot_STATIC_DATA(Py_mod_abi, &info), PySlot_END};
PyMODEXPORT_FUNC PyModExport__ext(void) { return slots; }
"""


def test_the_audit_agrees_with_python_3_15_on_abi3t(workspace, tmp_path):
    files = {"ext.c": ABI3T, "tiny/__init__.py": ""}
    contents = {"tiny": "tiny", "tiny/_ext.abi3t.so": "//:ext"}
    write_tiny(workspace, files, pythons=["3.15"], contents=contents)
    cli.run("toolchains.lock", cwd=workspace)
    cli.run("build", cwd=workspace)
    with zipfile.ZipFile(next(workspace.glob("dist/*.whl"))) as archive:
        files = {"tiny/_ext.abi3t.so": archive.read("tiny/_ext.abi3t.so")}
    make_wheel(tmp_path, tag=f"cp315-abi3.abi3t-{X86_64}", files=files, hashed=True)
    (record,) = cli.run_json("audit", ".", cwd=tmp_path)["wheels"]
    checks = cli.checks_of(record)
    assert checks["python-headers"]["detail"] == "Python 3.15 (abi3t API)"
    assert {checks[name]["status"] for name in ("abi3", "extensions")} == {"passed"}
