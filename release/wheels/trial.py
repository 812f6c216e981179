"""Installs a wheel away from its sources, and tests it on the oldest glibc that it promises."""

import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from wheelyard.core import console, files, git, process
from wheelyard.core.config import KEY
from wheelyard.core.errors import CheckError, ConfigError
from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.release.wheels import binaries, junit, runtime
from wheelyard.toolchains import pypi
from wheelyard.toolchains.store import Store

_REVISION = 2
"""Part of the key of each cached result. Raise it when a trial checks something else."""

_PROBE = Path(__file__).with_name("probe.py")
_LOG, _CASES, _CHECKS = "try.log", "cases.xml", "checks.json"


class _Facts(msgspec.Struct):
    """What the probe saw."""

    glibc: str
    libc_files: list[str]
    gpu: bool


class _Dependencies(msgspec.Struct):
    """The exact requirements that an installer on the target would choose today."""

    of_wheel: list[str]
    of_command: list[str]


def source_files(project: Project) -> dict[str, Path]:
    """The files that the test command gets, by their paths in the project."""
    found = []
    for name in project.config.trial.sources:
        source = project.root / name
        listed = git.unignored_files(project.root, source) if source.is_dir() else [source]
        if not listed or not all(path.is_file() for path in listed):
            problem = f"{source} is missing, ignored by git, or holds a broken link"
            raise ConfigError(f"{KEY}.try.sources", problem, "Correct or remove the entry.")
        found += listed
    return {path.relative_to(project.root).as_posix(): path for path in found}


def modules_in(unpacked: binaries.Unpacked) -> list[str]:
    """The top-level packages and modules, then every extension."""
    extensions = [binary.name for binary in unpacked.binaries if binary.is_extension]
    paths = [PurePosixPath(name) for name in extensions if name.endswith(".so")]
    dotted = [(*path.parent.parts, path.name.partition(".")[0]) for path in paths]
    sources = [
        name.removesuffix(".py").split("/") for name in unpacked.names if name.endswith(".py")
    ]
    names = sorted({(parts[0],) for parts in [*sources, *dotted]}) + sorted(dotted)
    importable = (parts for parts in names if all(part.isidentifier() for part in parts))
    return list(dict.fromkeys(".".join(parts) for parts in importable))


