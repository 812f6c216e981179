"""Import modules and load libraries, on the target's Python: `probe.py TASK REPORT`."""

import ctypes
import importlib
import json
import os
import sys
import sysconfig
import traceback
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType

MAX_DEPTH = 3


def sees_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def import_all(modules: list[str]) -> dict[str, str]:
    failures: dict[str, str] = {}
    for module in modules:
        if not any(module.startswith(f"{parent}.") for parent in failures):
            print("import", module, flush=True)
            try:
                importlib.import_module(module)
            except BaseException as error:  # pylint: disable=broad-exception-caught
                traceback.print_exc()
                failures[module] = f"{type(error).__name__}: {error}"
    return failures


def public_names(scope: object, module: str, depth: int = 0) -> list[str]:
    """With the members of classes and of pybind11's submodules, as dotted names."""
    members: dict[str, object] = {}
    for one in reversed(scope.__mro__) if isinstance(scope, type) else [scope]:
        # What other packages' bases add changes with their versions.
        if one is scope or not (one.__module__ == "builtins" or is_from_elsewhere(one, module)):
            members |= getattr(one, "__dict__", {})
    if isinstance(scope, type) and "__members__" in members:
        # A pybind11 enum defines these, and any other inherits them.
        members = {name: one for name, one in members.items() if name not in ("name", "value")}
    listed, found = members.get("__all__"), []
    for name, value in members.items():
        if not isinstance(name, str) or name.startswith("_"):
            continue
        is_imported = not isinstance(scope, type) and is_from_elsewhere(value, module)
        if name in listed if isinstance(listed, (list, tuple)) else not is_imported:
            found.append(name)
            is_scope = issubclass(type(value), (type, ModuleType)) and not is_imported
            if is_scope and depth < MAX_DEPTH:
                found += [f"{name}.{one}" for one in public_names(value, module, depth + 1)]
    return sorted(found)


def is_from_elsewhere(value: object, module: str) -> bool:
    """A Cython module's imports are among its names."""
    if issubclass(type(value), ModuleType):
        return getattr(value, "__spec__", None) is not None
    if not issubclass(type(value), (type, FunctionType, BuiltinFunctionType)):
        return False
    origin = str(getattr(value, "__module__", None)).partition(".")[0]
    # A C type whose name has no dot claims to be a builtin.
    return origin in sys.modules and origin not in ("builtins", module.partition(".")[0])


def load_all(libraries: list[str]) -> dict[str, str]:
    failures = {}
    for library in libraries:
        print("load", library, flush=True)
        try:
            ctypes.CDLL(f"{sysconfig.get_path('platlib')}/{library}", os.RTLD_NOW)
        except OSError as error:
            failures[library] = str(error)
    return failures


def main(task_file: str, report: str) -> None:
    del sys.argv[1:]  # A module may parse them.
    task = json.loads(Path(task_file).read_text(encoding="utf-8"))
    failures = import_all(task["modules"]) | load_all(task["libraries"])
    mappings = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    mapped = {Path(line.split(maxsplit=5)[-1]) for line in mappings}
    probed = {
        "glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc "),
        "libc_files": [
            str(path) for path in mapped if path.name.startswith(("libc-2.", "libc.so"))
        ],
        "gpu": sees_gpu(),
        "gil": getattr(sys, "_is_gil_enabled", lambda: True)(),
        "compiled_modules": {
            name: public_names(sys.modules[name], name)
            for name in task["extensions"]
            if sys.modules.get(name)
        },
    }
    print("running on glibc", probed["glibc"], "with a GPU" if probed["gpu"] else "without a GPU")
    Path(report).write_text(json.dumps(probed | {"failures": failures}), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
