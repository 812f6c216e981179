"""pyproject.toml declares each package that the source imports."""

import ast
import sys
import tomllib
from importlib import metadata

from packaging.requirements import Requirement

from support.projects import REPOSITORY
from wheelyard.toolchains.sources import conda


def imported_names():
    for path in (
        path
        for folder in ("wheelyard", "ci", "release", "toolchains")
        for path in (REPOSITORY / folder).rglob("*.py")
    ):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_each_import_is_of_a_declared_dependency():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    modules = {"wheelyard", *sys.stdlib_module_names}
    for line in project["dependencies"]:
        # A namespace such as `google` has no __init__.py, so it covers no other package.
        for file in metadata.files(Requirement(line).name):
            if file.suffix == ".py":
                modules.add(".".join(file.with_suffix("").parts).removesuffix(".__init__"))

    def is_declared(name):
        parts = name.split(".")
        return any(".".join(parts[: count + 1]) in modules for count in range(len(parts)))

    assert sorted(name for name in set(imported_names()) if not is_declared(name)) == []


def test_the_backends_package_has_the_same_version_and_requirements():
    full, light = (
        tomllib.loads((REPOSITORY / name).read_text(encoding="utf-8"))["project"]
        for name in ("pyproject.toml", "backend/pyproject.toml")
    )
    assert full["version"] == light["version"]
    assert {*light["dependencies"], conda.RATTLER} < set(full["dependencies"])
