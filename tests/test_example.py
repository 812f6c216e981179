"""The example's whole matrix, from sources to pip."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest
from elftools.elf.elffile import ELFFile

from support import cli
from support.caches import scratch_cache
from support.projects import EXAMPLE, REPOSITORY, copy_unignored, edit
from wheelyard.core import project
from wheelyard.toolchains.store import Store

MATMUL = "import yardrt; print(yardrt.matmul([[1, 2, 3], [4, 5, 6]], [[7], [8], [9]]).tolist())"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    root = copy_unignored(EXAMPLE, tmp_path_factory.mktemp("example") / "my runtime")
    cli.commit_all(root)
    return root


@pytest.fixture(scope="module")
def output(example):
    return cli.run("release", cwd=example, program="invoke").stdout


@pytest.fixture(scope="module")
def wheels(example, output):
    found = sorted(example.glob("releases/latest/*.whl"))
    assert len(found) == 4
    return found


def multiply_after_installing(example, folder, pip_words):
    """With the pip of a Python 3.12 that runs on this machine's own glibc."""
    loaded = project.find(example)
    store = Store(loaded)
    python = store.folder(store.components.python(loaded.config.matrix[0])) / "bin/python3.12"
    subprocess.run([python, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", *pip_words], check=True)
    return json.loads(subprocess.check_output([folder / "bin/python", "-c", MATMUL]))


def test_the_last_line_installs_the_release(example, output, tmp_path):
    words = shlex.split(output.splitlines()[-1])
    assert multiply_after_installing(example, tmp_path, words) == [[50], [122]]


def test_pip_installs_from_latest(example, wheels, tmp_path):
    words = ["pip", "install", "--no-index", "--find-links", wheels[0].parent, "yardrt"]
    assert multiply_after_installing(example, tmp_path, words) == [[50], [122]]


def test_auditwheel_agrees_with_every_tag(wheels):
    for wheel in wheels:
        shown = cli.run("show", wheel, cwd=wheel.parent, program="auditwheel").stdout
        tag = re.search(
            r'consistent with the following platform tag: "(\w+)"', " ".join(shown.split())
        )
        assert wheel.name.endswith(f".{tag[1]}.whl")


def test_no_binary_has_a_search_path_or_names_the_machine(example, wheels, cache):
    for wheel in wheels:
        with zipfile.ZipFile(wheel).open("yardrt/_core.so") as binary:
            content = binary.read()
            tags = {
                tag["d_tag"] for tag in ELFFile(binary).get_section_by_name(".dynamic").iter_tags()
            }
        assert "DT_NEEDED" in tags
        assert not tags & {"DT_RPATH", "DT_RUNPATH"}
        assert not any(os.fsencode(folder.parent) in content for folder in (example, cache))


def test_each_record_proves_its_wheel(example, wheels):
    head = cli.git(example, "rev-parse", "HEAD").strip()
    for wheel in wheels:
        record = json.loads((example / f"dist/{wheel.name}.build.json").read_text())
        assert record["sha256"] == hashlib.sha256(wheel.read_bytes()).hexdigest()
        assert (record["commit"], record["glibc"], len(record["matrix"])) == (head, "2.17", 4)
        checks = cli.checks_of(record)
        had_gpu = checks.pop("gpu")["status"] == "passed"
        assert checks["command"]["cases_not_run"] == (0 if had_gpu else 3)
        assert checks["cuda"]["detail"] == "sm_80, sm_90, PTX for sm_90"
        assert set(checks) == {"tests", "manylinux", "rpath", "cuda", "import", "command"}
        assert {check["status"] for check in checks.values()} == {"passed"}


def test_cuda_kernels_are_reported_as_not_run_under_emulation(example, output):
    suites = ElementTree.parse(example / "wheelyard-artifacts/junit.xml").getroot()
    assert len(suites) == 2 * 3 + 4 * 2
    (cuda,) = (suite for suite in suites if "aarch64 //kernels" in suite.get("name"))
    assert (cuda.get("tests"), cuda.get("skipped")) == ("3", "3")


def test_a_release_with_nothing_changed_reuses_every_trial(example, output):
    again = cli.run_json("release", cwd=example / "core", program="invoke")
    assert again["release"]["result"] == "already published"
    assert all(cli.checks_of(record)["command"]["cached"] for record in again["wheels"])


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_wheelyard_releases_the_same_bytes_elsewhere(source, wheels, tmp_path):
    checkout, venv = copy_unignored(REPOSITORY, tmp_path / "checkout"), tmp_path / "venv"
    if source == "git":
        cli.commit_all(checkout)
        requirement = f"git+{checkout.as_uri()}"
    else:  # This builds the wheel from the sdist.
        cli.run("build", "--out-dir=../built", cwd=checkout, program="uv")
        (requirement,) = tmp_path.glob("built/*.whl")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", requirement], check=True)
    root = copy_unignored(EXAMPLE, tmp_path / "a copy")
    checkout.rename(tmp_path / "gone")
    with scratch_cache() as cache:
        program = venv / "bin" / ("invoke" if source == "git" else "wheelyard")
        options = {"cwd": root, "program": program, "env": {"WHEELYARD_CACHE": str(cache)}}
        cli.run("release", **options)
        for wheel in wheels:
            assert (root / "releases/0.1.0" / wheel.name).read_bytes() == wheel.read_bytes()
        if source == "git":
            edit(root / "core/ops.cc", '("add"', '("sum"')
            assert cli.run_json("release", **options)["release"]["latest"] == "0.1.0.post1"
