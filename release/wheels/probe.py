"""The import test. It runs alone, on the target's Python: `probe.py REPORT MODULE...`."""

import ctypes
import importlib
import json
import os
import sys
from pathlib import Path


def sees_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def main(report: str, *modules: str) -> None:
    for module in modules:
        importlib.import_module(module)
        print("imported", module, flush=True)
    mappings = os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines()
    mapped = {Path(line.split(maxsplit=5)[-1]) for line in mappings}
    facts = {
        "glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc "),
        "libc_files": [
            str(path) for path in mapped if path.name.startswith(("libc-2.", "libc.so"))
        ],
        "gpu": sees_gpu(),
        "gil": getattr(sys, "_is_gil_enabled", lambda: True)(),
    }
    print(json.dumps(facts))
    Path(report).write_text(json.dumps(facts), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
