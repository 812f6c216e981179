"""The example's whole matrix, from sources to pip."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
import zipfile
from xml.etree import ElementTree

import pytest
import tomli_w

from support import cli, sboms
from support.caches import scratch_cache
from support.projects import EXAMPLE, REPOSITORY, copy_unignored, edit, python_prefix
from support.remote_caches import buildgrid
from wheelyard.core import console
from wheelyard.core.platforms import host_arch
from wheelyard.release.elf import reader
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.sources import conda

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
    python = python_prefix(example) / "bin/python3.12"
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


def test_each_binary_searches_only_the_wheel_and_names_no_machine(example, wheels, cache, tmp_path):
    for wheel in wheels:
        zipfile.ZipFile(wheel).extractall(site := tmp_path / wheel.name)
        binaries = {path.name.partition("-")[0]: path for path in site.rglob("*.so")}
        assert {name: reader.read(name, path).rpaths for name, path in binaries.items()} == {
            "_core.so": ("$ORIGIN/../yardrt.libs",),
            "libyardrt_core": ("$ORIGIN",),
            "libstdc++_wheelyard": (),
        }
        content = b"".join(path.read_bytes() for path in binaries.values())
        assert not any(os.fsencode(folder.parent) in content for folder in (example, cache))


def test_each_sbom_has_the_runtimes_the_compilers_and_the_patched_glibc(example, wheels):
    patch = hashlib.sha256((example / "glibc/madv-free.patch").read_bytes()).hexdigest()
    for wheel in wheels:
        components = sboms.read(wheel)["components"]
        assert {name: one.get("version", "")[:4] for name, one in components.items()} == {
            **dict.fromkeys(("gcc", "libgcc", "libstdc++"), "14.3"),
            **dict.fromkeys(("cudart", "nvcc"), "12.9"),
            "glibc": "2.17",
            "libyardrt_core.so": "",
        }
        assert ("aarch64" in components["cudart"]["purl"]) == ("aarch64" in wheel.name)
        assert components["glibc"]["properties"][1]["value"] == patch
        assert "NVIDIA" in sboms.licenses(wheel)["cudart/LICENSE"]


def test_each_record_describes_its_wheel(example, wheels):
    head = cli.git(example, "rev-parse", "HEAD").strip()
    for wheel in wheels:
        record = json.loads((example / f"dist/{wheel.name}.build.json").read_text())
        assert record["sha256"] == hashlib.sha256(wheel.read_bytes()).hexdigest()
        assert (record["commit"], record["glibc"], len(record["matrix"])) == (head, "2.17", 4)
        checks = cli.checks_of(record)
        had_gpu = checks.pop("gpu")["status"] == "passed"
        assert checks["command"]["cases_not_run"] == (0 if had_gpu else 3)
        assert checks["cuda"]["detail"] == "sm_80, sm_90, PTX for sm_90"
        assert set(checks) == {
            "tests",
            "contents",
            "manylinux",
            "rpath",
            "extensions",
            "python-headers",
            "cuda",
            "import",
            "command",
        }
        assert {check["status"] for check in checks.values()} == {"passed"}


def test_cuda_kernels_are_reported_as_not_run_under_emulation(example, output):
    suites = ElementTree.parse(example / "wheelyard-artifacts/junit.xml").getroot()
    assert len(suites) == 2 * 3 + 4 * 2
    (cuda,) = (suite for suite in suites if "aarch64 //kernels" in suite.get("name"))
    assert (cuda.get("tests"), cuda.get("skipped")) == ("3", "3")


def test_a_release_with_nothing_changed_reuses_every_wheel_test(example, output):
    again = cli.run_json("release", cwd=example / "core", program="invoke")
    assert again["release"]["result"] == "already published"
    assert all(cli.checks_of(record)["command"]["cached"] for record in again["wheels"])


def test_it_needs_its_patch(example, output):
    config = (example / "pyproject.toml").read_text()
    edit(example / "pyproject.toml", '["glibc/madv-free.patch"]', "[]")
    try:
        error = cli.error_of("test", "--only=*x86_64", cwd=example)
    finally:
        (example / "pyproject.toml").write_text(config)
    assert "'MADV_FREE' was not declared" in error


def install_wheelyard(source, folder):
    checkout, venv = copy_unignored(REPOSITORY, folder / "checkout"), folder / "venv"
    if source == "git":
        cli.commit_all(checkout)
        requirement = f"git+{checkout.as_uri()}"
    else:  # This builds the wheel from the sdist.
        cli.run("build", "--out-dir=../built", cwd=checkout, program="uv")
        (requirement,) = folder.glob("built/*.whl")
    cli.run("venv", f"--python={sys.executable}", venv, cwd=folder, program="uv")
    installer = {
        "git": ("pip", "--python", venv, "install", "--no-compile"),
        "wheel": ("uv", "pip", "install"),
    }
    program, *words = installer[source]
    cli.run(*words, requirement, cwd=folder, program=program, env={"VIRTUAL_ENV": str(venv)})
    checkout.rename(folder / "gone")
    return venv / "bin" / ("invoke" if source == "git" else "wheelyard")


def short_copy(root, umask, **more):
    """With one Python and few tests, which changes no wheel."""
    copy_unignored(EXAMPLE, root)
    for path in root.rglob("*"):
        path.chmod((0o777 if path.is_dir() else 0o666) & ~umask)
    tables = tomllib.loads((root / "pyproject.toml").read_text())
    tables["tool"]["wheelyard"] |= {"pythons": ["3.12"], "tests": ["//c_api:all"], "try": {}}
    tables["tool"]["wheelyard"] |= more
    (root / "pyproject.toml").write_text(tomli_w.dumps(tables))
    return root


def built_in(root):
    return {path.name: path.read_bytes() for path in root.glob("dist/*.whl")}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A clone in which the README's first command has run, on the Python of Debian 12."""
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("python")
    python = Component("python", "3.11.2", host_arch(), ("python ==3.11.2",))
    conda.install(python, conda.solve(python), prefix, console.Step(print))
    root = short_copy(copy_unignored(REPOSITORY, clone) / "examples/runtime", 0o022, sdist=True)
    cli.commit_all(clone)
    command = (clone / "README.md").read_text().split("```sh\n")[1].splitlines()[0]
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "TZ": "UTC"}
    subprocess.run(command, shell=True, cwd=clone, env=env, check=True)
    return root


