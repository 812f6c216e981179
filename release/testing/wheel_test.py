"""Test one wheel on one build: install it on its tag's glibc, import it, run `try.command`."""

import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelyard.bazel.inputs import Inputs
from wheelyard.core import console, files, git, process, secrets
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import Glibc, WheelTest
from wheelyard.core.errors import CheckError, ConfigError
from wheelyard.core.matrix import Build
from wheelyard.core.platforms import platforms_named
from wheelyard.core.project import Distribution
from wheelyard.release.dist.files import DistFile, wheel_metadata
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import symbols
from wheelyard.release.testing import cuda_sanitizer, findings, junit
from wheelyard.release.testing.environment import Environment, ProbeResult, describe_exit
from wheelyard.release.testing.import_test import ImportTest
from wheelyard.release.wheel import unpack
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.python import requirements, venv
from wheelyard.toolchains.python.requirements import Pins

_REVISION = 8
"""Part of the key of each cached result. Raise it when the wheel test checks something else."""

LOG, CASES, _RESULT = "try.log", "cases.xml", "result.json"
OUTPUT = "instrumented"
"""The folder of findings and counters, among a build's logs."""


class WheelTestResult(msgspec.Struct, frozen=True):
    """The checks, and the public names of each compiled module that was imported."""

    checks: list[Check]
    compiled_modules: dict[str, tuple[str, ...]]
    packages: tuple[str, ...] = ()
    """The other packages that were installed, as pinned requirements."""


@dataclass(frozen=True)
class _Inputs:
    """What a wheel test installs, and the sysroot that it runs on."""

    own: str
    """The wheel, as a requirement."""
    wheel_pins: Pins
    command_pins: Pins
    hashes: Mapping[str, str]
    """The sha256 of each requirement that is one of this release's wheels."""
    sources: dict[str, Path]
    sysroot: Path

    @property
    def packages(self) -> tuple[str, ...]:
        lines = {*self.wheel_pins.lines, *self.command_pins.lines}
        others = (line for line in lines if line.partition(" @ ")[0] not in self.hashes)
        return tuple(sorted(map(secrets.redact, others)))

    @property
    def can_be_cached(self) -> bool:
        return {*self.wheel_pins.replaceable, *self.command_pins.replaceable} <= self.hashes.keys()


def source_files(distribution: Distribution) -> dict[str, Path]:
    """The files that the test command gets, by their paths in the project."""
    found, root = [], distribution.project.root
    for name in distribution.config.wheel_test.sources:
        source = root / name
        listed = git.unignored_files(root, source) if source.is_dir() else [source]
        if not listed or not all(path.is_file() for path in listed):
            problem = f"{source} is missing, ignored by git, or holds a broken link"
            raise ConfigError(f"{KEY}.try.sources", problem, "Correct or remove the entry.")
        found += listed
    return {path.relative_to(root).as_posix(): path for path in found}


def inputs_of(distribution: Distribution) -> Inputs:
    return Inputs(set(source_files(distribution).values()), are_of_tests=True)


