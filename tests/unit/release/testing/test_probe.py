"""The names that the import test records for a compiled module."""

import os
from types import ModuleType

from wheelyard.release.testing.probe import public_names

CODE = """
import argparse, enum, os
from pathlib import Path
class _Base(int, argparse.HelpFormatter):
    def inherited(self): ...
class Tensor(_Base):
    def shape(self): ...
    def _private(self): ...
class Mode(enum.Enum):
    FAST = 1
class Color:
    __members__ = name = value = RED = 1
LIMIT = 3
"""


def test_own_names_are_listed_and_imported_or_private_ones_are_not():
    module, inner = ModuleType("pkg.ext"), ModuleType("pkg.ext.ops")
    exec(CODE, vars(module))
    module.ops, inner.add, inner.os = inner, lambda: None, os
    inner.add.__module__ = "pkg.ext.ops"
    assert public_names(module, "pkg.ext") == [
        *("Color", "Color.RED", "LIMIT", "Mode", "Mode.FAST"),
        *("Tensor", "Tensor.inherited", "Tensor.shape"),
        *("ops", "ops.add"),
    ]
    module.__all__ = ["LIMIT", "Path"]
    assert public_names(module, "pkg.ext") == ["LIMIT", "Path"]