@pytest.mark.slow
def test_the_readmes_first_command_works_on_the_python_of_debian_12(first):
    assert "version = 3.11.2" in (first.parents[1] / ".venv/pyvenv.cfg").read_text()
    files = json.loads((first / "releases/latest/manifest.json").read_text())["files"]
    assert [file["checks"].get("sdist") for file in files] == [None, None, "passed"]


@pytest.mark.slow
def test_other_checkouts_give_the_same_bytes_and_share_a_remote_cache(tmp_path, first):
    """Each has its own wheelyard, store, time zone and umask. The last one compiles nothing."""
    assert len(built_in(first)) == 2
    places = {"wheel": ("Asia/Kathmandu", 0o077), "git": ("America/St_Johns", 0o002)}
    ran = {}
    with buildgrid(tmp_path / "buildgrid") as table:
        for source, (zone, umask) in places.items():
            root = short_copy(tmp_path / source / "a copy", umask, **{"remote-cache": table})
            program = install_wheelyard(source, root.parent)
            with scratch_cache(copy_for=root if source == "git" else None) as cache:
                env = {"WHEELYARD_CACHE": str(cache), "TZ": zone}
                done = cli.run("release", cwd=root, program=program, env=env, umask=umask)
            assert built_in(root) == built_in(first)
            assert done.stdout.count("passed   Bazel tests,") == 2
            ran[source] = cli.where_actions_ran(done.stderr) - {"internal"}
    assert "remote cache hit" not in ran["wheel"]
    assert ran["git"] == {"remote cache hit"}
