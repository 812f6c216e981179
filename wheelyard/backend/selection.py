"""Choose what the backend builds: the distribution, and a wheel of the matrix or a native one."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from packaging import tags
from packaging.utils import canonicalize_name

from wheelyard.backend.settings import Settings
from wheelyard.core import console, machine, sdist_marker, tables
from wheelyard.core import project as projects
from wheelyard.core.config import KEY, Config
from wheelyard.core.errors import ConfigError, UsageError, suggest
from wheelyard.core.plans import Plan
from wheelyard.core.platforms import host_arch
from wheelyard.core.project import Distribution, Project
from wheelyard.release.job import NativeJob, WheelJob
from wheelyard.release.sdist import workspace
from wheelyard.toolchains import lockfile
from wheelyard.toolchains.store import Store

Job = WheelJob | NativeJob


@contextmanager
def open_distribution(settings: Settings, *, in_place: bool) -> Iterator[Distribution]:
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


def job_for(distribution: Distribution, settings: Settings) -> Job:
    config = distribution.config
    if settings.debug:
        config = msgspec.structs.replace(config, strip=False, max_size=None)
    found = _plan_in_matrix(distribution, settings)
    is_native = isinstance(found, str)
    if is_native or distribution.project.sdist:  # Those servers are for the project's own builds.
        config = msgspec.structs.replace(config, remote_cache=None, remote_execution=None)
    if isinstance(found, Plan):
        return WheelJob(
            replace(distribution, config=config), Store(distribution.project, config), found
        )
    plan = machine.native_plan(config)
    console.note(f"{found}, so the wheel is {plan.file_tag}, from this machine's own tools")
    return NativeJob(replace(distribution, config=_native(distribution, config, settings)), plan)


def bazel_arguments(settings: Settings) -> Sequence[str]:
    return [*(["--compilation_mode=dbg"] if settings.debug else []), *settings.bazel_flags]


def _choose(project: Project, settings: Settings) -> Distribution:
    of_sdist = project.sdist.distribution if project.sdist else None
    wanted = canonicalize_name(settings.distribution or of_sdist or project.name or "")
    if of_sdist and wanted != canonicalize_name(of_sdist):
        raise UsageError(f"this is the sdist of {of_sdist}, not of {wanted}", "Use that one's.")
    listed, names = project.distributions, sorted(project.names)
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


def _plan_in_matrix(distribution: Distribution, settings: Settings) -> Plan | str:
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
        if any((one.python, one.platform.arch) == here for one in plan.serves)
        for tag in plan.tags
    }
    if best := next((plans[tag] for tag in map(str, tags.sys_tags()) if tag in plans), None):
        return replace(best, serves=(best.build,))
    return f"the matrix has no build for Python {python} on this machine"


def _native(distribution: Distribution, config: Config, settings: Settings) -> Config:
    """Keep the flags and variables that are for every platform. macOS has no CUDA."""
    shared = distribution.project.config
    own = (one for key, one in shared.wheels.items() if canonicalize_name(key) == distribution.name)
    layers = [shared, *own]
    return msgspec.structs.replace(
        config,
        bazel_flags=tuple(flag for layer in layers for flag in layer.bazel_flags),
        env={name: value for layer in layers for name, value in layer.env.items()},
        per_platform={},
        cuda=config.cuda if settings.cuda and sys.platform == "linux" else None,
    )
