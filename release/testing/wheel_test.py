"""Installs a wheel away from its sources, and tests it on the oldest glibc that it promises."""

import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wheelyard.core import console, files, git, process
from wheelyard.core.config import KEY, Glibc
from wheelyard.core.errors import CheckError, ConfigError
from wheelyard.core.platforms import Build, platforms_named
from wheelyard.core.project import Distribution
from wheelyard.release.elf import symbols
from wheelyard.release.record import Check, Status, Wheel
from wheelyard.release.testing import junit, requirements, venv
from wheelyard.release.testing.environment import Environment, Facts, describe_exit
from wheelyard.release.testing.import_test import Importer
from wheelyard.release.testing.requirements import Pins
from wheelyard.release.wheel import unpack
from wheelyard.toolchains.store import Store

_REVISION = 5
"""Part of the key of each cached result. Raise it when a trial checks something else."""

_LOG, _CASES, _CHECKS = "try.log", "cases.xml", "checks.json"


@dataclass(frozen=True)
class _Plan:
    """What a trial installs, and where it runs."""

    own: str
    """The wheel, as a requirement."""
    of_wheel: Pins
    of_command: Pins
    hashes: Mapping[str, str]
    """For each requirement that is a wheel of this release."""
    sources: dict[str, Path]
    sysroot: Path


def source_files(distribution: Distribution) -> dict[str, Path]:
    """The files that the test command gets, by their paths in the project."""
    found = []
    for name in distribution.config.wheel_test.sources:
        source = distribution.project.root / name
        listed = (
            git.unignored_files(distribution.project.root, source) if source.is_dir() else [source]
        )
        if not listed or not all(path.is_file() for path in listed):
            problem = f"{source} is missing, ignored by git, or holds a broken link"
            raise ConfigError(f"{KEY}.try.sources", problem, "Correct or remove the entry.")
        found += listed
    return {path.relative_to(distribution.project.root).as_posix(): path for path in found}


