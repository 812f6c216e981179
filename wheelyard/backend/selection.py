"""Choose what the backend builds: the distribution, and a wheel of the matrix or a native one."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from packaging import tags
from packaging.utils import canonicalize_name

from wheelyard.backend.settings import ConfigSettings
from wheelyard.core import console, machine, sdist_marker, tables
from wheelyard.core import project as projects
from wheelyard.core.config import KEY
from wheelyard.core.errors import ConfigError, UsageError, suggest
from wheelyard.core.plans import Plan
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Distribution, Project
from wheelyard.release.sdist import workspace
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.toolchain.locked import LockedToolchain
from wheelyard.release.toolchain.native import NativeToolchain
from wheelyard.toolchains.lock import lockfile


@contextmanager
def open_distribution(settings: ConfigSettings, *, in_place: bool = True) -> Iterator[Distribution]:
    """Load the current folder's project. Unless `in_place`, an sdist is built from a copy."""
    top = Path.cwd()
    marker = sdist_marker.read(top)
    root = (top / (marker.project if marker else ".")).resolve()
    if "wheelyard" not in tables.read_toml(root / "pyproject.toml").get("tool", {}):
        advice = "Run `wheelyard init` there."
        raise ConfigError(str(root / "pyproject.toml"), f"has no [{KEY}] table", advice)
    with ExitStack() as stack:
        if marker and not in_place:
            project = stack.enter_context(workspace.copy_of(top, marker))
        else:
            project = projects.find(root).with_artifacts_in_cache()
        project.require_wheel()
        yield _choose(project, settings)


def toolchain_for(distribution: Distribution, settings: ConfigSettings) -> Toolchain:
    """The locked one if the matrix has a wheel for this machine, else the machine's own."""
    config, arguments = distribution.config, list(settings.bazel_flags)
    if settings.debug:
        config = msgspec.structs.replace(config, strip=False, max_size=None)
        arguments.insert(0, "--compilation_mode=dbg")
    found = plan_in_matrix(distribution, settings)
    if not isinstance(found, Plan) or distribution.project.sdist:
        # Those servers are for the project's own builds.
        config = msgspec.structs.replace(config, remote_cache=None, remote_execution=None)
    if isinstance(found, Plan):
        return LockedToolchain(replace(distribution, config=config), [found], arguments)
    plan = machine.native_plan(config)
    console.note(f"{found}, so the wheel is {plan.file_tag}, from this machine's own tools")
    cuda = config.cuda if settings.cuda and sys.platform == "linux" else None
    config = msgspec.structs.replace(config, per_platform={}, cuda=cuda)
    return NativeToolchain(replace(distribution, config=config), [plan], arguments)


def _choose(project: Project, settings: ConfigSettings) -> Distribution:
    of_sdist = project.sdist.distribution if project.sdist else None
    wanted = canonicalize_name(settings.distribution or of_sdist or project.name or "")
    if of_sdist and wanted != canonicalize_name(of_sdist):
        raise UsageError(f"this is the sdist of {of_sdist}, not of {wanted}", "Use that one's.")
    listed, names = _of_variant(project, settings.variant), sorted(project.names)
    chosen = next((one for one in listed if one.may_be(wanted)), None)
    if chosen is None and settings.distribution:
        raise UsageError(f"the project has no distribution {wanted}", suggest(wanted, names))
    if chosen is None and len(listed) > 1:
        advice = f"Choose one with a config setting, as in `-C distribution={names[0]}`."
        raise UsageError(f"the project has several distributions: {', '.join(names)}", advice)
    if (chosen := chosen or listed[0]).config.command:
        problem = "brings its own build, which the build backend does not run"
        advice = "Keep that build's backend in [build-system], or use `files` or `target`."
        raise ConfigError(f"{KEY}.command", problem, advice)
    return chosen


def _of_variant(project: Project, typed: str | None) -> list[Distribution]:
    """A label's start is enough, if it has one match or the default is among them."""
    labels, start = project.config.labels, f"{typed.lower()}." if typed else ""
    matching = [label for label in labels if f"{label}.".startswith(start)]
    if typed and not matching:
        advice = suggest(typed, labels) if labels else "Leave the setting out."
        raise UsageError(f"the project has no variant {typed}", advice)
    preferred = ((typed or "").lower(), project.config.default_variant.lower())
    matching = [label for label in preferred if label in matching][:1] or matching
    if len(matching) > 1:
        advice = f"Choose one with a config setting, as in `-C variant={matching[0]}`."
        raise UsageError(f"the project has several variants: {', '.join(matching)}", advice)
    return [one for one in project.distributions if not labels or one.config.variant in matching]


def plan_in_matrix(distribution: Distribution, settings: ConfigSettings) -> Plan | str:
    """Return the wheel that pip would prefer here, or else the reason why there is none."""
    project, python = distribution.project, machine.running_python()
    if settings.native or (distribution.config.has_kernels and not settings.cuda):
        return "the config settings ask for it"
    if not machine.runs_locked_toolchains():
        return "the locked toolchains do not run on this system"
    if host_arch() not in lockfile.read(project.lock_path):
        return f"no {project.lock_path.name} pins toolchains for {host_arch()} hosts"
    here = python, host_arch()
    plans = {
        tag: plan
        for plan in distribution.config.plans
        if any((one.python, one.platform.arch) == here for one in plan.builds)
        for tag in plan.tags
    }
    if best := next((plans[tag] for tag in map(str, tags.sys_tags()) if tag in plans), None):
        return replace(best, builds=(best.build,))
    return f"the matrix has no build for Python {python} on this machine"
