"""A test environment: a venv on one sysroot, in which `probe.py` imports the wheel."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wheelyard.core import console, instruments, process
from wheelyard.core.errors import CheckError
from wheelyard.core.matrix import Build
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.python import requirements, venv

_PROBE = Path(__file__).with_name("probe.py")


class Task(msgspec.Struct, kw_only=True):
    """What `probe.py` does, in this order."""

    crowd_libraries: Sequence[str] = ()
    crowd_modules: Sequence[str] = ()
    modules: Sequence[str] = ()
    references: Sequence[str] = ()
    libraries: Sequence[str] = ()
    """As install paths."""
    extensions: Sequence[str] = ()
    """Those whose names it lists, if the imports have loaded them."""


class ProbeResult(msgspec.Struct):
    """What `probe.py` reports."""

    glibc: str
    libc_files: list[str]
    gpu: bool
    gil: bool
    failures: dict[str, str]
    unresolved: dict[str, str]
    unloaded: dict[str, str]
    compiled_modules: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Environment:
    """A Python on one sysroot, with a home and a working folder that start empty."""

    folder: Path
    build: Build
    tools: LockedTools
    sysroot: Path
    output: Path
    """Where an instrumented process leaves its findings or counters."""

    @property
    def work(self) -> Path:
        return self.folder / "work"

    @property
    def variables(self) -> dict[str, str]:
        output = (
            {instruments.OUTPUT: str(self.output)}
            if self.tools.components.config.instrument
            else {}
        )
        return venv.variables(self._python, self.folder / "home") | output

    @property
    def library_folders(self) -> list[Path]:
        """Where its Python finds the system's libraries."""
        return venv.library_folders(self.build, self.tools, self.sysroot)

    @property
    def _python(self) -> Path:
        return self.folder / "environment/bin/python"

    def install(self, pins: requirements.Pins, what: str) -> None:
        if not self.folder.exists():
            venv.create(self._python.parents[1], self.build, self.tools, self.sysroot)
            self.work.mkdir()
            (self.folder / "home").mkdir()
        requirements.install(self._python, pins, f"{what} cannot be installed")
        venv.precompile(self._python.parents[1], self.build, self.tools)

    def resolve_program(self, path: str) -> str:
        """Have the sysroot's loader bind a program's symbols. Return why it cannot, or ""."""
        program = self._python.parents[1] / path.replace("python*", f"python{self.build.python}")
        return venv.trace(program, self.build, self.tools, self.sysroot)

    def probe(self, task: Task, log: Path, step: console.Step) -> ProbeResult | int:
        """Run `probe.py`. If it crashes or exits early, return its exit status."""
        # A copy, because a script's folder is on the import path.
        probe = shutil.copy(_PROBE, self.folder / "home/_probe.py")
        task_file, report = self.folder / "task", self.folder / "report"
        task_file.write_bytes(msgspec.json.encode(task))
        report.unlink(missing_ok=True)
        command = [self._python, probe, task_file, report]
        status = process.run_logged(command, log, step.show, cwd=self.work, env=self.variables)
        if status != 0 or not report.exists():
            return status
        probed = msgspec.json.decode(report.read_bytes(), type=ProbeResult)
        root = self.sysroot.resolve()
        if [Path(path).is_relative_to(root) for path in probed.libc_files] != [True]:
            raise CheckError(
                f"the wheel test of {self.build} ran on glibc {probed.glibc} from "
                f"{probed.libc_files}",
                f"Remove {self.sysroot}, so that it is installed again.",
            )
        return probed


def describe_exit(status: int, build: Build, log: Path) -> str:
    ending = f"signal {-status}" if status < 0 else f"exit status {status}"
    return f"{ending} on the stock glibc for {build.platform}\n{process.tail(log)}"
