"""Make an editable wheel: a .pth file, and a copy of `importer/`, which does the rebuilds."""

import json
import os
import shutil
from dataclasses import replace
from importlib import resources
from pathlib import Path

from packaging.version import Version

from wheelyard.backend import editable_layout
from wheelyard.backend.importer import config as config_files
from wheelyard.backend.importer.names import LIBRARIES, PACKAGE
from wheelyard.backend.importer.rebuild import install as install_snapshot
from wheelyard.backend.importer.recipe import Recipe, Script, place_of
from wheelyard.backend.settings import ConfigSettings
from wheelyard.bazel import workdir
from wheelyard.bazel.workspace_files import MODULE_LOCK
from wheelyard.core import files
from wheelyard.core import version as versions
from wheelyard.core.errors import BuildError
from wheelyard.core.machine import NativePlatform
from wheelyard.release.build import collect, static_metadata
from wheelyard.release.build.builder import Builder
from wheelyard.release.elf import reader
from wheelyard.release.job import Contents, Job
from wheelyard.release.toolchain.interface import Toolchain
from wheelyard.release.wheel import install_paths, pack
from wheelyard.release.wheel.pack import Member
from wheelyard.toolchains import bazel_version

_LAUNCHER = "#!python\nimport {module}\n{module}.run({state!a}, {path!a})\n"


def build(toolchain: Toolchain, settings: ConfigSettings, folder: Path) -> Path:
    """All that the install needs later is in one folder of the cache, `state`."""
    distribution, (plan,) = toolchain.distribution, toolchain.plans
    key = files.digest(
        os.fsencode(distribution.project.root), distribution.name, plan.file_tag, settings
    )
    state = files.cache_folder() / "editable" / key[:20]
    project = replace(distribution.project, artifacts_folder=state)
    toolchain = replace(toolchain, distribution=replace(distribution, project=project))
    with workdir.locked(project, wait=True):
        builder, version = _builder(toolchain, state), versions.choose(project)
        (job,) = builder.jobs
        contents = collect.run(builder, job, version)
        static_metadata.require_agreement(job, contents.dist_info)
        with job.step("Link the files of"):
            recipe = _recipe(builder, job, contents, version, settings.rebuild)
            try:
                site = install_snapshot(state, recipe)
            except ImportError as error:
                raise BuildError(str(error)) from error
            editable_layout.write_view(state / "view", site, recipe)
        members = _members(contents, state, site, workdir.scratch(project) / "editable")
        folder.mkdir(parents=True, exist_ok=True)
        return pack.pack(contents.dist_info, job.plan, members, folder)


def _builder(toolchain: Toolchain, state: Path) -> Builder:
    job = Job(toolchain, toolchain.plans[0])
    project, platform = job.distribution.project, job.plan.build.platform
    is_macos = isinstance(platform, NativePlatform) and platform.oldest_macos
    origin = "@loader_path" if is_macos else "$ORIGIN"
    search = [LIBRARIES, *(f"{LIBRARIES}/{one}" for one in editable_layout.library_folders(job))]
    # Unlike --copt, a per-file option does not reach nvcc, which would split it at spaces.
    workspace = str(project.workspace).replace(",", "\\,")
    arguments = [
        f"--platform_suffix=editable-{state.name[:8]}",  # No other build touches these outputs.
        "--check_visibility=false",
        "--copt=-g",
        f"--per_file_copt=.*@-fdebug-prefix-map=/proc/self/cwd={workspace}",
        f"--define=wheelyard_sources={workspace}",
        *(f"--linkopt=-Wl,-rpath,{origin}/{one}" for one in search),
        *([] if is_macos else ["--linkopt=-Wl,--disable-new-dtags"]),
        *([] if (project.workspace / MODULE_LOCK).exists() else ["--lockfile_mode=off"]),
        *toolchain.bazel_arguments,
    ]
    builder = Builder(replace(toolchain, bazel_arguments=arguments))
    builder.toolchain.install(for_wheels=False, keep_for=f"editable-{state.name}")
    builder.scratch = state / "tools"  # A flag may name them, so they outlive this build.
    if job.distribution.labels or job.distribution.config.target:
        builder.bazel.extra_packages = state / "packages"
    for stale in (builder.scratch, state / "stubs"):
        shutil.rmtree(stale, ignore_errors=True)
    return builder


