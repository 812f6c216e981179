"""Derive [tool.wheelyard.try] from a project's existing tests."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from packaging.requirements import Requirement

from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.settings import ProjectFiles, as_list, valid_requirements
from wheelyard.ci.init.sources import is_test_file

_PYTEST = ["python", "-m", "pytest"]
_PYTEST_FILES = ("conftest.py", "pytest.ini", "pytest.toml", ".pytest.ini", ".pytest.toml")
_SHARED_CONFIG_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_PYTEST_SECTION = re.compile(r"(?m)^\s*\[(tool[.:])?pytest\b")
_REQUIREMENTS_FILE = re.compile(
    r"(tests?|dev)[-_]requirements\.txt|requirements[-_](tests?|dev)\.txt"
)
_TEST_GROUPS = ("test", "tests", "testing")


def try_table(detected: Detection, requires: Sequence[str]) -> dict[str, list[str]]:
    settings = detected.settings
    packed = _packed_tests(detected) if detected.uses_command else []
    table = _from_cibuildwheel(detected) or _from_tests_folder(detected)
    runnable = [name for name in packed if is_test_file(PurePosixPath(f"{name.split('.')[-1]}.py"))]
    if not table and runnable:
        table = {"command": [*_PYTEST, "--pyargs", *runnable]}
    if table:
        table["requires"] = list(requires)
        table["extras"] = [
            one for word in _words(detected, "test-extras") for one in word.split(",")
        ]
    if "pytest" in table.get("command", ()):
        if "sources" in table:
            table["sources"] += _pytest_config_files(settings)
        if not any(Requirement(line).name == "pytest" for line in requires):
            table["requires"].append("pytest")
    table["skip-imports"] = packed
    return {key: value for key, value in table.items() if value}


def find_requirements(detected: Detection, *, with_versions: bool) -> list[str]:
    """The packages that the project's tests need."""
    settings = detected.settings
    lines = _words(detected, "test-requires")
    named = (*_TEST_GROUPS, *_words(detected, "test-groups"))
    extras = settings.table("project", "optional-dependencies")
    for groups in (settings.table("dependency-groups"), extras):
        lines += [line for name in named for line in as_list(groups.get(name, ()))]
    lines += as_list(settings.setup.get("tests_require") or ())
    for path in settings.sources.paths:
        if path.parent == settings.sources.folder and _REQUIREMENTS_FILE.fullmatch(path.name):
            lines += settings.sources.read(path).splitlines()
    return valid_requirements(lines, with_versions=with_versions)


def _packed_tests(detected: Detection) -> list[str]:
    """The test modules inside the Python packages, which setup.py packs into the wheel."""
    sources, targets = detected.sources, detected.targets
    py_tests = (rule for rule in targets.below(sources.folder) if rule.kind == "py_test")
    py_test_sources = set(targets.source_files(py_tests))
    found = (
        path.relative_to(package.parent)
        for package in sources.packages
        for path in sources.below(package)
        if is_test_file(path) or path in py_test_sources
    )
    own = detected.own_build
    packed = (one for one in found if not own or own.failure or one in own.members)
    return [".".join(path.with_suffix("").parts) for path in packed]


def _pytest_config_files(settings: ProjectFiles) -> list[str]:
    shared = [name for name in _SHARED_CONFIG_FILES if _PYTEST_SECTION.search(settings.read(name))]
    return [name for name in _PYTEST_FILES if (settings.sources.root / name).is_file()] + shared


def _words(detected: Detection, key: str) -> list[str]:
    values = detected.cibuildwheel.values(key) if detected.cibuildwheel else []
    return [word.strip("'\"") for value in values for word in value.split()]


def _from_cibuildwheel(detected: Detection) -> dict[str, list[str]]:
    """Reuse cibuildwheel's `test-command`, unless it needs a shell."""
    root, theirs = detected.sources.root, detected.cibuildwheel
    command = next(iter(theirs.values("test-command")), None) if theirs else None
    if not isinstance(command, str) or re.search(r"[&|;<>$*`\\\n]|^cd |^\w+=", command):
        return {}
    with suppress(ValueError):
        words = [re.sub(r"\{(project|package)\}/", "", word) for word in shlex.split(command)]
        paths = [word for word in words[1:] if re.match(r"\w", word) and (root / word).exists()]
        # Not a script's whole folder, where sources could hide the wheel's modules.
        beside = (PurePosixPath(one).parent / "testdata" for one in list(paths))
        paths += [str(one) for one in beside if (root / one).is_dir()]
        if words and not any("{" in word or word.startswith("--junit") for word in words):
            return {"command": words, "sources": paths}
    return {}


def _from_tests_folder(detected: Detection) -> dict[str, list[str]]:
    """Run pytest on a `tests` folder, if one of its tests imports a module of the wheel."""
    sources = detected.sources
    modules = {PurePosixPath(path).parts[0].partition(".")[0] for path in detected.layout.files}
    if detected.uses_command or detected.wheel_target:
        modules |= {package.name for package in sources.packages}
    for path in filter(is_test_file, sources.paths):
        relative = path.relative_to(sources.folder)
        match = re.match(r"((?:[^/]+/)??tests?)/", str(relative))
        # From a folder inside a package, Python would import the sources and not the wheel.
        if not match or relative.parts[0] in modules:
            continue
        if any(name[0] in modules for name in sources.imports(path) if name):
            return {"command": [*_PYTEST, match[1]], "sources": [match[1]]}
    return {}
