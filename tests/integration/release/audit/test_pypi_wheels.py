"""Audit well-known wheels from PyPI."""

import subprocess
import sys

import pytest

from support import cli

pytestmark = pytest.mark.slow

WANTED = {
    "x86_64": [
        "cryptography==46.0.3",
        "jaxlib==0.4.30",
        "numpy==2.2.6",
        "nvidia-cuda-runtime-cu12==12.9.79",
        "setuptools==80.9.0",
    ],
    "aarch64": ["numpy==2.2.6"],
}


def test_pypi_wheels_pass_and_only_jaxlib_gets_a_warning(tmp_path):
    for arch, pins in WANTED.items():
        command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        command += ["--only-binary=:all:", "--python-version=3.12"]
        command += [f"--platform=manylinux2014_{arch}", f"--dest={tmp_path}"]
        subprocess.run([*command, *pins], check=True)
    records = cli.run_json("audit", ".", cwd=tmp_path)["wheels"]
    assert len(records) == 6
    for record in records:
        name, checks = record["wheel"].partition("-")[0], cli.checks_of(record)
        expected = {"contents"} | (set() if name == "setuptools" else {"manylinux", "rpath"})
        expected |= {"extensions"} if name in ("cryptography", "jaxlib", "numpy") else set()
        expected |= {"abi3"} if name == "cryptography" else set()
        assert {key for key, check in checks.items() if check["status"] == "passed"} == expected
        warnings = [warning for check in checks.values() for warning in check["warnings"]]
        assert len(warnings) == (1 if name == "jaxlib" else 0)
        assert all("_solib" in warning for warning in warnings)