def _recipe(
    builder: Builder, job: Job, contents: Contents, version: Version | None, rebuild: bool
) -> Recipe:
    distribution, project = job.distribution, job.distribution.project
    outputs = editable_layout.outputs(job, contents)
    labels = list(dict.fromkeys(label for label, _ in outputs))
    command, env, bazelrcs = list[str](), dict[str, str](), list[str]()
    if labels:
        bazel_job = builder.bazel_job(job.plan.build, version, job.logs)
        command = builder.bazel.build_command(bazel_job)
        named = builder.bazel.bazelrc_files(bazel_job)
        bazelrcs = [str(path) for path in named if project.artifacts not in path.parents]
        env = {**builder.bazel.launcher.variables, **bazel_job.env}
        _write_manifest_rule(labels, project.artifacts / "packages" / PACKAGE)
    return {
        "name": contents.dist_info.name,
        "workspace": str(project.workspace),
        "cache": str(files.cache_folder()),
        "command": command,
        "env": env,
        "garbles_names": bool(labels) and builder.bazel.launcher.garbles_names,
        "rebuild": rebuild,
        "sources": editable_layout.sources(distribution, contents),
        "outputs": [(labels.index(label), output) for label, output in outputs],
        "library_links": editable_layout.library_links(job),
        "bazelrcs": bazelrcs,
        "before_build": _before_build(builder, job, version),
        "version": str(project.version),
        "config_files": _config_files(job, contents),
    }


def _write_manifest_rule(labels: list[str], folder: Path) -> None:
    rule = resources.files(__package__).joinpath("editable.bzl").read_text(encoding="utf-8")
    targets = json.dumps(labels, ensure_ascii=False)  # Also a list in Starlark.
    call = f"manifest(name = 'manifest', testonly = True, targets = {targets})\n"
    texts = {"editable.bzl": rule, "BUILD": f"load(':editable.bzl', 'manifest')\n{call}"}
    files.write_tree(folder, texts)


def _before_build(builder: Builder, job: Job, version: Version | None) -> Script | None:
    if not (command := job.distribution.config.before_build):
        return None
    invocation = builder.bazel_job(job.plan.build, version, job.logs)
    words, variables = builder.command_line(command, invocation)
    return {"command": words, "folder": str(job.distribution.project.root), "env": variables}


def _config_files(job: Job, contents: Contents) -> dict[str, list[int | None]]:
    project, config = job.distribution.project, job.distribution.config
    shared = project.config
    names = [
        source.file for source in (shared.version, shared.dependencies) if source and source.file
    ]
    names += [name for glibc in config.glibc.values() for name in glibc.series]
    paths = [project.lock_path, *(project.root / name for name in ("pyproject.toml", *names))]
    paths += [
        project.workspace / ".bazelversion",
        *bazel_version.files_that_choose(project.workspace),
    ]
    # An installer copies scripts and data.
    copied = (one for one in contents.members if not install_paths.in_site_packages([one.path]))
    paths += [one.source for one in copied if one.source.is_relative_to(project.workspace)]
    of_version = project.root / shared.version.file if shared.version else None
    return {
        str(path): [
            *config_files.checksums(path, str(project.version) * (path == of_version)),
            int(path == of_version),
        ]
        for path in paths
        if project.artifacts not in path.parents
    }


def _members(contents: Contents, state: Path, site: Path, scratch: Path) -> list[Member]:
    """The importer, and the scripts and data, which no import can lead to."""
    module = f"_{contents.dist_info.escaped_name}_editable"
    names = editable_layout.importable_names(site)
    start = f"import {module}; {module}.install({str(state)!a}, {names!a})"
    # Before 3.13, Python cannot start in an ASCII locale if a .pth file has an accent.
    view = str(state / "view")
    texts = {f"{module}.pth": f"{start}\n{view}\n" if view.isascii() else f"{start}\n"}
    for file in resources.files(__package__).joinpath("importer").iterdir():
        if file.name.endswith(".py"):
            texts[f"{module}/{file.name}"] = file.read_text(encoding="utf-8")
    copied = []
    for member in contents.members:
        if install_paths.in_site_packages([member.path]):
            continue
        path = place_of(member.path)
        if path.startswith(".data/scripts/") and reader.is_elf(member.source):
            texts[member.path] = _LAUNCHER.format(module=module, state=str(state), path=path)
        else:
            copied.append(member)
    files.write_tree(scratch, texts)
    return sorted([*copied, *(Member(name, scratch / name, "") for name in texts)])
