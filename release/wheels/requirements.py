"""Resolves and installs the Python packages of a trial, for its target."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec
import tomli_w

from wheelyard.core import console, files
from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import Build
from wheelyard.core.project import Project
from wheelyard.release.wheels import runtime
from wheelyard.toolchains import pypi
from wheelyard.toolchains.store import Store


class Dependencies(msgspec.Struct):
    """The exact requirements that an installer on the target would choose today."""

    of_wheel: list[str]
    of_command: list[str]


def resolve(project: Project, store: Store, build: Build, own: Path) -> Dependencies:
    """`own` is the wheel, or a folder whose pyproject.toml has its metadata."""
    name, platform = project.metadata.canonical_name, build.platform.prebuilt
    with tempfile.TemporaryDirectory() as scratch:
        python = Path(sys.executable)
        if build.is_free_threaded:  # uv takes the ABI from an interpreter, never from an option.
            python = runtime.create(Path(scratch), build, store)
        arguments = [
            "compile",
            f"--python={python}",
            f"--python-version={build.python_version}",
            f"--python-platform={platform.arch}-manylinux_{platform.glibc.replace('.', '_')}",
            f"--no-emit-package={name}",
            "--no-header",
            "--no-annotate",
        ]

        def pins(extras: Sequence[str], requires: Sequence[str]) -> list[str]:
            wanted = [f"{name}[{','.join(extras)}] @ {own.as_uri()}", *requires]
            failure = f"the dependencies of {own.name} have no wheels for {build}"
            return pypi.uv_pip(arguments, wanted, CheckError, failure).splitlines()

        more = project.config.trial.extras, project.config.trial.requires
        of_wheel = pins((), ())
        return Dependencies(of_wheel, pins(*more) if any(more) else of_wheel)


def install(python: Path, requirements: Sequence[str], failure: str) -> None:
    arguments = ["install", f"--python={python}", "--no-deps", "--link-mode=copy", "-r"]
    pypi.uv_pip(arguments, requirements, CheckError, failure)


def fetch_ahead(project: Project, store: Store, build: Build) -> None:
    """Fill uv's cache, once, so that the trial can do without the network."""
    metadata, trial = project.metadata, project.config.trial
    if not (metadata.dependencies or trial.extras or trial.requires):
        return
    table = {
        "name": metadata.name,
        "version": str(metadata.version or 0),
        "dependencies": list(map(str, metadata.dependencies)),
        "optional-dependencies": {
            extra: list(map(str, wanted))
            for extra, wanted in metadata.optional_dependencies.items()
        },
    }
    done = pypi.cache_folder() / "wheelyard" / files.digest(table, trial, str(build))
    if done.is_dir():
        return
    with console.step(f"Fetch the packages to try {build}"), tempfile.TemporaryDirectory() as name:
        own = Path(name, metadata.canonical_name)
        own.mkdir()
        (own / "pyproject.toml").write_text(tomli_w.dumps({"project": table}), encoding="utf-8")
        found = resolve(project, store, build, own)
        python = runtime.create(Path(name, ".environment"), build, store)
        for pins in filter(None, (found.of_wheel, found.of_command)):
            install(python, pins, f"the packages for {build} cannot be fetched")
    done.mkdir(parents=True, exist_ok=True)
