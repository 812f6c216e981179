"""Imports an extension, and writes its stub among the runfiles."""

import importlib
import sys
from pathlib import Path

library = Path(sys.argv[1])
sys.path.insert(0, str(library.parent))
names = (name for name in dir(importlib.import_module(library.stem)) if "__" not in name)
library.with_suffix(".pyi").write_text("".join(f"{name}: str\n" for name in names))
library.with_name("py.typed").touch()
library.with_name("inner").mkdir(exist_ok=True)
library.with_name("inner").joinpath("__init__.pyi").touch()
