"""The projects of tests/projects, which each come to a wheel for aarch64 in their own way."""

import zipfile

import pytest
from packaging.metadata import Metadata

from support import cli
from support.projects import AARCH64, copy_sample

pytestmark = pytest.mark.slow

TAG = f"manylinux2014_aarch64.{AARCH64}"


def release(name, root):
    """The one published wheel, which has been tested, from a checkout that is still clean."""
    cli.commit_all(copy_sample(name, root))
    (record,) = cli.run_json("release", cwd=root)["wheels"]
    checks = cli.checks_of(record)
    assert {checks[one]["status"] for one in ("manylinux", "import", "command")} == {"passed"}
    assert cli.git(root, "status", "--porcelain") == ""
    return zipfile.ZipFile(root / "releases/latest" / record["wheel"]), record


def test_files_are_packed_with_the_library_that_they_need(workspace):
    wheel, record = release("by_files", workspace)
    assert record["wheel"] == f"tally-1.0-py3-none-{TAG}.whl"
    assert cli.checks_of(record)["tests"]["status"] == "passed"
    assert {"tally/__init__.pyi", "tally/include/count.h"} < set(wheel.namelist())
    assert sum(name.startswith("tally.libs/libcounting-") for name in wheel.namelist()) == 1
    assert wheel.getinfo("tally/bin/tool").external_attr >> 16 == 0o100755


def test_a_targets_wheel_keeps_its_metadata_and_gets_a_true_name_and_tag(workspace):
    wheel, record = release("by_target", workspace)
    assert record["wheel"] == f"ruler-2.1-cp312-cp312-{TAG}.whl"
    assert Metadata.from_email(wheel.read("ruler-2.1.dist-info/METADATA")).summary == "Measures"
    assert b"py3-none-any" not in wheel.read("ruler-2.1.dist-info/WHEEL")
    assert b"ruler/_measure.so,sha256=" in wheel.read("ruler-2.1.dist-info/RECORD")


def test_a_commands_abi3_wheel_is_built_once_and_tested_on_each_python(workspace):
    wheel, record = release("by_command", workspace)
    assert sum(name.startswith("dial.libs/libnotches-") for name in wheel.namelist()) == 1
    assert record["wheel"] == f"dial-3.0-cp312-abi3-{TAG}.whl"
    assert record["matrix"] == [f"cp312-{AARCH64}"]
    tested = cli.checks_of(record)["command"]["detail"]
    assert tested == f"cp312-{AARCH64}: 1 passed; cp313-{AARCH64}: 1 passed"
