"""From the release workflow to the backtrace of a crash in the installed wheel."""

import os
import re
from pathlib import Path

import pytest

from support import cli, gdb, projects
from support.runner import Runner
from support.symbols import symbols_in
from support.wheels import pip_install
from wheelyard.release.publish.storage.destination import open_destination

pytestmark = pytest.mark.slow

RELEASE = ".github/workflows/release.yml"
INPUTS = {"identity-provider": "provider", "gpu-runner": "gpu"}
SOURCE = """#include <stdexcept>
[[gnu::noipa]] static void write_through(volatile int *pointer) {
  *pointer = 1;
}
extern "C" void crash(int *pointer) {
  write_through(pointer);
  throw std::runtime_error("It did not crash");
}
"""
CRASH = "import ctypes, tiny._ext; ctypes.CDLL(tiny._ext.__file__).crash(None)"


def test_a_public_repository_must_ask_to_pass_private_symbols_in_artifacts(bucket, tmp_path):
    publish = {"to": bucket, "symbols": f"{bucket} symbols"}
    cli.commit_all(projects.write_pure(tmp_path / "repository", publish=publish))
    runner = Runner(tmp_path / "repository", tmp_path / "runners")
    runner.call(RELEASE)
    assert runner.results == {"Plan": "failure"}
    assert "set the input public-symbols" in runner.log
    runner.github["event"] = {"repository": {"private": True}}
    runner.call(RELEASE, only=["plan"])
    assert runner.results == {"Plan": "success"}


@gdb.needed
def test_a_debugger_names_the_function_and_line_of_a_crash(bucket, tmp_path):
    root = tmp_path / "repository"
    projects.write_tiny(
        root, {"crash.cc": SOURCE}, tests=[], publish={"to": bucket, "symbols": True}
    )
    # LTO and nvcc each have their own way to put the sandbox's path into debug information.
    projects.update_config(projects.add_kernel(root), cuda=projects.CUDA)
    projects.write_files(root, {".bazelrc": "build --features=thin_lto\n"})
    projects.edit(root / "BUILD.bazel", '"ext.c"', '"ext.c", "crash.cc"')
    cli.commit_all(root)
    runner = Runner(root, tmp_path / "runners")
    runner.call(RELEASE, INPUTS)
    assert list(runner.results.values()) == ["success"] * 4, runner.log
    assert "warning" not in runner.log.replace("warnings", "")

    # The extension and the libstdc++ that repair linked. Only their own artifact has them.
    storage = open_destination(bucket, Path())
    assert len(symbols_in(storage)) == 2
    published = b"".join(symbols_in(storage).values())
    assert b"kernel.cu\0" in published
    assert [part for part in (tmp_path.name, "execroot") if os.fsencode(part) in published] == []
    holders = {
        path.relative_to(runner.artifacts).parts[0] for path in runner.artifacts.rglob("*.debug")
    }
    assert holders == {f"symbols-{projects.X86_64}"}

    site = tmp_path / "site"
    source = f"--find-links={storage.link('index.html')}"
    pip_install(site, "--no-index", "--python-version=3.12", "--only-binary=:all:", source, "tiny")
    url = re.search(r"DEBUGINFOD_URLS=(\S+)", runner.jobs["Publish"].log)[1]

    def backtrace(urls):
        env = {"DEBUGINFOD_URLS": urls, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "debuginfod")}
        python = projects.python_prefix(root) / "bin/python3.12"
        return gdb.run(["run", "backtrace"], [python, "-c", CRASH], cwd=site, env=env)

    without = backtrace("")
    assert "SIGSEGV" in without
    assert "write_through" not in without
    assert re.search(r"#0 .*write_through.* at .*crash\.cc:3\b", backtrace(url))
