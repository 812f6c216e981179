"""Run by `own_build.py`: have a project's build backend make a wheel, without compiling.

The arguments are a folder with the backend's packages, the folder for the results, the backend,
the hook, and `backend-path`.
"""

import functools
import importlib
import json
import site
import sys
from pathlib import Path
from typing import Any


def _skip_compiling(found: dict[str, Any]) -> None:
    distribution = importlib.import_module("setuptools.dist").Distribution
    run = distribution.run_command

    def run_command(self: Any, command: str) -> None:
        modules = self.ext_modules or ()
        prefix = f"{self.ext_package}." if self.ext_package else ""
        found["extensions"] = [prefix + one.name for one in modules]
        has_sources = any(one.sources for one in modules)
        found["compiles"] = has_sources or bool(modules and "build_ext" in found["own_commands"])
        if command not in ("build_ext", "build_clib"):
            run(self, command)

    def finalize(self: Any, finish: Any = distribution.finalize_options) -> None:
        found["own_commands"] = list(self.cmdclass)
        finish(self)

    distribution.run_command, distribution.finalize_options = run_command, finalize


def _main(packages: str, out: str, backend: str, hook: str, *backend_path: str) -> None:
    site.addsitedir(packages)
    sys.path[:0] = backend_path
    found: dict[str, Any] = {"extensions": [], "compiles": False, "own_commands": []}
    if Path(packages, "setuptools").is_dir():
        _skip_compiling(found)
    module, _, inner = backend.partition(":")
    hooks = functools.reduce(
        getattr, filter(None, inner.split(".")), importlib.import_module(module)
    )
    if hook == "build_wheel":
        found["wheel"] = hooks.build_wheel(out)
    else:
        found["requires"] = getattr(hooks, hook, list)()
    Path(out, "found.json").write_text(json.dumps(found), encoding="utf-8")


if __name__ == "__main__":
    _main(*sys.argv[1:])
