"""Projects on rule sets like rules_python, nanobind_bazel and rules_cuda."""

import io
import subprocess
import zipfile

import pytest
from elftools.elf.elffile import ELFFile

from support import cli
from support.projects import (
    AARCH64,
    CUDA,
    X86_64,
    add_rules,
    configure,
    copy_sample,
    edit,
    python_prefix,
    update_config,
    write_files,
    write_tiny,
)

pytestmark = pytest.mark.slow

FILES = {"gauge/_native.so": "//native:_native.so"}


@pytest.fixture
def project(workspace):
    copy_sample("rule_sets", workspace / "rule_sets")
    return copy_sample("by_rules", workspace)


def contents(root, record):
    wheel = zipfile.ZipFile(root / "dist" / record["wheel"])
    return {name: wheel.read(name) for name in wheel.namelist() if ".dist-info" not in name}


def test_init_and_release_give_each_build_its_own_python_and_stubs(project):
    cli.run("init", cwd=project)
    update_config(project, sdist=True)
    *records, sdist = cli.run_json("release", cwd=project)["wheels"]
    assert (sdist["wheel"], sdist["checks"][0]["warnings"]) == ("gauge-2.5.tar.gz", [])
    assert [one["build"] for one in records] == [
        f"{python}-{platform}" for platform in (X86_64, AARCH64) for python in ("cp312", "cp313")
    ]
    for record, minor in zip(records, ["3.12", "3.13"] * 2, strict=True):
        checks, files = cli.checks_of(record), contents(project, record)
        assert record["wheel"].startswith("gauge-2.5-")
        assert checks["tests"]["detail"] == "1 passed"
        assert checks["python-headers"]["detail"] == f"Python {minor} (full API)"
        assert files.pop("gauge/made.py") == f"TOOL = '{minor} x86_64'\n".encode()
        assert files.pop("gauge/_native.pyi") == b"limited_api: str\nrules_version: str\n"
        assert b"\0unset\0" in files.pop("gauge/_native.so")
        assert set(files) == {"gauge/__init__.py", "gauge/inner/__init__.pyi", "gauge/py.typed"}


def test_the_limited_api_follows_abi_from_the_python_that_has_it(project):
    settings = {"pythons": ["3.12", "3.13"], "abi": "abi3", "abi3-from": "3.13"}
    own_flag = ["--@python//python/config_settings:python_version={python-version}"]
    configure(project, files=FILES, **settings, **{"bazel-flags": own_flag})
    own, stable = cli.run_json("build", cwd=project)["wheels"]
    assert own["wheel"].startswith("tiny-1.0-cp312-cp312-")
    assert stable["wheel"].startswith("tiny-1.0-cp313-abi3-")
    assert b"\0cp313\0" in contents(project, stable)["gauge/_native.so"]
    assert cli.checks_of(stable)["python-headers"]["detail"] == "Python 3.13 (limited API)"


def test_an_old_rules_python_gets_only_a_version_that_it_knows(project):
    flags = project / "rule_sets/rules_python/python/config_settings/BUILD"
    edit(flags, "py_freethreaded", "is_python_3.12")
    configure(project, pythons=["3.12", "3.13"], files=FILES)
    known, unknown = (
        contents(project, one)["gauge/_native.so"]
        for one in cli.run_json("build", cwd=project)["wheels"]
    )
    assert b"\x003.12\0" in known
    assert b"\x003.10\0" in unknown  # As the project's .bazelrc has it.


def test_a_py_wheel_gets_the_version_and_a_true_tag(project):
    rules = """load("@python//python:defs.bzl", "py_wheel")
py_library(name = "library", data = ["//native:_native.so"])
py_wheel(name = "empty", distribution = "empty", version = "1", deps = [":library"])
py_wheel(name = "wheel", distribution = "gauge", version = "$(VERSION)",
         deps = ["//native:_native.so"])
"""
    write_files(project, {"BUILD": rules})
    cli.run("init", cwd=project)
    update_config(project, sdist=True)
    words = ("build", f"--only=cp313-{AARCH64}")
    record, sdist = cli.run_json(*words, "--as-version=2.6rc1", cwd=project)["wheels"]
    assert sdist["wheel"] == "gauge-2.6rc1.tar.gz"
    assert record["wheel"].startswith("gauge-2.6rc1-cp313-cp313-manylinux2014_aarch64")
    configure(project, metadata={"name": "empty", "version": "1"}, target="//:empty")
    assert "has no file to install" in cli.error_of("build", cwd=project)


