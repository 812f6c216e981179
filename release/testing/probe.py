"""Import modules and load libraries, on the target's Python: `probe.py TASK REPORT`."""

import ctypes
import functools
import importlib
import json
import os
import sys
import sysconfig
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType

MAX_DEPTH = 3
FLOAT_MODE_CHANGED = "it changed the floating-point mode of the process"


def sees_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def float_mode() -> tuple[bytes, "ctypes.Array[ctypes.c_char]"]:
    """The control bits for rounding, subnormals, precision and traps, and the whole fenv_t."""
    state = ctypes.create_string_buffer(64)
    ctypes.CDLL("libm.so.6").fegetenv(state)
    if os.uname().machine == "x86_64":  # The x87 control word, and MXCSR without its flags.
        return state.raw[:2] + bytes([state.raw[28] & 0xC0, state.raw[29]]), state
    return state.raw[:4], state


def import_all(modules: list[str]) -> dict[str, str]:
    failures: dict[str, str] = {}
    mode, state = float_mode()
    for module in modules:
        if not any(module.startswith(f"{parent}.") for parent in failures):
            print("import", module, flush=True)
            try:
                importlib.import_module(module)
            except BaseException as error:  # pylint: disable=broad-exception-caught
                traceback.print_exc()
                failures[module] = f"{type(error).__name__}: {error}"
            if float_mode()[0] != mode:
                failures.setdefault(module, FLOAT_MODE_CHANGED)
                ctypes.CDLL("libm.so.6").fesetenv(state)
    return failures


def look_up(references: list[str]) -> dict[str, str]:
    """Each is `module:name`, as in an entry point. The name may be a submodule's."""
    failures = {}
    for reference in references:
        module, _, names = reference.partition(":")
        print("look up", reference, flush=True)
        try:
            path = names.split(".") if names else []
            functools.reduce(getattr, path, __import__(module, fromlist=path[:1]))
        except BaseException as error:  # pylint: disable=broad-exception-caught
            failures[reference] = f"{type(error).__name__}: {error}"
    return failures


def crowd(libraries: list[str], modules: list[str]) -> None:
    """Load what a user's process may have. A Python need not have them all."""
    for library in libraries:
        with suppress(OSError):
            ctypes.CDLL(library, os.RTLD_GLOBAL)
    for module in modules:
        with suppress(ImportError):
            importlib.import_module(module)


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


def installed(path: str) -> str:
    site_packages = os.path.relpath(sysconfig.get_path("platlib"), sys.prefix)
    return f"{sys.prefix}/{path.replace('lib/python*/site-packages', site_packages)}"


def load(library: str) -> str:
    """Return why it fails, or "". A child loads it, since variants of a library may conflict."""
    print("load", library, flush=True)
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # An import may have started threads.
        child = os.fork()
    if child == 0:
        try:
            mode = float_mode()[0]
            ctypes.CDLL(installed(library), os.RTLD_NOW)
            os.write(writing, FLOAT_MODE_CHANGED.encode() * (float_mode()[0] != mode))
        except OSError as error:
            os.write(writing, os.fsencode(str(error).replace(installed(library) + ": ", "")))
        finally:
            os._exit(0)
    os.close(writing)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.set_blocking(reading, False)  # A process that the library started may still hold the pipe.
    with os.fdopen(reading, "rb") as pipe:
        why = (pipe.read() or b"").decode(errors="replace")
    return f"its initialiser ended the process with status {status}" if status else why


def main(task_file: str, report: str) -> None:
    del sys.argv[1:]  # A module may parse them.
    task = json.loads(Path(task_file).read_text(encoding="utf-8"))
    crowd(task["crowd_libraries"], task["crowd_modules"])
    failures = import_all(task["modules"])
    unresolved = look_up(task["references"])
    unloaded = {one: why for one in task["libraries"] if (why := load(one))}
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
    probed |= {"failures": failures, "unresolved": unresolved, "unloaded": unloaded}
    Path(report).write_text(json.dumps(probed), encoding="utf-8")
    print("the imports are done, and Python exits", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
