"""Refuse a checkout without symlinks, from which setuptools would build half a package."""

import sys
from pathlib import Path

from setuptools import setup

for name in ("ci", "release", "toolchains"):
    if not Path(__file__).with_name("wheelyard").joinpath(name).is_dir():
        sys.exit(
            f"error: wheelyard/{name} must be a symlink, but this checkout has none. Run:\n"
            "  git config core.symlinks true\n"
            "  git checkout -- wheelyard/ci wheelyard/release wheelyard/toolchains\n"
            "On Windows, symlinks need Developer Mode."
        )

setup()