def test_rules_cuda_gets_the_toolkit_the_gpus_and_a_static_runtime(project):
    rules = """load("@rules_cuda//cuda:defs.bzl", "cuda_library")
cuda_library(name = "device", srcs = ["kernel.cu"])
cc_binary(name = "libkernel.so", srcs = ["use.c"], linkshared = True, deps = [":device"])
"""
    kernel = '__global__ void Run() {}\nextern "C" void run() { Run<<<1, 1>>>(); }\n'
    use = "void run(void);\nvoid use(void) { run(); }\n"
    write_files(project, {"BUILD": rules, "kernel.cu": kernel, "use.c": use})
    settings = {"platforms": [X86_64, AARCH64], "cuda": CUDA, "env": {"CUDA_PATH": "{cuda}"}}
    configure(project, files={"libkernel.so": "//:libkernel.so"}, abi="none", **settings)
    for record in cli.run_json("build", cwd=project)["wheels"]:
        assert cli.checks_of(record)["cuda"]["detail"] == "sm_80, PTX for sm_80"
        library = ELFFile(io.BytesIO(contents(project, record)["libkernel.so"]))
        needed = [
            tag.needed for tag in library.get_section_by_name(".dynamic").iter_tags("DT_NEEDED")
        ]
        symbols = library.get_section_by_name(".dynsym").iter_symbols()
        undefined = [one.name for one in symbols if one["st_shndx"] == "SHN_UNDEF"]
        assert not [name for name in needed + undefined if "cuda" in name]


def test_the_python_that_pip_would_download_is_the_builds(project):
    """rules_python names it by a repository, whose rule here can only fail."""
    rule = """def _fail(ctx):
    fail("downloads a Python")
download = repository_rule(_fail)
def _ask(ctx):
    done = ctx.execute([ctx.path(Label("@python_3_13_host//:python")), "--version"])
    ctx.file("version.txt", done.stdout)
    ctx.file("BUILD", 'exports_files(["version.txt"])')
ask = repository_rule(_ask)
"""
    workspace = """load("//:r.bzl", "ask", "download")
download(name = "python_3_13_host")
ask(name = "pip")
"""
    build = 'alias(name = "version", actual = "@pip//:version.txt")'
    write_files(project, {"r.bzl": rule, "WORKSPACE": workspace, "BUILD": build})
    configure(project, pythons=["3.13"], platforms=[AARCH64], files={"version.txt": "//:version"})
    (record,) = cli.run_json("build", cwd=project)["wheels"]
    assert contents(project, record)["version.txt"].startswith(b"Python 3.13.")


def test_another_pythons_headers_fail_the_audit_even_if_the_module_would_import(workspace):
    write_tiny(workspace, pythons=["3.12", "3.13"])
    cli.run("toolchains.install", cwd=workspace)
    subprocess.run(
        ["cp", "-r", python_prefix(workspace) / "include/python3.12", workspace], check=True
    )
    edit(workspace / "BUILD.bazel", "//wheelyard:python_headers", ":own")
    add_rules(
        workspace,
        'cc_library(name = "own", hdrs = glob(["python3.12/**"]), includes = ["python3.12"])',
    )
    error = cli.error_of("release", cwd=workspace)
    assert "tiny/_ext.so was compiled against the headers of Python 3.12" in error
    assert "the tag says cp313-cp313" in error
    assert not (workspace / "releases/index.html").exists()


def test_a_py_test_gets_the_packages_that_the_config_names(workspace):
    test = "import platform, markupsafe._speedups\nassert platform.machine() == 'aarch64'\n"
    files = {"t.py": test, "BUILD.bazel": 'py_test(name = "t", srcs = ["t.py"])'}
    write_tiny(workspace, files, platforms=[AARCH64])
    assert "its package to tool.wheelyard.py-test-requires" in cli.error_of("test", cwd=workspace)
    write_tiny(workspace, files, platforms=[AARCH64], **{"py-test-requires": ["markupsafe"]})
    assert cli.run_json("test", cwd=workspace)[AARCH64]["detail"] == "1 passed"


def test_a_program_that_a_command_runs_can_import_its_requirements(workspace):
    before = {"command": ["bazel", "run", "//:p"], "requires": ["six"]}
    write_tiny(
        workspace, {"p.py": "import six; print('has', six.__name__)"}, **{"before-build": before}
    )
    add_rules(workspace, 'py_binary(name = "p", srcs = ["p.py"])')
    assert "has six" in cli.run("test", cwd=workspace).stderr


def test_a_lookup_cached_under_another_bazel_does_not_hide_the_rule_sets(project):
    stale = '{"rules_python//python:toolchain_type": "@@no good+//python:toolchain_type"}'
    write_files(project, {"wheelyard-artifacts/.rule-sets.json": stale})
    configure(project)
    assert cli.run_json("test", cwd=project)[X86_64]["detail"] == "1 passed"


def test_a_generator_that_writes_no_stub_is_an_error(project):
    configure(project, files=FILES, stubgen=["//tools:describe"])
    assert "//tools:describe wrote no stub" in cli.error_of("build", cwd=project, status=2)


def test_a_project_can_keep_its_own_python_toolchains(project):
    configure(project, files=FILES, **{"python-toolchain": "project"})
    error = cli.error_of("build", cwd=project)
    assert "No matching toolchains found" in error
    assert "No toolchain is registered for this platform" in error
