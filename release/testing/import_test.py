"""The `import` check: an installed wheel's libraries load, and its modules import."""

from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import console
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import WheelTest
from wheelyard.core.matrix import Build
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf import symbols
from wheelyard.release.testing import modules
from wheelyard.release.testing.environment import Environment, ProbeResult, describe_exit
from wheelyard.release.wheel.unpack import Unpacked

_MODULES_NAMED, _FAILURES_SHOWN = 8, 20
_ADVICE_BY_ERROR = {
    "No module named": "Pack the module, an extension as NAME.so, or declare its package as a "
    "dependency.",
    "module export function": "Name the extension's file after its PyInit_ function.",
    "undefined symbol": "Add the library that defines the symbol to the target's deps.",
}


@dataclass(frozen=True)
class ImportTest:
    """The steps of the check, for one wheel on one build."""

    settings: WheelTest
    build: Build
    unpacked: Unpacked
    log: Path
    step: console.Step

    def compare_symbols(self, sysroot: Path) -> Check | None:
        lacking = symbols.missing_from_sysroot(self.unpacked.binaries, sysroot)
        if not lacking:
            return None
        failure = f"{'; '.join(lacking)}, which a stock glibc lacks. Users do not have your patches"
        self.log.write_text(failure + "\n", encoding="utf-8")
        return Check("import", Status.FAILED, failure)

    def load_libraries(self, oldest: Environment) -> Check:
        """Load the wheel's libraries on its tag's glibc, when a dependency needs a newer one."""
        if failed := self.compare_symbols(oldest.sysroot):
            return failed
        libraries = modules.shared_libraries(self.unpacked)
        probed = oldest.probe((), libraries, self.log, self.step)
        if isinstance(probed, int):
            return Check("import", Status.FAILED, describe_exit(probed, self.build, self.log))
        # glibc has every symbol, so a library that fails to load needs one from a dependency.
        warnings = tuple(
            f"{library} was not loaded on glibc {probed.glibc}: {why}"
            for library, why in probed.failures.items()
        )
        loaded = f"{len(libraries) - len(warnings)} of its {len(libraries)} libraries"
        detail = f", which a dependency needs; {loaded} loaded on glibc {probed.glibc}"
        return Check("import", Status.PASSED, detail, warnings=warnings)

    def import_modules(
        self, environment: Environment, loaded: Check | None
    ) -> tuple[Check, ProbeResult | None]:
        """`loaded` is the result of `load_libraries`, if it ran. A failure has no ProbeResult."""
        settings = self.settings
        listed = modules.importable(self.unpacked) if settings.imports is None else settings.imports
        names, unused = modules.without(listed, settings.skip_imports)
        warnings = [f'"{entry}" in {KEY}.try.skip-imports matches no module' for entry in unused]
        probed = environment.probe(names, (), self.log, self.step, modules.compiled(self.unpacked))
        if isinstance(probed, int):
            return Check("import", Status.FAILED, describe_exit(probed, self.build, self.log)), None
        if probed.failures:
            lines = [f"{module}: {why}" for module, why in probed.failures.items()]
            share = f"{len(lines)} of {len(names)} modules"
            failure = "\n".join(
                [
                    f"{share} cannot be imported on glibc {probed.glibc}",
                    *lines[:_FAILURES_SHOWN],
                    *(
                        advice
                        for sign, advice in _ADVICE_BY_ERROR.items()
                        if any(sign in one for one in lines)
                    ),
                    f"Only if users are not to import it, list it in {KEY}.try.skip-imports.",
                ]
            )
            return Check("import", Status.FAILED, failure), None
        what = ", ".join(names) if len(names) <= _MODULES_NAMED else f"{len(names)} modules"
        detail = f"{what} on glibc {probed.glibc}" if names else "there is no module to import"
        if loaded:
            detail += loaded.detail
            warnings += loaded.warnings
        if self.build.is_free_threaded and probed.gil:
            detail += ", but an extension turned the GIL on"
            console.warn(f"{self.build} imports {detail}")
        status = Status.PASSED if names else Status.NOT_RUN
        return Check("import", status, detail, warnings=tuple(warnings)), probed
