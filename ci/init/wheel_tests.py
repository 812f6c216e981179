"""Works out `[tool.wheelyard.try]` from the tests that a project has."""

import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from packaging.requirements import Requirement

from wheelyard.ci.init.sources import Sources, is_test
from wheelyard.ci.init.stated import Stated, valid_requirements, words_of
from wheelyard.ci.init.targets import Targets

_PYTEST = ["python", "-m", "pytest"]
_PYTEST_FILES = ("conftest.py", "pytest.ini", "pytest.toml", ".pytest.ini", ".pytest.toml")
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_PYTEST_SECTION = re.compile(r"(?m)^\s*\[(tool[.:])?pytest\b")
_REQUIREMENT_FILES = re.compile(
    r"(tests?|dev)[-_]requirements\.txt|requirements[-_](tests?|dev)\.txt"
)
_GROUPS = ("test", "tests", "testing")


def table(
    stated: Stated, modules: Collection[str], packed_tests: Sequence[str], requires: Sequence[str]
) -> dict[str, list[str]]:
    """`modules` are the wheel's top-level names, and `packed_tests` the tests that it holds."""
    found = _from_cibuildwheel(stated) or _from_folder(stated, modules)
    if not found and (
        named := [
            one for one in packed_tests if is_test(PurePosixPath(f"{one.rpartition('.')[2]}.py"))
        ]
    ):
        found = {"command": [*_PYTEST, "--pyargs", *named]}
    if found:
        is_pytest = "pytest" in found["command"]
        names = {Requirement(one).name for one in requires}
        if is_pytest and "sources" in found:
            found["sources"] += [
                name for name in _PYTEST_FILES if (stated.sources.root / name).is_file()
            ]
            found["sources"] += [
                name for name in _SHARED_FILES if _PYTEST_SECTION.search(stated.text(name))
            ]
        found["requires"] = [
            *requires,
            *(["pytest"] if is_pytest and "pytest" not in names else []),
        ]
    return {
        key: value for key, value in {**found, "skip-imports": list(packed_tests)}.items() if value
    }


def requirements(stated: Stated, *, with_versions: bool) -> list[str]:
    """What the project's tests need."""
    lines = words_of(stated.table("tool", "cibuildwheel").get("test-requires", ()))
    for groups in (
        stated.table("dependency-groups"),
        stated.table("project", "optional-dependencies"),
    ):
        lines += [line for name in _GROUPS for line in words_of(groups.get(name, ()))]
    lines += words_of(stated.setup.get("tests_require") or ())
    for path in stated.sources.paths:
        if path.parent == stated.sources.folder and _REQUIREMENT_FILES.fullmatch(path.name):
            lines += stated.sources.text(path).splitlines()
    return valid_requirements(lines, with_versions=with_versions)


def packed_by_setup(sources: Sources, targets: Targets) -> list[str]:
    """The test modules that lie in the packages, so that setup.py packs them too."""
    tests = (rule for rule in targets.below(sources.folder) if rule.kind == "py_test")
    of_bazel = set(targets.files_of(label for rule in tests for label in rule.values("srcs")))
    return [
        ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for package in sources.packages
        for path in sources.paths
        if package in path.parents and (is_test(path) or path in of_bazel)
    ]


def _from_cibuildwheel(stated: Stated) -> dict[str, list[str]]:
    """Only one that needs no shell."""
    command = stated.table("tool", "cibuildwheel").get("test-command")
    if not isinstance(command, str) or re.search(r"[&|;<>$*`\\]|^cd |^\w+=", command):
        return {}
    with suppress(ValueError):
        words = [re.sub(r"\{(project|package)\}/", "", word) for word in shlex.split(command)]
        named = [
            one
            for one in words[1:]
            if re.match(r"\w", one) and (stated.sources.root / one).exists()
        ]
        if words and not any("{" in word or word.startswith("--junit") for word in words):
            return {"command": words, "sources": named}
    return {}


def _from_folder(stated: Stated, modules: Collection[str]) -> dict[str, list[str]]:
    """A folder counts only if a test in it imports the wheel."""
    sources = stated.sources
    for path in filter(is_test, sources.paths):
        parts = path.relative_to(sources.folder).parts
        at = next(
            (number for number, part in enumerate(parts[:2]) if part in ("test", "tests")), None
        )
        if at is not None and any(name[0] in modules for name in sources.imports(path) if name):
            folder = "/".join(parts[: at + 1])
            if parts[0] not in modules:  # Python would import the sources around it, not the wheel.
                return {"command": [*_PYTEST, folder], "sources": [folder]}
    return {}
