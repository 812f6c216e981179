"""A `command` that compiles with `CC` and `CXX`, and no Bazel."""

import zipfile

import pytest

from support import cli
from support.projects import AARCH64, X86_64, edit, write_files, write_tiny

pytestmark = pytest.mark.slow

SETUP = """from setuptools import Extension, setup
setup(
    name="tiny", version="1.0", packages=["tiny"],
    ext_modules=[Extension("tiny._ext", ["ext.c", "text.cc"], include_dirs=["."])],
)
"""
TEXT = """#include <stdexcept>
#include <string>
#if __has_include("local.h")
#include "local.h"
#endif
extern "C" int length() {
  try { throw std::runtime_error("seven!!"); }
  catch (const std::exception& error) { return std::string(error.what()).size(); }
}
"""


def test_setuptools_cross_compiles_with_the_locked_compiler_and_its_inputs_are_traced(workspace):
    files = {"setup.py": SETUP, "text.cc": TEXT, ".gitignore": "build/\n*.egg-info/\nlocal.h\n"}
    settings = {"command": ["python", "setup.py", "bdist_wheel", "--dist-dir={out}"]}
    check = {"command": ["python", "-c", "import tiny; assert tiny.answer == 7"]}
    settings |= {"requires": ["setuptools"], "platforms": [X86_64, AARCH64], "tests": []}
    write_tiny(workspace, files, contents=None, wheel_test=check, **settings)
    edit(workspace / "ext.c", "#define ANSWER 42", "int length(void);\n#define ANSWER length()")
    cli.commit_all(workspace)
    env = {"CC": "false", "CXX": "false", "CFLAGS": "-march=native", "LDFLAGS": "-lmissing"}
    records = cli.run_json("build", cwd=workspace, env=env)["wheels"]
    assert len(records) == 2
    for record in records:
        checks = cli.checks_of(record)
        assert {checks[one]["status"] for one in ("command", "python-headers")} == {"passed"}
        assert record["dirty"] == []
        with zipfile.ZipFile(workspace / "dist" / record["wheel"]) as wheel:
            assert any("libstdc++" in name for name in wheel.namelist())

    (again,) = cli.run_json("build", "--only=*x86_64", cwd=workspace)["wheels"]
    assert again["sha256"] == records[0]["sha256"]
    write_files(workspace, {"local.h": ""})
    (dirty,) = cli.run_json("build", "--only=*x86_64", cwd=workspace)["wheels"]
    assert [line.split()[0] for line in dirty["dirty"]] == ["local.h"]
