"""Resolve and install Python packages for a target, on the oldest glibc that they run on."""

import re
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomli_w
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelyard.core import console, files
from wheelyard.core.config import WheelTest
from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import Build, Platform
from wheelyard.core.project import Distribution
from wheelyard.release.job import WheelJob
from wheelyard.release.testing import venv
from wheelyard.toolchains import pypi
from wheelyard.toolchains.store import Store

_INDEX_FAILED = "Failed to fetch"


@dataclass(frozen=True)
class Pins:
    """The exact requirements that an installer on the target would choose today."""

    lines: Sequence[str] = ()
    newer: Platform | None = None
    """The platform to run on, if one of them has no wheel for the build's own glibc."""
    replaceable: frozenset[str] = frozenset()
    """The names of those from a URL or a folder, where other bytes can take the same pin."""

    @classmethod
    def parse(cls, output: str, newer: Platform | None) -> "Pins":
        """uv names the index below each pin that came from one."""
        lines, replaceable = [], set()
        for line, index in re.findall(r"(?m)^(\w.*)(?:\n +# from (.*))?", output):
            lines.append(line)
            if not index.startswith("http"):
                replaceable.add(re.split(r"[ =]", line)[0])
        return cls(lines, newer, frozenset(replaceable))

    def newer_sysroot(self, store: Store, build: Build) -> Path | None:
        if self.newer is None:
            return None
        sysroot = store.components.newer_sysroots(build.platform)[self.newer]
        store.install([sysroot])
        return store.folder(sysroot)


def resolve(
    store: Store, build: Build, wanted: Sequence[str], what: str, constraints: Sequence[str] = ()
) -> Pins:
    if not wanted:
        return Pins()
    with tempfile.TemporaryDirectory() as scratch:
        python = Path(sys.executable)
        if build.is_free_threaded:  # uv takes the ABI from an interpreter, never from an option.
            python = venv.create(Path(scratch), build, store)
        failures = []
        for newer in (None, *store.components.newer_sysroots(build.platform)):
            platform = newer or build.platform.prebuilt
            arguments = [
                "compile",
                f"--python={python}",
                f"--python-version={build.python_version}",
                f"--python-platform={platform.arch}-manylinux_{platform.glibc.replace('.', '_')}",
                "--no-header",
                "--no-annotate",
                "--emit-index-annotation",
            ]
            try:
                failure = f"{what} have no wheels for {build}"
                output = pypi.uv_pip(arguments, wanted, CheckError, failure, constraints)
                return Pins.parse(output, newer)
            except CheckError as error:
                failures.append(error)
                if _INDEX_FAILED in str(error):
                    break
        raise failures[-1]


def resolve_for_wheel_test(
    store: Store,
    build: Build,
    settings: WheelTest,
    name: str,
    own: Path,
    siblings: Sequence[str] = (),
) -> tuple[Pins, Pins]:
    """Pin what the wheel needs, and what its test command needs. Both include the wheel.

    `own` is the wheel, or a folder whose pyproject.toml has its metadata.
    """

    def pins(extras: Sequence[str], requires: Sequence[str]) -> Pins:
        wanted = [f"{name}[{','.join(extras)}] @ {own.as_uri()}", *requires]
        return resolve(store, build, wanted, f"the dependencies of {own.name}", siblings)

    wheel_pins = pins((), ())
    has_more = settings.extras or settings.requires
    return wheel_pins, pins(settings.extras, settings.requires) if has_more else wheel_pins


def install(python: Path, pins: Pins, failure: str) -> None:
    # uv notices a replaced file only if the requirement is its URL.
    names = (line.partition("==")[0] for line in pins.lines)
    again = (f"--reinstall-package={name}" for name in names if name in pins.replaceable)
    arguments = ["install", f"--python={python}", "--no-deps", "--link-mode=copy", *again, "-r"]
    pypi.uv_pip(arguments, pins.lines, CheckError, failure)


def prefetch(job: WheelJob, build: Build) -> None:
    """Fill uv's cache, once, so that a release can do without the network.

    What an adopted wheel depends on is not known before it is built.
    """
    distribution, store = job.distribution, job.store
    config, table = distribution.config, _project_table(job)
    lists = [config.requires, config.before_build.requires if config.before_build else ()]
    settings = WheelTest(
        requires=tuple(
            one for one in config.wheel_test.requires if _is_from_index(one, distribution)
        ),
        extras=config.wheel_test.extras if distribution.metadata else (),
    )
    done = pypi.cache_folder() / "wheelyard" / files.digest(table, settings, lists, str(build))
    if done.is_dir() or not any([*lists, table["dependencies"], settings != WheelTest()]):
        return
    title = f"Fetch the packages for {distribution.title(build)}"
    with console.step(title), tempfile.TemporaryDirectory() as scratch:
        own = Path(scratch, str(table["name"]))
        own.mkdir()
        (own / "pyproject.toml").write_text(tomli_w.dumps({"project": table}), encoding="utf-8")
        found = [resolve(store, build, wanted, "the packages in `requires`") for wanted in lists]
        for number, pins in enumerate(
            [*found, *resolve_for_wheel_test(store, build, settings, own.name, own)]
        ):
            if lines := [line for line in pins.lines if not line.startswith(f"{own.name} @")]:
                sysroot = pins.newer_sysroot(store, build)
                python = venv.create(Path(scratch, f".{number}"), build, store, sysroot)
                install(python, Pins(lines), f"the packages for {build} cannot be fetched")
    done.mkdir(parents=True, exist_ok=True)


def _project_table(job: WheelJob) -> dict[str, object]:
    """A `[project]` table with the dependencies of the wheel, which is not built yet."""
    distribution = job.distribution

    def from_index(wanted: Sequence[object]) -> list[str]:
        return [str(one) for one in wanted if _is_from_index(str(one), distribution)]

    metadata = distribution.metadata
    extras = metadata.optional_dependencies if metadata else {}
    return {
        "name": distribution.name or "unnamed",
        "version": str(distribution.project.version or 0),
        "dependencies": from_index(
            [*(metadata.dependencies if metadata else ()), *job.nvidia_requirements]
        ),
        "optional-dependencies": {extra: from_index(wanted) for extra, wanted in extras.items()},
    }


def _is_from_index(requirement: str, distribution: Distribution) -> bool:
    return canonicalize_name(Requirement(requirement).name) not in distribution.siblings
