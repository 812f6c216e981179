"""Inspect and redirect where the linted code's imports are looked for."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from wheelyard.ci.lint.engine.linter import Linter


def editable_mappings() -> Iterator[dict[str, str]]:
    """Yield the tables of setuptools' editable finders, which astroid follows."""
    for finder in sys.meta_path:
        if getattr(finder, "__name__", "") == "_EditableFinder":
            yield sys.modules[finder.__module__].MAPPING


def redirect(linter: Linter, repository: Path, checkout: Path) -> None:
    """Make every import that would reach `repository` reach `checkout` instead."""
    environment = Path(sys.prefix).resolve()

    def redirected(entry: str) -> str:
        path = Path(entry).resolve()
        installed = environment.is_relative_to(repository) and path.is_relative_to(environment)
        if path.is_relative_to(repository) and not installed:
            return str(checkout / path.relative_to(repository))
        return entry

    sys.path[:] = map(redirected, sys.path)
    linter.config.source_roots = [redirected(root) for root in linter.config.source_roots]
    for mapping in editable_mappings():
        mapping.update({name: redirected(path) for name, path in mapping.items()})
    os.chdir(redirected("."))
    linter.reporter.path_strip_prefix = f"{Path.cwd()}{os.sep}"
