"""Bazel 8 and 9, as conda-forge has them."""

import json
import tomllib

import pytest

from support import cli
from support.projects import (
    AARCH64,
    EXAMPLE,
    add_rules,
    copy_unignored,
    update_config,
    write_files,
    write_tiny,
)

pytestmark = pytest.mark.slow

NO_NETWORK = "common --repository_disable_download\n"


def pins(root):
    return tomllib.loads((root / "wheelyard.lock").read_text())["hosts"]["x86_64"]


def test_a_version_that_conda_forge_lacks_is_left_to_bazelisk(tmp_path):
    write_tiny(tmp_path, {".bazelversion": "7.99.0\n"})
    assert "no Bazel 7.99.0, so it is not locked" in cli.run("toolchains.lock", cwd=tmp_path).stderr
    assert [name for name in pins(tmp_path) if name.startswith("bazel-")] == ["bazel-7.7.1"]


def test_the_example_builds_on_bazel_8_with_no_network(workspace):
    write_files(copy_unignored(EXAMPLE, workspace), {".bazelversion": "8.x\n"})
    update_config(workspace, sdist=False)
    before = pins(workspace)
    cli.run("toolchains.lock", cwd=workspace)
    assert {name: one for name, one in pins(workspace).items() if name != "bazel-8.x"} == before
    words = ("build", "--test", f"--only=cp312-{AARCH64}", "--format=json")
    done = cli.run(*words, "--", "--repository_disable_download", cwd=workspace)
    assert (
        "Starting local Bazel server (8."
        in (workspace / "wheelyard-artifacts" / AARCH64 / "bazel.log").read_text()
    )
    checks = cli.checks_of(json.loads(done.stdout)["wheels"][0])
    assert {checks[name]["status"] for name in ("tests", "cuda", "command")} == {"passed"}


def test_a_workspace_file_and_a_shell_test_work_on_bazel_8_with_no_network(workspace):
    files = {".bazelversion": "8.x", ".bazelrc": NO_NETWORK, "t.sh": '#!/bin/sh\ntest -f "$DATA"\n'}
    write_tiny(workspace, files)
    (workspace / "MODULE.bazel").rename(workspace / "WORKSPACE")
    (workspace / "t.sh").chmod(0o755)
    data = 'data = ["ext.c"], env = {"DATA": "$(rootpath ext.c)"}'
    add_rules(workspace, f'sh_test(name = "t", srcs = ["t.sh"], {data})')
    cli.run("toolchains.lock", cwd=workspace)
    (record,) = cli.run_json("release", cwd=workspace)["wheels"]
    assert cli.checks_of(record)["tests"]["detail"] == "2 passed"
    assert not (workspace / "MODULE.bazel").exists()


@pytest.mark.parametrize(("compiler", "step"), [("gcc", "-flto"), ("clang", "LTO Backend")])
def test_thin_lto_works_on_bazel_8_with_no_network(workspace, compiler, step):
    write_tiny(workspace, {".bazelversion": "8.x", ".bazelrc": NO_NETWORK}, compiler=compiler)
    cli.run("toolchains.lock", cwd=workspace)
    flags = "--features=thin_lto", "--subcommands"
    assert step in cli.run("build", "--test", "--", *flags, cwd=workspace).stderr


def test_bazel_9_is_locked_and_asks_the_registry_for_its_rules(workspace, tmp_path):
    write_files(tmp_path, {"bazel_registry.json": "{}"})
    write_tiny(
        workspace, {".bazelversion": "9.x", ".bazelrc": f"common --registry={tmp_path.as_uri()}"}
    )
    cli.run("toolchains.lock", cwd=workspace)
    error = cli.error_of("build", cwd=workspace)
    assert "not found in registries" in error
    assert "Bazel cannot fetch a dependency" in error
    (workspace / "MODULE.bazel").rename(workspace / "WORKSPACE")
    assert "has only a WORKSPACE file" in cli.error_of("build", cwd=workspace, status=2)
