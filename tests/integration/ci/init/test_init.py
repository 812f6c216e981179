import tomllib
import zipfile

import pytest

from support import cli
from support.projects import (
    BUILD,
    EXAMPLE,
    X86_64,
    copy_sample,
    copy_unignored,
    edit,
    write_files,
    write_tiny,
)
from wheelyard.core import project
from wheelyard.release.build import contents

OWN_TASK = 'from invoke import task\n\n@task\ndef lint(c):\n    print("my own lint")'

FAILING_EXTENSION = {
    "MODULE.bazel": 'use_repo(use_extension("//e:e.bzl", "e"), "r")',
    "e/BUILD": "",
    "e/e.bzl": 'def _f(_): fail("no network")\ne = module_extension(_f)',
    "BUILD.bazel": 'load("@r//:r.bzl", "r")',
}


def without_config(root):
    (root / "pyproject.toml").unlink()
    return root


def config_after_init(root):
    assert "toolchains.lock" in cli.run("init", "--no-bazel", cwd=root).stdout
    return project.find(root).config


def contents_of(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_the_generated_config_builds_a_wheel(workspace):
    cli.run("init", cwd=without_config(write_tiny(workspace)))
    built = cli.run_json("build", f"--only={BUILD}", cwd=workspace, program="invoke")
    (record,) = built["wheels"]
    assert cli.checks_of(record)["import"]["detail"] == "tiny, tiny._ext on glibc 2.17"
    ((name, files),) = cli.run_json("build", "--list", f"--only={BUILD}", cwd=workspace).items()
    with zipfile.ZipFile(workspace / "dist" / name) as wheel:
        assert files == wheel.namelist()


def test_the_examples_own_config_is_detected(tmp_path):
    written = project.find(EXAMPLE).config
    detected = config_after_init(without_config(copy_unignored(EXAMPLE, tmp_path)))
    assert (detected.files, detected.cuda) == (written.files, written.cuda)
    assert (detected.wheel_test.command, detected.wheel_test.sources) == (
        written.wheel_test.command,
        ("tests",),
    )


def test_libraries_a_wheel_target_and_a_setup_script_are_detected(tmp_path):
    by_files = config_after_init(without_config(copy_sample("by_files", tmp_path / "a")))
    assert by_files.files == {
        "tally": "python/tally",
        "tally/libtally.so": "//native:tally",
    }
    assert (
        "setup.py"
        in config_after_init(without_config(copy_sample("by_command", tmp_path / "b"))).command
    )
    write_files(tmp_path / "c", {"WORKSPACE": "", "é/BUILD": '\ufeffpy_wheel(name = "w")\r\n'})
    assert config_after_init(tmp_path / "c").target == "//é:w"


def test_existing_text_is_kept_and_a_second_run_changes_nothing(tmp_path):
    before = '\ufeff# Mine\r\n[project]\r\nname = "a"\r\ndynamic = ["version"]\r\n'
    before += 'requires-python = ">=3.13"'
    own = {
        "pyproject.toml": before,
        "tasks.py": OWN_TASK,
        "tiny/_version.py": '__version__ = "4.2"',
    }
    write_tiny(tmp_path, own)
    assert config_after_init(tmp_path).pythons == ("3.13",)
    assert str(project.find(tmp_path).version) == "4.2"
    after = (tmp_path / "pyproject.toml").read_bytes()
    assert after.startswith(before.encode())
    assert after.count(b"\n") == after.count(b"\r\n")
    assert cli.run("lint", cwd=tmp_path, program="invoke").stdout == "my own lint\n"
    assert cli.run("matrix", cwd=tmp_path, program="invoke").stdout.startswith("cp313-")
    first = contents_of(tmp_path)
    assert "wrote" not in cli.run("init", cwd=tmp_path / "tiny").stdout
    assert contents_of(tmp_path) == first


def test_the_backend_is_set_where_it_can_work_and_an_sdist_never(tmp_path):
    def after_init(name, files):
        root = without_config(write_tiny(tmp_path / name))
        write_files(root, files)
        notes = cli.run("init", "--no-bazel", "--workflows-from=acme/yard@v1", cwd=root).stdout
        tables = tomllib.loads((root / "pyproject.toml").read_text())
        return tables.get("build-system"), project.find(root).config.sdist, notes

    ours = {
        "requires": [
            "wheelyard-backend @ git+https://github.com/acme/yard@v1#subdirectory=backend"
        ],
        "build-backend": "wheelyard.backend",
    }
    assert after_init("new", {})[:2] == (ours, False)
    theirs, sdist, notes = after_init("own", {"pyproject.toml": '[build-system]\nrequires = ["a"]'})
    assert (theirs, sdist) == ({"requires": ["a"]}, False)
    assert 'build-backend = "wheelyard.backend"' in notes
    outside = {"MODULE.bazel": 'local_path_override(module_name = "a", path = "../a")'}
    assert after_init("outside", outside)[:2] == (ours, False)
    runs_bazel = {"setup.py": 'import subprocess\nsubprocess.run(["bazel", "build"])'}
    assert after_init("command", runs_bazel)[:2] == (None, False)
    configured = '[project]\nname = "a"\nversion = "1"\n[tool.wheelyard]\npythons = ["3.12"]\n'
    configured += f'platforms = ["{X86_64}"]\nfiles.tiny = "tiny"\n'
    assert after_init("configured", {"pyproject.toml": configured})[:2] == (ours, False)


def test_the_workflows_name_the_projects_folder_and_the_given_wheelyard(tmp_path):
    cli.commit_all(write_tiny(tmp_path / "my runtime").parent)
    cli.run("init", "--workflows-from=acme/wheelyard@v1", cwd=tmp_path / "my runtime")
    (release,) = (one.read_text() for one in tmp_path.glob(".github/workflows/*release.yml"))
    assert "acme/wheelyard/.github/workflows/release.yml@v1" in release
    assert "my runtime" in release


def test_an_empty_workspace_gets_advice_on_what_to_fill_in(tmp_path):
    write_files(tmp_path, {"MODULE.bazel": ""})
    assert "fill in [tool.wheelyard.files]" in cli.run("init", "--no-bazel", cwd=tmp_path).stdout
    assert tomllib.loads((tmp_path / "pyproject.toml").read_text())["tool"]["wheelyard"]["pythons"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "not in a Bazel workspace"),
        ({"WORKSPACE": "", "pyproject.toml": "[project"}, "not valid TOML"),
        ({"WORKSPACE": "", "pyproject.toml": "tool = { a = 1 }"}, "cannot be added"),
    ],
)
def test_an_error_writes_nothing(tmp_path, files, cause):
    write_files(tmp_path, files)
    before = contents_of(tmp_path)
    assert cause in cli.run("init", cwd=tmp_path, status=2).stderr
    assert contents_of(tmp_path) == before


