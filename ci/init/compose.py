"""Draft the whole [tool.wheelyard] config from what was detected."""

import re
from collections.abc import Sequence

from wheelyard.ci.init import bazel_tests, frameworks, matrix, metadata, wheel_tests
from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft, toml_line, toml_value
from wheelyard.ci.init.settings import as_list, valid_requirements
from wheelyard.ci.init.targets import Rule
from wheelyard.core.config import KEY
from wheelyard.core.config_tables import VersionSource
from wheelyard.core.frameworks import KNOWN
from wheelyard.core.platforms import Arch
from wheelyard.release.audit.problems import short_list

_ENV_READ = r"""(?:environ\W+(?:get\W+)?|getenv\W+)([A-Z]\w+)|(\w+)['"] (?:not )?in os.environ"""
_EXAMPLE_FILES = ['"mypackage" = "python/mypackage"', '"mypackage/_core.so" = "//bindings:_core"']
_EXAMPLE_TRY = {"command": ["pytest", "tests"], "sources": ["tests"], "requires": ["pytest"]}


def draft_config(detected: Detection) -> Draft:
    draft = Draft()
    if not detected.targets.is_queried:
        draft.notes.append("The BUILD files were read without Bazel, so macros may hide targets.")
    pythons, pins_apply = matrix.choose_pythons(detected, draft)
    draft.set("pythons", pythons)
    packages = frameworks.find(detected)
    glibc = "2_28" if any(KNOWN[name].libraries for name in packages) else "2_17"
    draft.set("platforms", [f"manylinux_{glibc}_{arch}" for arch in Arch])
    matrix.add_abi(detected, draft, pythons)
    if detected.needs_cuda:
        matrix.add_cuda(detected, draft)
    draft.keys.append('# publish.to = "gs://BUCKET/PREFIX"  # Default: releases/ in the project.')
    draft.set("api.on-break", "refuse", "An API break needs a new major version.")
    requires = wheel_tests.find_requirements(detected.settings, with_versions=pins_apply)
    bazel_tests.add(detected, draft, pythons[0], requires, glibc)
    if detected.wheel_target:
        _add_target(detected, draft, detected.wheel_target)
    elif detected.uses_setup_py:
        _add_setup_command(detected, draft)
    else:
        _add_files(detected, draft)
    metadata.add_tag_prefix(detected, draft)
    if packages:
        frameworks.add(detected, draft, packages)
    _add_try(detected, draft, requires)
    if not detected.wheel_target:
        draft.notes += [
            f"{rule.label} is not used, because its wheel would lack the extension. Add a "
            "py_package to its deps to include it."
            for rule in detected.wheel_rules
        ]
    if native := [one.label for one in detected.closure if "-march=native" in one.values("copts")]:
        draft.notes.append(
            f"{native[0]} compiles with -march=native. Remove that, or the wheel runs only on this "
            "processor."
        )
    return draft


def _add_target(detected: Detection, draft: Draft, target: Rule) -> None:
    version = target.value("version")
    draft.set("target", target.label, "Builds the wheel.")
    if others := detected.wheel_targets[1:]:
        draft.keys += [f"# {toml_line('target', other.label)}" for other in others]
        draft.notes.append(
            f"{len(others) + 1} targets build a wheel, and {target.label} was chosen. To release "
            f"several, give each a table [{KEY}.wheels.NAME]."
        )
    variables = re.findall(r"\$\((\w+)\)", " ".join([version, *target.values("cmd")]))
    defines = [name for name in variables if "VERSION" in name]
    flags = [f"--define={name}={{version}}" for name in defines if name != "VERSION"]
    is_stamped = "{BUILD_EMBED_LABEL}" in version
    if is_stamped and target.value("stamp") != "1":
        flags.append("--stamp")
    if flags:
        draft.set("bazel-flags", flags)
    needs_version = is_stamped or (defines and not target.values("toolchains"))
    if needs_version and "version" not in detected.settings.table("project"):
        source = detected.settings.find_version(detected.sources.packages)
        metadata.add_version(draft, source or VersionSource(git_tag=True))


def _add_setup_command(detected: Detection, draft: Draft) -> None:
    settings = detected.settings
    draft.keys.append("# Builds the wheel. The `bazel` on its PATH uses wheelyard's toolchains.")
    draft.set("command", ["python", "setup.py", "bdist_wheel", "--dist-dir={out}"])
    needed = as_list(settings.table("build-system").get("requires", ()))
    draft.set("requires", valid_requirements(["setuptools", *needed]))
    if "version" in as_list(settings.table("project").get("dynamic", ())):
        source = settings.find_version(detected.sources.packages)
        if source and source.file.endswith(".py"):
            metadata.add_version(draft, source)
    matches = re.findall(_ENV_READ, settings.read("setup.py"))
    if names := ", ".join(sorted({"".join(groups) for groups in matches})):
        draft.notes.append(f"setup.py reads {names}. Set the ones it needs in {KEY}.env.")


def _add_files(detected: Detection, draft: Draft) -> None:
    layout, sources = detected.layout, detected.sources
    comment = "Path in the wheel = source path or Bazel label."
    unused = [package for package in sources.packages if package not in layout.packages]
    if not layout.files:
        seen = [f"the Python package {package}" for package in unused]
        seen += [f"the library {library.rule.label}" for library in detected.libraries]
        only = f", only {short_list(seen)}" if seen else ""
        draft.notes.append(
            f"No wheel target, setup.py or Python extension was found{only}. `wheelyard test` "
            f"works as it is. For a wheel, fill in [{KEY}.files], and add [project]."
        )
        draft.add_table("files", comment, _EXAMPLE_FILES, active=False)
        return
    metadata.add_project(detected, draft)
    if layout.exclude:
        draft.set("exclude", layout.exclude, "Keeps sources and tests out of the wheel.")
    if layout.stubgen:
        draft.set("stubgen", layout.stubgen)
    lines = [toml_line(toml_value(path), source) for path, source in layout.files.items()]
    lines += [f"# {toml_line(toml_value(one.name), sources.config_path(one))}" for one in unused]
    draft.add_table("files", comment, lines)


def _add_try(detected: Detection, draft: Draft, requires: Sequence[str]) -> None:
    table = wheel_tests.try_table(detected, requires) if detected.has_wheel else {}
    lines = [toml_line(key, value) for key, value in (table or _EXAMPLE_TRY).items()]
    comment = "Runs against each installed wheel, after the import test."
    draft.add_table("try", comment, lines, active=bool(table))
