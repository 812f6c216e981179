"""Plain bazelisk, after `toolchains.configure`."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from support import cli
from support.glibcs import diff
from support.projects import AARCH64, CUDA, X86_64, add_kernel, edit, write_files, write_tiny
from support.wheels import read_elf

pytestmark = pytest.mark.slow


@pytest.fixture
def configure(workspace, cache):
    """Run `toolchains.configure`, and return a function that runs the printed bazelisk."""

    def configure():
        command = cli.run("toolchains.configure", cwd=workspace).stdout.splitlines()[-1]
        start = shlex.split(command)[:-3]
        env = os.environ | {"XDG_CACHE_HOME": str(cache)}  # For the tests' own Bazel server.

        def bazelisk(*words):
            done = subprocess.run(
                ["env", *start, *words], cwd=workspace, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout + done.stderr

        return bazelisk

    return configure


def test_plain_bazelisk_builds_tests_and_queries(workspace, configure):
    settings = {"cuda": CUDA, "platforms": [X86_64, AARCH64], "pythons": ["3.12", "3.13"]}
    add_kernel(write_tiny(workspace, {".gitignore": "/bazel-*\n"}, **settings))
    configure()
    cli.commit_all(workspace)
    cli.git(workspace, "rm", "--cached", ".bazeliskrc")
    cli.git(workspace, "commit", "--message=Remove")
    bazelisk = configure()
    bazelisk("build", f"--config={AARCH64}", "//...")
    assert read_elf(workspace / "bazel-bin/libext.so")["e_machine"] == "EM_AARCH64"
    assert "1 test passes" in bazelisk("test", f"--config={AARCH64}", "--config=cp313", "//...")
    assert "//wheelyard:python_headers" in bazelisk(
        "query", f"--config={X86_64}", "deps(//:ext, 1)"
    )
    assert cli.git(workspace, "status", "--porcelain") == ""

    edit(workspace / "pyproject.toml", '"3.12",', "")
    assert "pyproject.toml has changed" in bazelisk("build", f"--config={AARCH64}", "//:ext")
    log = cli.run("build", "--only=*aarch64", cwd=workspace).stderr
    assert "has changed" not in log
    assert "expanded more than once" not in log


def test_the_users_files_are_kept(workspace, configure):
    write_tiny(workspace)
    theirs = {".bazelrc": "build -k\r\nbuild -s", ".bazeliskrc": "BAZELISK_SHOW_PROGRESS=0\n"}
    write_files(workspace, theirs)
    configure()
    assert "bazel 7.7.1" in configure()("--version")
    assert (workspace / ".bazeliskrc").read_text() == theirs[".bazeliskrc"]
    added = "\r\ntry-import %workspace%/.wheelyard/bazelrc\r\n"
    assert (workspace / ".bazelrc").read_bytes().decode() == theirs[".bazelrc"] + added


def test_the_fragments_toolchains_stay_in_use_after_a_config_change(workspace, configure):
    write_tiny(
        workspace,
        {"a.patch": diff("usr/configured", "", "a\n")},
        glibc={X86_64: {"patches": ["a.patch"]}},
    )
    configure()
    edit(workspace / "a.patch", "+a", "+b")
    entries = cli.run_json("toolchains.list", cwd=workspace)["toolchains"]
    (ours,) = (entry for entry in entries if Path(entry["path"], "usr/configured").exists())
    assert ours["used_by"] == [str(workspace)]


def test_a_new_bazelversion_is_not_hidden(workspace, configure, tmp_path, monkeypatch):
    write_tiny(workspace)
    configure()
    write_files(workspace, {".bazelversion": "7.6.1\n"})
    with cli.serving(tmp_path) as url:  # bazelisk must not look for it on the internet.
        monkeypatch.setenv("BAZELISK_BASE_URL", url)
        configure()
    assert not (workspace / ".bazeliskrc").exists()