@dataclass(frozen=True)
class TestOnBuild:
    """Gives the checks `import`, `command` and `gpu`. Only a pass is cached."""

    distribution: Distribution
    tools: LockedTools
    build: Build
    wheel: DistFile
    siblings: Sequence[DistFile]
    """The wheels of the release's other distributions that suit the build."""
    report: junit.Report
    versions: str = ""
    """Of its dependencies: "lowest", "newest", or by default those that it was built against."""
    sanitizes_cuda: bool = False

    @property
    def _log(self) -> Path:
        return self._artifacts / LOG

    @property
    def _settings(self) -> WheelTest:
        return self.distribution.config.wheel_test

    @property
    def _artifacts(self) -> Path:
        return self.distribution.logs(self.build)

    @property
    def _output(self) -> Path:
        return self._artifacts / OUTPUT

    def run(self, step: console.Step, *, reuse: bool) -> WheelTestResult:
        self._artifacts.mkdir(parents=True, exist_ok=True)
        for name in (LOG, CASES):
            (self._artifacts / name).unlink(missing_ok=True)
        if self.distribution.config.instrument:
            shutil.rmtree(self._output, ignore_errors=True)
            self._output.mkdir()
        with tempfile.TemporaryDirectory(prefix="wheelyard-test-") as name:
            scratch = Path(name).resolve()
            inputs = self._resolve(scratch)
            if self.distribution.config.instrument or self.sanitizes_cuda:
                return self._with_finding(self._run_in(scratch, inputs, step))
            cached = files.cache_folder() / "wheel-tests" / self._key(inputs)
            if reuse and inputs.can_be_cached and cached.is_dir():
                step.outcome = "cached"
                return msgspec.structs.replace(
                    self._load_from_cache(cached), packages=inputs.packages
                )
            result = self._run_in(scratch, inputs, step)
            # `rmtree` would take the GIL from the main thread for each installed file.
            process.run(["rm", "-rf", "--", *scratch.iterdir()])
        if any(check.status == Status.FAILED for check in result.checks):
            shutil.rmtree(cached, ignore_errors=True)  # An earlier pass must not hide this.
        elif inputs.can_be_cached:
            files.make_once(cached, lambda folder: self._save_to_cache(result, folder))
        return result

    def _with_finding(self, result: WheelTestResult) -> WheelTestResult:
        """It replaces the failures that it caused, and counts even if every test passed."""
        if not (finding := findings.first_in_folder(self._output)):
            return result
        self._add_to_report("sanitizer", None, finding)
        failed = Check("sanitizer", Status.FAILED, f"\n{finding}\nIts report is in {self._output}")
        others = (
            Check(one.name, Status.NOT_RUN, "a finding ended it")
            if one.status == Status.FAILED
            else one
            for one in result.checks
        )
        return msgspec.structs.replace(result, checks=[*others, failed])

    def _resolve(self, scratch: Path) -> _Inputs:
        platform, needed_glibc = self.build.platform, ""
        if platform != platform.prebuilt:
            with unpack.unpack(self.wheel.path) as unpacked:
                needed_glibc = symbols.glibc_for_sysroot(unpacked.binaries)
        stock = self.tools.components.stock_sysroot(platform, needed_glibc)
        wheels = (self.wheel, *self.siblings)
        paths = [_installable(wheel, scratch) for wheel in wheels]
        own, *others = (f"{w.project} @ {p.as_uri()}" for w, p in zip(wheels, paths, strict=True))
        # A missing sibling must not be replaced by another version from the index.
        absent = sorted(self.distribution.siblings - {wheel.project for wheel in wheels})
        constraints = [*others, *(f"{name}=={self.wheel.version}" for name in absent)]
        constraints += self._chosen_versions()
        try:
            wheel_pins, command_pins = requirements.resolve_for_wheel_test(
                self.tools, self.build, self._settings, self.wheel.project, paths[0], constraints
            )
        except CheckError as error:
            if needed := [name for name in absent if name in str(error).partition("\n")[2]]:
                error.advice = f"No wheel of {needed[0]} for {self.build} is among these wheels."
            raise
        if stock.made_from:  # A prebuilt one was installed with the rest.
            self.tools.install([stock])
        hashes = {wheel.project: wheel.record.sha256 for wheel in wheels}
        sources = source_files(self.distribution)
        return _Inputs(own, wheel_pins, command_pins, hashes, sources, self.tools.folder(stock))

    def _chosen_versions(self) -> Sequence[str]:
        record = self.wheel.record
        if self.versions == "lowest":
            stated = parse_email(wheel_metadata(self.wheel.path))[0].get("requires_dist", [])
            own = self.distribution.siblings
            others = [one for one in stated if canonicalize_name(Requirement(one).name) not in own]
            return requirements.lowest(self.tools, self.build, others)
        # A later Python, for an abi3 wheel, may have no wheel of that version.
        is_built_here = record.build in (None, str(self.build))
        return record.built_against if is_built_here and not self.versions else ()

    def _key(self, inputs: _Inputs) -> str:
        sources = inputs.sources.items()
        return files.digest(
            _REVISION,
            self.wheel.path.name,
            self._settings,
            self.distribution.config.cuda,
            self.distribution.config.cpu,
            self.wheel.record.external_libraries,
            self.wheel.record.is_built_by_us,
            {name: (files.sha256_of(path), path.stat().st_mode) for name, path in sources},
            [
                (str(pins.newer), inputs.hashes.get(line.partition(" @ ")[0], line))
                for pins in (inputs.wheel_pins, inputs.command_pins)
                for line in pins.lines
            ],
            inputs.sysroot.name,
            self.tools.digest(*self.tools.components.to_run(self.build)),
            Path("/dev/nvidiactl").exists(),
            venv.gpu_variables(),
        )

    def _save_to_cache(self, result: WheelTestResult, folder: Path) -> None:
        (folder / _RESULT).write_bytes(msgspec.json.encode(result))
        for name in (LOG, CASES):
            if (self._artifacts / name).exists():
                shutil.copy(self._artifacts / name, folder)

    def _load_from_cache(self, cached: Path) -> WheelTestResult:
        for name in (LOG, CASES):
            if (cached / name).exists():
                shutil.copy(cached / name, self._artifacts)
        result = msgspec.json.decode((cached / _RESULT).read_bytes(), type=WheelTestResult)
        if result.checks[0].status == Status.PASSED:
            self._add_to_report("import", None)
        if self._settings.command:
            self._add_to_report("command", self._artifacts / CASES)
        checks = [msgspec.structs.replace(check, cached=True) for check in result.checks]
        return WheelTestResult(checks, result.compiled_modules)

    def _run_in(self, scratch: Path, inputs: _Inputs, step: console.Step) -> WheelTestResult:
        def environment_with(pins: Pins) -> Environment:
            sysroot = pins.newer_sysroot(self.tools, self.build) or inputs.sysroot
            environment = Environment(
                scratch / sysroot.name, self.build, self.tools, sysroot, self._output
            )
            environment.install(pins, self.wheel.path.name)
            return environment

        with unpack.unpack(self.wheel.path) as unpacked:
            import_test = ImportTest(
                self._settings, self.build, unpacked, self._log, step, self.wheel
            )
            imported, probed = None, None
            if inputs.wheel_pins.newer:
                imported = import_test.load_libraries(environment_with(Pins([inputs.own])))
            elif self.distribution.config.glibc_of(self.build.platform) != Glibc():
                imported = import_test.compare_symbols(inputs.sysroot)
            if imported is None or imported.status != Status.FAILED:
                # The tests' packages come later, so that they cannot hide an undeclared dependency.
                environment = environment_with(inputs.wheel_pins)
                imported, probed = import_test.import_modules(environment, imported)
        if imported.status != Status.NOT_RUN:
            self._add_to_report("import", None, "" if probed else imported.detail)
        command = Check("command", Status.NOT_RUN, f"{KEY}.try.command is not set")
        if probed is None:
            command = Check("command", Status.NOT_RUN, "the import failed")
        elif self._settings.command:
            if inputs.command_pins != inputs.wheel_pins:
                environment = environment_with(inputs.command_pins)
            command = self._run_command(environment, inputs, step)
        checks = [imported, command]
        if self.distribution.config.cuda:
            checks.append(_gpu_check(probed, command))
        if self.sanitizes_cuda:
            is_ready = checks[-1].name == "gpu" and checks[-1].status == Status.PASSED
            reason = checks[-1].detail if self.distribution.config.cuda else "the wheel has no CUDA"
            checks.append(
                cuda_sanitizer.check(environment, self._artifacts, step)
                if is_ready
                else Check(cuda_sanitizer.NAME, Status.NOT_RUN, reason)
            )
        return WheelTestResult(checks, probed.compiled_modules if probed else {}, inputs.packages)

    def _run_command(self, environment: Environment, inputs: _Inputs, step: console.Step) -> Check:
        for name, path in inputs.sources.items():
            (environment.work / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, environment.work / name)
        command, cases = self._settings.command, self._artifacts / CASES
        env = environment.variables | {
            "PYTEST_ADDOPTS": shlex.quote(f"--junit-xml={cases}"),
            "XML_OUTPUT_FILE": str(cases),
        }
        try:
            status = process.run_logged(
                command, self._log, step.show, cwd=environment.work, env=env
            )
        except (FileNotFoundError, PermissionError) as error:
            advice = "List its package in try.requires, or its file in try.sources."
            problem = f'"{command[0]}" cannot be started ({error.strerror})'
            raise ConfigError(f"{KEY}.try.command", problem, advice) from error
        failure = describe_exit(status, self.build, self._log) if status != 0 else ""
        tally = self._add_to_report("command", cases, failure)
        step.outcome = str(tally)
        if "No module named" in failure:
            failure += f"\nList the packages that only the tests need in {KEY}.try.requires."
        if failure and not self._settings.sources:
            failure += f"\nThe command sees no file of the project: {KEY}.try.sources is empty."
        if failure or tally.failed:
            why = failure or describe_exit(status, self.build, self._log)
            return Check("command", Status.FAILED, why)
        newer = inputs.command_pins.newer
        detail = f"{tally} on glibc {newer.glibc}, which a requirement needs" if newer else tally
        return Check(
            "command", Status.PASSED if tally.passed else Status.NOT_RUN, str(detail), tally.not_run
        )

    def _add_to_report(self, check: str, cases: Path | None, failure: str = "") -> junit.Tally:
        words = filter(None, (self.distribution.title(self.build), self.versions, check))
        return self.report.add(" ".join(words), cases, failure)


def _gpu_check(probed: ProbeResult | None, command: Check) -> Check:
    if not (probed and probed.gpu):
        return Check("gpu", Status.NOT_RUN, "no GPU is usable here")
    if command.status != Status.PASSED:
        return Check("gpu", Status.NOT_RUN, "no command passed")
    return Check("gpu", Status.PASSED, "the command passed with a GPU")


def _installable(wheel: DistFile, scratch: Path) -> Path:
    """Retag a copy for the prebuilt glibc, since an installer refuses a newer tag than its own."""
    for tag in wheel.tags:
        for platform in platforms_named(tag.platform):
            if platform != platform.prebuilt:
                name = wheel.path.name.replace(tag.platform, str(platform.prebuilt))
                return shutil.copyfile(wheel.path, scratch / name)
    return wheel.path