def test_sources_and_tests_stay_out_of_the_wheel_and_pytest_keeps_its_settings(tmp_path):
    beside = ["tiny/BUILD", "tiny/a.cc", "tiny/a_test.py", "tiny/tests/b.py"]
    own = {"pyproject.toml": "[tool.pytest.ini_options]\r\n", "conftest.py": "", "tox.ini": "[tox]"}
    write_tiny(tmp_path, dict.fromkeys(beside, "") | own | {"tests/test_c.py": "import tiny"})
    assert config_after_init(tmp_path).wheel_test.sources == (
        "tests",
        "conftest.py",
        "pyproject.toml",
    )
    packed = contents.from_sources(project.find(tmp_path).distributions[0])
    assert [member.path for member in packed] == ["tiny/__init__.py"]


def test_the_placeholder_reminder_repeats_until_the_workflows_are_edited(tmp_path):
    cli.run("init", "--workflows-from=OWNER/wheelyard@COMMIT", cwd=write_tiny(tmp_path))
    assert "replace OWNER and COMMIT" in cli.run("init", cwd=tmp_path).stdout
    for path in tmp_path.glob(".github/workflows/*"):
        edit(path, "@COMMIT", "@v1")
    assert "OWNER" not in cli.run("init", cwd=tmp_path).stdout


def test_a_bazel_query_expands_macros_and_finds_tests_that_cannot_run(workspace):
    macro = """def module(name):
    native.cc_library(name = name + "_code", srcs = [name + ".c"],
                      deps = ["//wheelyard:python_headers"])
    native.cc_binary(name = "é" + name, linkshared = True, deps = [name + "_code"])
"""
    build = """load(":m.bzl", "module")
module("ext")
cc_test(name = "good", srcs = ["ext_test.c"])
cc_test(name = "lost", deps = ["@gone//:gone"])
cc_binary(name = "program", srcs = ["ext_test.c"])
sh_test(name = "script", srcs = ["t.sh"], data = [":program"])
"""
    gone = 'local_repository(name = "gone", path = "gone")'
    files = {"m.bzl": macro, "BUILD.bazel": build, "WORKSPACE": gone, "bad/BUILD": "unknown()"}
    (write_tiny(workspace, files) / "pyproject.toml").unlink()
    output = cli.run("init", cwd=workspace).stdout
    config = project.find(workspace).config
    assert config.files == {"tiny": "tiny", "tiny/_ext.so": "//:éext"}
    assert (config.tests, config.per_platform) == (("//...",), {})
    assert '# tests = ["//:all", "-//:lost"]' in (workspace / "pyproject.toml").read_text()
    assert "Bazel cannot load //bad, @gone//:gone: E" in output
    assert "Bazel cannot load //bad" in cli.error_of("release", cwd=workspace, status=2)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"MODULE.bazel": "broken("}, "cannot query Bazel: ERROR"),
        (FAILING_EXTENSION, "Error in fail: no network"),
        ({".bazelversion": "6.5.0"}, "Bazel 6.5.0 is unsupported"),
    ],
)
def test_nothing_is_written_if_bazel_cannot_answer(workspace, files, cause):
    without_config(write_tiny(workspace, files))
    write_files(workspace, {".bazelrc": "common --registry=file:///nowhere"})
    assert cause in cli.error_of("init", cwd=workspace)
    assert not (workspace / "pyproject.toml").exists()


@pytest.mark.slow
def test_clean_needs_no_lock_file(tmp_path):
    (write_tiny(tmp_path, {".bazelversion": "8.x"}) / "wheelyard.lock").unlink()
    assert "Stop Bazel" in cli.run("clean", cwd=tmp_path).stderr