@dataclass(frozen=True)
class Trial:
    """Tries one wheel on one build."""

    distribution: Distribution
    store: Store
    build: Build
    wheel: Wheel
    siblings: Sequence[Wheel]
    """The wheels of the release's other distributions that suit the build."""
    report: junit.Report

    @property
    def log(self) -> Path:
        return self._artifacts / _LOG

    @property
    def _artifacts(self) -> Path:
        return self.distribution.logs(self.build)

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
        platform, needed_glibc = self.build.platform, ""
        if platform != platform.prebuilt:
            with unpack.unpack(self.wheel.path) as unpacked:
                needed_glibc = symbols.glibc_for_sysroot(unpacked.binaries)
        stock = self.store.components.stock_sysroot(platform, needed_glibc)
        wheels = (self.wheel, *self.siblings)
        paths = [_installable(wheel, scratch) for wheel in wheels]
        own, *others = (f"{w.project} @ {p.as_uri()}" for w, p in zip(wheels, paths, strict=True))
        # A sibling that is not at hand must not be replaced by another version from the index.
        absent = sorted(self.distribution.siblings - {wheel.project for wheel in wheels})
        constraints = [*others, *(f"{name}=={self.wheel.version}" for name in absent)]
        try:
            of_wheel, of_command = requirements.for_trial(
                self.store,
                self.build,
                self.distribution.config.wheel_test,
                self.wheel.project,
                paths[0],
                constraints,
            )
        except CheckError as error:
            if needed := [name for name in absent if name in str(error)]:
                error.advice = f"No wheel of {needed[0]} for {self.build} is among these wheels."
            raise
        if stock.made_from:  # A prebuilt one was installed with the rest.
            self.store.install([stock])
        hashes = {wheel.project: wheel.record.sha256 for wheel in wheels}
        sources = source_files(self.distribution)
        return _Plan(own, of_wheel, of_command, hashes, sources, self.store.folder(stock))

    def _key(self, plan: _Plan) -> str:
        sources = plan.sources.items()
        return files.digest(
            _REVISION,
            self.wheel.path.name,
            self.distribution.config.wheel_test,
            self.distribution.config.cuda,
            {name: (files.sha256_of(path), path.stat().st_mode) for name, path in sources},
            [
                (str(pins.newer), plan.hashes.get(line.partition(" @ ")[0], line))
                for pins in (plan.of_wheel, plan.of_command)
                for line in pins.lines
            ],
            plan.sysroot.name,
            self.store.digest(*self.store.components.to_run(self.build)),
            Path("/dev/nvidiactl").exists(),
            venv.gpu_variables(),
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
            self._add_to_report("import", None)
        if self.distribution.config.wheel_test.command:
            self._add_to_report("command", self._artifacts / _CASES)
        return [msgspec.structs.replace(check, cached=True) for check in checks]

    def _run_in(self, scratch: Path, plan: _Plan, step: console.Step) -> list[Check]:
        def environment_with(pins: Pins) -> Environment:
            sysroot = pins.newer_sysroot(self.store, self.build) or plan.sysroot
            environment = Environment(scratch / sysroot.name, self.build, self.store, sysroot)
            environment.install(pins.lines, self.wheel.path.name)
            return environment

        with unpack.unpack(self.wheel.path) as unpacked:
            importer = Importer(
                self.distribution.config.wheel_test, self.build, unpacked, self.log, step
            )
            imported, facts = None, None
            if plan.of_wheel.newer:
                imported = importer.load_libraries(environment_with(Pins([plan.own])))
            elif self.distribution.config.glibc_of(self.build.platform) != Glibc():
                imported = importer.compare_symbols(plan.sysroot)
            if imported is None or imported.status != Status.FAILED:
                # The tests' packages come later, so that they cannot hide an undeclared dependency.
                environment = environment_with(plan.of_wheel)
                imported, facts = importer.import_modules(environment, imported)
        if imported.status != Status.NOT_RUN:
            self._add_to_report("import", None, imported.detail * (facts is None))
        commanded = Check("command", Status.NOT_RUN, f"{KEY}.try.command is not set")
        if facts is None:
            commanded = Check("command", Status.NOT_RUN, "the import failed")
        elif self.distribution.config.wheel_test.command:
            if plan.of_command != plan.of_wheel:
                environment = environment_with(plan.of_command)
            commanded = self._command(environment, plan, step)
        return [
            imported,
            commanded,
            *[_gpu_check(facts, commanded)] * bool(self.distribution.config.cuda),
        ]

    def _command(self, environment: Environment, plan: _Plan, step: console.Step) -> Check:
        for name, path in plan.sources.items():
            (environment.work / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, environment.work / name)
        command, cases = self.distribution.config.wheel_test.command, self._artifacts / _CASES
        env = environment.variables | {
            "PYTEST_ADDOPTS": shlex.quote(f"--junit-xml={cases}"),
            "XML_OUTPUT_FILE": str(cases),
        }
        try:
            status = process.run_logged(command, self.log, step.show, cwd=environment.work, env=env)
        except (FileNotFoundError, PermissionError) as error:
            advice = "List its package in try.requires, or its file in try.sources."
            problem = f'"{command[0]}" cannot be started ({error.strerror})'
            raise ConfigError(f"{KEY}.try.command", problem, advice) from error
        failure = describe_exit(status, self.build, self.log) if status != 0 else ""
        tally = self._add_to_report("command", cases, failure)
        step.outcome = str(tally)
        if "No module named" in failure:
            failure += f"\nList the packages that only the tests need in {KEY}.try.requires."
        if failure and not self.distribution.config.wheel_test.sources:
            failure += f"\nThe command sees no file of the project: {KEY}.try.sources is empty."
        if failure or tally.failed:
            why = failure or describe_exit(status, self.build, self.log)
            return Check("command", Status.FAILED, why)
        newer = plan.of_command.newer
        detail = f"{tally} on glibc {newer.glibc}, which a requirement needs" if newer else tally
        return Check(
            "command", Status.PASSED if tally.passed else Status.NOT_RUN, str(detail), tally.not_run
        )

    def _add_to_report(self, check: str, cases: Path | None, failure: str = "") -> junit.Tally:
        return self.report.add(f"{self.distribution.title(self.build)} {check}", cases, failure)


def _gpu_check(facts: Facts | None, commanded: Check) -> Check:
    if not (facts and facts.gpu):
        return Check("gpu", Status.NOT_RUN, "no GPU is usable here")
    if commanded.status != Status.PASSED:
        return Check("gpu", Status.NOT_RUN, "no command passed")
    return Check("gpu", Status.PASSED, "the command passed with a GPU")


def _installable(wheel: Wheel, scratch: Path) -> Path:
    """An installer refuses a tag that is newer than its glibc, whatever the wheel needs."""
    stem, _, tag = wheel.path.stem.rpartition("-")
    for platform in platforms_named(tag):
        if platform != platform.prebuilt:
            return shutil.copyfile(wheel.path, scratch / f"{stem}-{platform.prebuilt}.whl")
    return wheel.path
