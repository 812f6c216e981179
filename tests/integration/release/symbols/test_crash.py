"""From the release workflow to the backtrace of a crash in the installed wheel."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import cli, projects
from support.runner import Runner
from support.symbols import symbols_in
from support.wheels import pip_install
from wheelyard.core import console
from wheelyard.core.platforms import host_arch
from wheelyard.release.publish.destination import open_destination
from wheelyard.toolchains import conda
from wheelyard.toolchains.components import Component, Kind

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
# With `pause` as its handler, the crashed process waits for the debugger, whatever the machine
# does with core dumps. prctl(PR_SET_PTRACER, ANY) lets one attach under Yama.
CRASH = """
import ctypes, signal, tiny._ext
libc = ctypes.CDLL(None)
libc.prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)
libc.signal(signal.SIGSEGV, libc.pause)
ctypes.CDLL(tiny._ext.__file__).crash(None)
"""


def install_eu_stack(folder):
    """On conda-forge, gdb has no debuginfod client and elfutils a stub. drgn bundles one."""
    component = Component(Kind.PATCHELF, "elfutils", host_arch(), ("elfutils",))
    with console.step("Install elfutils") as step:
        conda.install(component, conda.solve(component), folder, step)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]
    subprocess.run([*pip, f"--target={folder / 'drgn'}", "drgn==0.3.0"], check=True)
    shutil.copytree(folder / "drgn/drgn.libs", folder / "lib", dirs_exist_ok=True)
    next(folder.glob("lib/libdebuginfod-0-*")).replace(folder / "lib/libdebuginfod.so.1")
    return folder / "bin/eu-stack"


def is_handling_a_crash(process):
    assert process.poll() is None
    blocked = re.search(r"SigBlk:\s+(\w+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(blocked[1], 16) >> (signal.SIGSEGV - 1) & 1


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


@pytest.mark.slow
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

    site, eu_stack = tmp_path / "site", install_eu_stack(tmp_path / "elfutils")
    source = f"--find-links={storage.link('index.html')}"
    pip_install(site, "--no-index", "--python-version=3.12", "--only-binary=:all:", source, "tiny")
    url = re.search(r"DEBUGINFOD_URLS=(\S+)", runner.jobs["Publish"].log)[1]

    def backtrace(pid, urls):
        env = {"DEBUGINFOD_URLS": urls, "DEBUGINFOD_CACHE_PATH": str(tmp_path / "debuginfod")}
        command = [eu_stack, "--source", f"--pid={pid}"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert "#0" in done.stdout, done.stderr
        return done.stdout

    python = projects.python_prefix(root) / "bin/python3.12"
    with subprocess.Popen([python, "-c", CRASH], cwd=site) as process:
        try:
            cli.wait_until(lambda: is_handling_a_crash(process))
            assert "write_through" not in backtrace(process.pid, "")
            assert re.search(r"write_through.*\n.*crash\.cc:3\b", backtrace(process.pid, url))
        finally:
            process.kill()
