"""The `import` check: an installed wheel's libraries load, and its modules import."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from wheelyard.core import console, nvidia
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import WheelTest
from wheelyard.core.matrix import Build
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import policies, symbols
from wheelyard.release.elf.reader import Binary
from wheelyard.release.testing import crowd, modules, references
from wheelyard.release.testing.environment import Environment, ProbeResult, Task, describe_exit
from wheelyard.release.wheel import install_paths
from wheelyard.release.wheel.unpack import Unpacked

_MODULES_NAMED, _FAILURES_SHOWN = 8, 20
_ADVICE_BY_ERROR = {
    "No module named": "Pack the module, an extension as NAME.so, or declare its package as a "
    "dependency.",
    "module export function": "Name the extension's file after its PyInit_ function.",
    "undefined symbol": "Add the library that defines the symbol to the target's deps, or a "
    "system library to its linkopts.",
    "floating-point mode": "Link without -Ofast and -ffast-math, or restore the mode. If a "
    "dependency does it, require a version that does not.",
}
_SKIP_MODULE = f"Only if users are not to import it, list it in {KEY}.try.skip-imports."
_SKIP_LIBRARY = f"If it is an optional plugin, list it in {KEY}.try.skip-libraries."
_LINK_STATICALLY = (
    "Give the library that defines it linkstatic = True, or hide the symbol, or rename it."
)
_ABSENT_LIBRARY = re.compile(r"([^\s:]+)(?:: cannot open shared object file| => not found)")
_OF_THE_HOST = re.compile(r"GLIBC_\S+ not found \(required by (?:/usr)?/lib\S*/([^/)]+)\)")


@dataclass(frozen=True)
class ImportTest:
    """The steps of the check, for one wheel on one build."""

    settings: WheelTest
    build: Build
    unpacked: Unpacked
    log: Path
    step: console.Step
    wheel: DistFile

    def compare_symbols(self, sysroot: Path) -> Check | None:
        lacking = symbols.missing_from_sysroot(self.unpacked.binaries, sysroot)
        if not lacking:
            return None
        failure = f"{'; '.join(lacking)}, which a stock glibc lacks. Users do not have your patches"
        self.log.write_text(failure + "\n", encoding="utf-8")
        return _failed(failure)

    def load_libraries(self, oldest: Environment) -> Check:
        """Load the wheel's libraries on its tag's glibc, when a dependency needs a newer one."""
        if failed := self.compare_symbols(oldest.sysroot):
            return failed
        probed = oldest.probe(Task(libraries=self._libraries), self.log, self.step)
        if isinstance(probed, int):
            return _failed(describe_exit(probed, self.build, self.log))
        # glibc has every symbol, so a library that fails to load needs one from a dependency.
        warnings = tuple(
            f"{self._binaries[path].name} was not loaded on glibc {probed.glibc}: {why}"
            for path, why in probed.unloaded.items()
        )
        loaded = f"{len(self._libraries) - len(warnings)} of its {len(self._libraries)} libraries"
        detail = f", which a dependency needs; {loaded} loaded on glibc {probed.glibc}"
        return Check("import", Status.PASSED, detail, warnings=warnings)

    def import_modules(
        self, environment: Environment, loaded: Check | None
    ) -> tuple[Check, ProbeResult | None]:
        """`loaded` is the result of `load_libraries`, if it ran. A failure has no ProbeResult."""
        settings, compiled = self.settings, modules.compiled(self.unpacked)
        listed = modules.importable(self.unpacked) if settings.imports is None else settings.imports
        names, unused = modules.without(listed, settings.skip_imports)
        warnings = [f'"{entry}" in {KEY}.try.skip-imports matches no module' for entry in unused]
        scripts = self._unskipped(references.of_scripts(self.unpacked) * (settings.imports is None))
        later = scripts + self._unskipped(references.of_functions(self.wheel.path, names))
        task = Task(modules=names, references=later, libraries=self._libraries, extensions=compiled)
        probed = environment.probe(task, self.log, self.step)
        if isinstance(probed, int):
            return _failed(describe_exit(probed, self.build, self.log)), None
        if failed := self._failure(environment, task, probed, scripts, warnings):
            return failed, None
        what = ", ".join(names) if len(names) <= _MODULES_NAMED else f"{len(names)} modules"
        detail = f"{what} on glibc {probed.glibc}" if names else "there is no module to import"
        if loaded:
            detail += loaded.detail
            warnings += loaded.warnings
        if self.build.is_free_threaded and probed.gil:
            detail += ", but an extension turned the GIL on"
            console.warn(f"{self.build} imports {detail}")
        if probed.failures:
            detail = f"{min(probed.failures)} needs a system library that the test cannot supply"
        status = Status.PASSED if names and not probed.failures else Status.NOT_RUN
        return Check("import", status, detail, warnings=tuple(warnings)), probed

    def _failure(
        self,
        environment: Environment,
        task: Task,
        probed: ProbeResult,
        scripts: Sequence[str],
        warnings: list[str],
    ) -> Check | None:
        """The first kind of failure. Lesser findings are added to `warnings`."""
        where = f"on glibc {probed.glibc}"
        if failures := {k: why for k, why in probed.failures.items() if not self._of_system(why)}:
            problem = f"{len(failures)} of {len(task.modules)} modules cannot be imported {where}"
            return _list(problem, failures, _SKIP_MODULE)
        unresolved = {} if probed.failures else probed.unresolved
        if failures := {name: why for name, why in unresolved.items() if name in scripts}:
            return _list("a script cannot find its function", failures, _SKIP_MODULE)
        warnings += (
            f"a function imports {name.replace(':', '.')}, which fails: {why}"
            for name, why in list(unresolved.items())[:_FAILURES_SHOWN]
        )
        if failures := self._unloaded(environment, probed, warnings):
            return _list(f"these binaries cannot be loaded {where}", failures, _SKIP_LIBRARY)
        linked = [one for one in self.unpacked.binaries if one.is_linked and one.arch]
        taken = list(crowd.collisions(linked, environment.library_folders))[:_FAILURES_SHOWN]
        if taken and self.wheel.record.is_built_by_us:  # Another tool's has not been repaired.
            return _failed("\n".join([*taken, _LINK_STATICALLY]))
        warnings += taken
        extensions = [one for one in task.modules if one in probed.compiled_modules]
        return self._in_a_crowd(environment, extensions)

    def _unskipped(self, names: Sequence[str]) -> list[str]:
        skipped = self.settings.skip_imports
        return [one for one in names if modules.without([one.replace(":", ".")], skipped)[0]]

    def _of_system(self, why: str) -> str | None:
        """The library that an error is about, if manylinux promises it and no sysroot has it.

        This machine's libX11, for example, needs this machine's glibc.
        """
        tag = policies.ManylinuxTag(Version(self.build.platform.glibc), self.build.platform.arch)
        found = _ABSENT_LIBRARY.search(why) or _OF_THE_HOST.search(why)
        return found[1] if found and (found.re is _OF_THE_HOST or tag.provides(found[1])) else None

    @cached_property
    def _binaries(self) -> dict[str, Binary]:
        """By install path."""
        settings, arch = self.settings, self.build.platform.arch
        return {
            install_paths.path_of(one.name): one
            for one in modules.loaded_alone(self.unpacked, arch, settings.skip_imports)
            if not policies.names_any(settings.skip_libraries, one.name)
        }

    @property
    def _libraries(self) -> list[str]:
        return [path for path, binary in self._binaries.items() if not binary.is_program]

    def _unloaded(
        self, environment: Environment, probed: ProbeResult, warnings: list[str]
    ) -> dict[str, str]:
        """Why each binary fails. One that needs what only a user's machine has gets a warning."""
        programs = (path for path, binary in self._binaries.items() if binary.is_program)
        reasons = probed.unloaded | {path: environment.resolve_program(path) for path in programs}
        elsewhere, failures = (*self.wheel.record.external_libraries, *policies.NVIDIA_DRIVER), {}
        for path, why in reasons.items():
            name, found = self._binaries[path].name, _ABSENT_LIBRARY.search(why)
            absent = found[1] if found else ""
            # The audit has found NVIDIA's packages among the extras.
            is_elsewhere = policies.matches(absent, elsewhere) or nvidia.package_of(absent)
            if library := self._of_system(why) or (is_elsewhere and absent):
                warnings.append(f"{name} was not loaded, as the test has no {library}")
            elif why:
                failures[name] = why
        return failures

    def _in_a_crowd(self, environment: Environment, extensions: Sequence[str]) -> Check | None:
        if not extensions:
            return None
        # In reverse, so that none relies on what an earlier one has loaded.
        task = Task(
            crowd_libraries=crowd.GLOBAL_LIBRARIES,
            crowd_modules=crowd.MODULES,
            modules=extensions[::-1],
        )
        probed = environment.probe(task, self.log, self.step)
        problem = "the import fails in a process that has loaded other libraries first"
        if isinstance(probed, int):
            return _failed(f"{problem}: {describe_exit(probed, self.build, self.log)}")
        return _list(problem, probed.failures, _SKIP_MODULE) if probed.failures else None


def _failed(detail: str) -> Check:
    return Check("import", Status.FAILED, detail)


def _list(problem: str, failures: Mapping[str, str], exemption: str) -> Check:
    lines = [f"{name}: {why}" for name, why in failures.items()]
    advice = (text for sign, text in _ADVICE_BY_ERROR.items() if any(sign in one for one in lines))
    return _failed("\n".join([problem, *lines[:_FAILURES_SHOWN], *advice, exemption]))
