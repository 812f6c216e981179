"""List the names that a wheel looks up only later, as `module:name`."""

import ast
import importlib.util
import re
import warnings
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from wheelyard.release.wheel import entry_points
from wheelyard.release.wheel.unpack import Unpacked

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def of_scripts(unpacked: Unpacked) -> list[str]:
    """A script that names an extra may need packages that the test lacks."""
    scripts = entry_points.scripts(unpacked.texts.get("entry_points.txt", b""))
    return [value.replace(" ", "") for _, value in scripts if "[" not in value]


def of_functions(wheel: Path, modules: Sequence[str]) -> list[str]:
    """The wheel's own modules and names that a function of `modules` imports in any case."""
    tops, listed, found = {one.partition(".")[0] for one in modules}, set(modules), []
    own = "|".join([r"\.", *(rf"{re.escape(top)}\b" for top in tops)])
    indented = re.compile(rf"\n[ \t]+(from|import) ({own})".encode())
    with zipfile.ZipFile(wheel) as archive:
        for name in (one for one in archive.namelist() if one.endswith(".py")):
            module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            if module in listed and indented.search(source := archive.read(name)):
                found += _imports(source, name.rpartition("/")[0].replace("/", "."))
    return sorted({one for one in found if re.split(r"[.:]", one)[0] in tops})


def _imports(source: bytes, package: str) -> list[str]:
    found: list[str] = []
    # The syntax may be newer than this Python's.
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ImportError, ValueError):
        functions = [one for one in ast.walk(ast.parse(source)) if isinstance(one, _FUNCTIONS)]
        for statement in (statement for function in functions for statement in function.body):
            if isinstance(statement, ast.Import):
                found += (alias.name for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                relative = "." * statement.level + (statement.module or "")
                module = importlib.util.resolve_name(relative, package)
                found += (f"{module}:{alias.name}" for alias in statement.names)
    return found