@dataclass(frozen=True)
class Trial:
    """Tries one wheel."""

    project: Project
    store: Store
    build: Build
    wheel: Wheel
    report: junit.Report

    @property
    def log(self) -> Path:
        return self._artifacts / _LOG

    @property
    def _artifacts(self) -> Path:
        return self.project.artifacts / str(self.build)

    def run(self, step: console.Step, *, reuse: bool) -> list[Check]:
        self._artifacts.mkdir(parents=True, exist_ok=True)
        for name in (_LOG, _CASES):
            (self._artifacts / name).unlink(missing_ok=True)
        dependencies, sources = self._dependencies(), source_files(self.project)
        cached = files.cache_folder() / "trials" / self._key(dependencies, sources)
        if reuse and cached.is_dir():
            step.outcome = "cached"
            return self._reuse(cached)
        with tempfile.TemporaryDirectory(prefix="wheelyard-try-") as scratch:
            checks = self._run_in(Path(scratch).resolve(), dependencies, sources, step)
        if any(check.status == Status.FAILED for check in checks):
            shutil.rmtree(cached, ignore_errors=True)  # An earlier pass proves nothing now.
        else:
            files.make_once(cached, lambda folder: self._keep(checks, folder))
        return checks

    def _dependencies(self) -> _Dependencies:
        more = self.project.config.trial.extras, self.project.config.trial.requires
        own = self._resolve((), ())
        return _Dependencies(own, self._resolve(*more) if any(more) else own)

    def _resolve(self, extras: Sequence[str], requires: Sequence[str]) -> list[str]:
        platform = self.build.platform
        own = f"{self.wheel.project}[{','.join(extras)}] @ {self.wheel.path.as_uri()}"
        arguments = [
            "compile",
            f"--python={sys.executable}",
            f"--python-version={self.build.python}",
            f"--python-platform={platform.arch}-manylinux_{platform.glibc.replace('.', '_')}",
            f"--no-emit-package={self.wheel.project}",
            "--no-header",
            "--no-annotate",
        ]
        failure = f"the dependencies of {self.wheel.path.name} have no wheels for {self.build}"
        return pypi.uv_pip(arguments, [own, *requires], CheckError, failure).splitlines()

    def _key(self, dependencies: _Dependencies, sources: dict[str, Path]) -> str:
        return files.digest(
            _REVISION,
            self.wheel.path.name,
            self.wheel.record.sha256,
            self.project.config.trial,
            self.project.config.cuda,
            {name: (files.sha256_of(path), path.stat().st_mode) for name, path in sources.items()},
            dependencies,
            self.store.digest(*self.store.components.to_run(self.build)),
            Path("/dev/nvidiactl").exists(),
            runtime.gpu_variables(),
        )

    def _keep(self, checks: list[Check], folder: Path) -> None:
        (folder / _CHECKS).write_bytes(msgspec.json.encode(checks))
        for name in (_LOG, _CASES):
            if (self._artifacts / name).exists():
                shutil.copy(self._artifacts / name, folder)

    def _reuse(self, cached: Path) -> list[Check]:
        for name in (_LOG, _CASES):
            if (cached / name).exists():
                shutil.copy(cached / name, self._artifacts)
        checks = msgspec.json.decode((cached / _CHECKS).read_bytes(), type=list[Check])
        if checks[0].status == Status.PASSED:
            self.report.add(f"{self.build} import", None)
        if self.project.config.trial.command:
            self.report.add(f"{self.build} command", self._artifacts / _CASES)
        return [msgspec.structs.replace(check, cached=True) for check in checks]

    def _run_in(
        self,
        scratch: Path,
        dependencies: _Dependencies,
        sources: dict[str, Path],
        step: console.Step,
    ) -> list[Check]:
        python = runtime.create(scratch / "environment", self.build, self.store)
        # The tests' own packages come later, so that they cannot hide an undeclared dependency.
        own = f"{self.wheel.project} @ {self.wheel.path.as_uri()}"
        self._install(python, [own, *dependencies.of_wheel])
        work, home = scratch / "work", scratch / "home"
        work.mkdir()
        home.mkdir()
        env = runtime.variables(python, home)
        imported, facts = self._import(python, work, env, step)
        commanded = Check("command", Status.NOT_RUN, f"{KEY}.try.command is not set")
        if facts is None:
            commanded = Check("command", Status.NOT_RUN, "the import failed")
        elif self.project.config.trial.command:
            if dependencies.of_command != dependencies.of_wheel:
                self._install(python, dependencies.of_command)
            for name, path in sources.items():
                (work / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, work / name)
            commanded = self._command(work, env, step)
        checks = [imported, commanded]
        if self.project.config.cuda:
            if facts and facts.gpu and commanded.status == Status.PASSED:
                checks.append(Check("gpu", Status.PASSED, "the command passed with a GPU"))
            else:
                why = "no command passed" if facts and facts.gpu else "no GPU is usable here"
                checks.append(Check("gpu", Status.NOT_RUN, why))
        return checks

    def _install(self, python: Path, requirements: list[str]) -> None:
        arguments = ["install", f"--python={python}", "--no-deps", "--link-mode=copy", "-r"]
        failure = f"{self.wheel.path.name} cannot be installed"
        pypi.uv_pip(arguments, requirements, CheckError, failure)
        runtime.precompile(python.parents[1], self.build, self.store)

    def _import(
        self, python: Path, work: Path, env: dict[str, str], step: console.Step
    ) -> tuple[Check, _Facts | None]:
        modules: Sequence[str] | None = self.project.config.trial.imports
        if modules is None:
            with binaries.unpack(self.wheel.path) as unpacked:
                modules = modules_in(unpacked)
        # A copy, because a script's folder is on the import path.
        probe, facts_file = (
            shutil.copy(_PROBE, work.parent / "home/_probe.py"),
            work.parent / "facts",
        )
        command = [python, probe, facts_file, *modules]
        status = process.run_logged(command, self.log, step.show, cwd=work, env=env)
        if status != 0 or not facts_file.exists():
            failure = self._describe_failure(status)
            self.report.add(f"{self.build} import", None, failure)
            return Check("import", Status.FAILED, failure), None
        facts = msgspec.json.decode(facts_file.read_bytes(), type=_Facts)
        sysroot = self.store.folder(self.store.components.sysroot(self.build.platform))
        from_sysroot = [Path(path).is_relative_to(sysroot.resolve()) for path in facts.libc_files]
        if facts.glibc != self.build.platform.glibc or from_sysroot != [True]:
            raise CheckError(
                f"the trial of {self.build} ran on glibc {facts.glibc} from {facts.libc_files}",
                f"Remove {sysroot}, so that it is installed again.",
            )
        if not modules:
            return Check("import", Status.NOT_RUN, "there is no module to import"), facts
        self.report.add(f"{self.build} import", None)
        return Check("import", Status.PASSED, f"{', '.join(modules)} on glibc {facts.glibc}"), facts

    def _command(self, work: Path, env: dict[str, str], step: console.Step) -> Check:
        command, cases = self.project.config.trial.command, self._artifacts / _CASES
        asks_for_junit = {
            "PYTEST_ADDOPTS": shlex.quote(f"--junit-xml={cases}"),
            "XML_OUTPUT_FILE": str(cases),
        }
        try:
            status = process.run_logged(
                command, self.log, step.show, cwd=work, env=env | asks_for_junit
            )
        except (FileNotFoundError, PermissionError) as error:
            advice = "List its package in try.requires, or its file in try.sources."
            problem = f'"{command[0]}" cannot be started ({error.strerror})'
            raise ConfigError(f"{KEY}.try.command", problem, advice) from error
        failure = self._describe_failure(status) if status != 0 else ""
        tally = self.report.add(f"{self.build} command", cases, failure)
        step.outcome = str(tally)
        if failure and not self.project.config.trial.sources:
            failure += f"\nThe command sees no file of the project: {KEY}.try.sources is empty."
        if failure or tally.failed:
            return Check("command", Status.FAILED, failure or self._describe_failure(status))
        ran = Status.PASSED if tally.passed else Status.NOT_RUN
        return Check("command", ran, str(tally), tally.not_run)

    def _describe_failure(self, status: int) -> str:
        ending = f"signal {-status}" if status < 0 else f"exit status {status}"
        return f"{ending} on glibc {self.build.platform.glibc}\n{process.tail(self.log)}"
