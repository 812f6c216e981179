"""Installs a wheel away from its sources, and tests it on the oldest glibc that it promises."""

import shlex
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec
from packaging.version import Version

from wheelyard.core import console, files, git, process
from wheelyard.core.config import KEY, Glibc
from wheelyard.core.errors import CheckError, ConfigError
from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.release.wheels import binaries, junit, requirements, runtime, symbols
from wheelyard.toolchains.store import Store

_REVISION = 3
"""Part of the key of each cached result. Raise it when a trial checks something else."""

_PROBE = Path(__file__).with_name("probe.py")
_LOG, _CASES, _CHECKS = "try.log", "cases.xml", "checks.json"


class _Facts(msgspec.Struct):
    """What the probe saw."""

    glibc: str
    libc_files: list[str]
    gpu: bool
    gil: bool


@dataclass(frozen=True)
class _Plan:
    """What a trial installs, and where it runs."""

    wheel: Path
    dependencies: requirements.Dependencies
    sources: dict[str, Path]
    sysroot: Path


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
        with tempfile.TemporaryDirectory(prefix="wheelyard-try-") as name:
            scratch = Path(name).resolve()
            plan = self._plan(scratch)
            cached = files.cache_folder() / "trials" / self._key(plan)
            if reuse and cached.is_dir():
                step.outcome = "cached"
                return self._reuse(cached)
            checks = self._run_in(scratch, plan, step)
        if any(check.status == Status.FAILED for check in checks):
            shutil.rmtree(cached, ignore_errors=True)  # An earlier pass proves nothing now.
        else:
            files.make_once(cached, lambda folder: self._keep(checks, folder))
        return checks

    def _plan(self, scratch: Path) -> _Plan:
        platform, wheel, needed_glibc = self.build.platform, self.wheel.path, ""
        if platform != platform.prebuilt:
            needed_glibc = symbols.newest_glibc(self._glibc_needs())
            # An installer refuses a tag that is newer than its glibc, whatever the wheel needs.
            name = f"{wheel.name.rpartition('-')[0]}-{platform.prebuilt}.whl"
            wheel = shutil.copyfile(wheel, scratch / name)
        stock = self.store.components.stock_sysroot(platform, needed_glibc)
        dependencies = requirements.resolve(self.project, self.store, self.build, wheel)
        if stock.made_from:  # A prebuilt one was installed with the rest.
            self.store.install([stock])
        return _Plan(wheel, dependencies, source_files(self.project), self.store.folder(stock))

    def _glibc_needs(self) -> symbols.Needs:
        with binaries.unpack(self.wheel.path) as unpacked:
            return symbols.needs_of(unpacked.binaries)

    def _key(self, plan: _Plan) -> str:
        sources = plan.sources.items()
        return files.digest(
            _REVISION,
            self.wheel.path.name,
            self.wheel.record.sha256,
            self.project.config.trial,
            self.project.config.cuda,
            {name: (files.sha256_of(path), path.stat().st_mode) for name, path in sources},
            plan.dependencies,
            plan.sysroot.name,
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

    def _run_in(self, scratch: Path, plan: _Plan, step: console.Step) -> list[Check]:
        dependencies = plan.dependencies
        python = runtime.create(scratch / "environment", self.build, self.store, plan.sysroot)
        # The tests' own packages come later, so that they cannot hide an undeclared dependency.
        own = f"{self.wheel.project} @ {plan.wheel.as_uri()}"
        self._install(python, [own, *dependencies.of_wheel])
        work, home = scratch / "work", scratch / "home"
        work.mkdir()
        home.mkdir()
        env = runtime.variables(python, home)
        imported, facts = self._import(python, plan.sysroot, work, env, step)
        commanded = Check("command", Status.NOT_RUN, f"{KEY}.try.command is not set")
        if facts is None:
            commanded = Check("command", Status.NOT_RUN, "the import failed")
        elif self.project.config.trial.command:
            if dependencies.of_command != dependencies.of_wheel:
                self._install(python, dependencies.of_command)
            for name, path in plan.sources.items():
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

    def _install(self, python: Path, pins: list[str]) -> None:
        requirements.install(python, pins, f"{self.wheel.path.name} cannot be installed")
        runtime.precompile(python.parents[1], self.build, self.store)

    def _import(
        self, python: Path, sysroot: Path, work: Path, env: dict[str, str], step: console.Step
    ) -> tuple[Check, _Facts | None]:
        is_patched = self.project.config.glibc_of(self.build.platform) != Glibc()
        if is_patched and (lacking := symbols.lacking(self._glibc_needs(), sysroot)):
            failure = f"{'; '.join(lacking)}, which a stock glibc lacks. Users have no patches"
            self.log.write_text(failure + "\n", encoding="utf-8")
            self.report.add(f"{self.build} import", None, failure)
            return Check("import", Status.FAILED, failure), None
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
        from_sysroot = [Path(path).is_relative_to(sysroot.resolve()) for path in facts.libc_files]
        if Version(facts.glibc) > Version(self.build.platform.glibc) or from_sysroot != [True]:
            raise CheckError(
                f"the trial of {self.build} ran on glibc {facts.glibc} from {facts.libc_files}",
                f"Remove {sysroot}, so that it is installed again.",
            )
        if not modules:
            return Check("import", Status.NOT_RUN, "there is no module to import"), facts
        self.report.add(f"{self.build} import", None)
        detail = f"{', '.join(modules)} on glibc {facts.glibc}"
        if self.build.is_free_threaded and facts.gil:
            detail += ", but an extension turned the GIL on"
            console.say(f"warning: {self.build} imports {detail}")
        return Check("import", Status.PASSED, detail), facts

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
        return f"{ending} on the stock glibc for {self.build.platform}\n{process.tail(self.log)}"
