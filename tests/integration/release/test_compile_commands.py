"""`compile-commands`, with the real clangd and clang-tidy."""

import json
import subprocess
from pathlib import Path

import pytest

from support import cli
from support.projects import EXAMPLE, add_rules, copy_unignored, write_files, write_tiny
from wheelyard.core import console, files
from wheelyard.core.platforms import host_arch
from wheelyard.toolchains.component import Component
from wheelyard.toolchains.sources import conda

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def clang_tools():
    def install(folder):
        component = Component("clang-tools", "", host_arch(), ("clang-tools 21.*", "clang-21"))
        with console.step("Install clangd") as step:
            conda.install(component, conda.solve(component), folder, step)

    return files.make_once(files.cache_folder() / "for-tests/clang-tools-21", install) / "bin"


def errors_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    return done.returncode and (done.stdout + done.stderr)[-3000:]


def test_clangd_and_clang_tidy_read_the_example_after_another_build(workspace, clang_tools):
    copy_unignored(EXAMPLE, workspace)
    cli.commit_all(workspace)
    cli.run("compile-commands", cwd=workspace)
    assert cli.git(workspace, "status", "--porcelain") == ""
    cli.run("check", "--only=*aarch64", cwd=workspace)
    entries = json.loads((workspace / "compile_commands.json").read_text())
    listed = [Path(one["file"]) for one in entries]
    tracked = cli.git(workspace, "ls-files", "*.c", "*.cc", "*.cu").splitlines()
    assert set(listed) == {workspace / name for name in tracked}
    assert not any("execroot" in word for one in entries for word in one["arguments"])
    for path in listed:
        assert not errors_of(
            clang_tools / "clangd", f"--check={path}", "--check-lines=1", cwd=workspace
        )
    tidy = [clang_tools / "clang-tidy", "--checks=-*,bugprone-sizeof-expression"]
    assert not errors_of(*tidy, *listed, cwd=workspace)


@pytest.mark.parametrize("bazel", ["7.7.1", "8.x"])
def test_a_generated_header_is_found_until_the_next_run(workspace, clang_tools, bazel):
    write_tiny(workspace, {"é.c": '#include "made.h"\nint made = MADE;', ".bazelversion": bazel})
    rules = 'genrule(name = "h", outs = ["made.h"], cmd = "echo \'#define MADE 1\' > $@")\n'
    add_rules(workspace, rules + 'cc_library(name = "user", srcs = ["é.c", "made.h"])')
    cli.run("toolchains.lock", cwd=workspace)
    cli.run("compile-commands", cwd=workspace)
    if bazel == "8.x":  # This also stops its server.
        cli.run("clean", cwd=workspace)
    for name in ("é.c", "ext.c"):
        assert not errors_of(
            clang_tools / "clangd", f"--check={workspace / name}", "--check-lines=1", cwd=workspace
        )
    write_files(workspace, {"é.c": '#include "absent.h"'})
    assert "absent.h" in errors_of(
        clang_tools / "clangd", f"--check={workspace}/é.c", cwd=workspace
    )
