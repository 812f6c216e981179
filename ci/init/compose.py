"""Draft the whole [tool.wheelyard] config from what was detected."""

import re
from collections.abc import Sequence

from wheelyard.ci.init import bazel_tests, frameworks, matrix, metadata, questions, wheel_tests
from wheelyard.ci.init.detection import Detection, is_for_development
from wheelyard.ci.init.draft import Draft, toml_line, toml_value
from wheelyard.ci.init.settings import as_list
from wheelyard.ci.init.targets import Rule
from wheelyard.core.config import KEY
from wheelyard.core.frameworks import KNOWN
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
    platforms = matrix.choose_platforms(detected, any(KNOWN[one].libraries for one in packages))
    draft.set("platforms", list(platforms.values()))
    matrix.add_abi(detected, draft, pythons)
    if detected.needs_cuda:
        matrix.add_cuda(detected, draft)
    draft.keys.append('# publish.to = "gs://BUCKET/PREFIX"  # Default: releases/ in the project.')
    draft.set("api.on-break", "refuse", "An API break needs a new major version.")
    requires = wheel_tests.find_requirements(detected, with_versions=pins_apply)
    bazel_tests.add(detected, draft, pythons[0], requires, platforms)
    if detected.wheel_target:
        _add_target(detected, draft, detected.wheel_target)
    elif detected.uses_command:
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
            if not is_for_development(rule)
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
    for other in detected.wheel_targets[1:]:
        draft.suggest("target", other.label)
    draft.questions += questions.of_target(detected, target)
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
        metadata.add_version(detected, draft, detected.sources.packages)


def _add_setup_command(detected: Detection, draft: Draft) -> None:
    settings = detected.settings
    draft.keys.append("# Builds the wheel. Its `bazel`, `CC` and `CXX` use wheelyard's toolchains.")
    if (settings.own_backend or "").startswith("setuptools.") and settings.read("setup.py"):
        draft.set("command", ["python", "setup.py", "bdist_wheel", "--dist-dir={out}"])
        draft.set("requires", settings.build_requirements)
    else:
        draft.set(
            "command", ["python", "-m", "build", "--wheel", "--no-isolation", "--outdir={out}"]
        )
        draft.set("requires", ["build", *settings.build_requirements])
    if "version" in as_list(settings.table("project").get("dynamic", ())):
        stated, own = (
            settings.stated_versions(detected.sources.packages),
            detected.metadata.get("version"),
        )
        if found := [one for one in stated if one.file.endswith(".py") and str(stated[one]) == own]:
            metadata.set_version(draft, found[0])
    matches = re.findall(_ENV_READ, settings.read("setup.py"))
    if names := ", ".join(sorted({"".join(groups) for groups in matches})):
        draft.notes.append(f"setup.py reads {names}. Set the ones it needs in {KEY}.env.")


def _add_files(detected: Detection, draft: Draft) -> None:
    layout, sources = detected.layout, detected.sources
    comment = "Path in the wheel = source path or Bazel label."
    unused = [package for package in sources.packages if package not in layout.packages]
    draft.questions += questions.of_files(detected)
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
    theirs = detected.cibuildwheel.values("test-command") if detected.cibuildwheel else []
    if theirs and detected.has_wheel and "command" not in table:
        draft.questions.append(
            f"cibuildwheel tests with `{theirs[0]}`, which needs a shell or its placeholders. "
            f"Write it as `command` in [{KEY}.try], with the files that it reads as `sources`."
        )
    lines = [toml_line(key, value) for key, value in (table or _EXAMPLE_TRY).items()]
    comment = "Runs against each installed wheel, after the import test."
    draft.add_table("try", comment, lines, active=bool(table))
