"""Import modules and load libraries, on the target's Python: `probe.py TASK REPORT`."""

import ctypes
import importlib
import json
import os
import sys
import sysconfig
import traceback
from pathlib import Path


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
    }
    print("running on glibc", probed["glibc"], "with a GPU" if probed["gpu"] else "without a GPU")
    Path(report).write_text(json.dumps(probed | {"failures": failures}), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
