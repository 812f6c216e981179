"""Keep the licence texts of an installed component, for the wheels that get its libraries."""

import shutil
from collections.abc import Iterable
from pathlib import Path

_FOLDER = ".wheelyard-licenses"
_WANTED = ("binutils_impl_", "cuda-cudart-static-", "llvm-openmp-")


def keep_from_packages(packages: Iterable[Path], folder: Path) -> None:
    """conda does not install the texts in a package's `info/`."""
    for package in packages:
        if package.name.startswith(_WANTED):
            name = package.name.rsplit("-", 2)[0].partition("_")[0]
            _keep(filter(Path.is_file, package.glob("info/licenses/**/*")), folder / _FOLDER / name)


def keep_from_prefix(folder: Path) -> None:
    """Call this before the unused parts of a prefix are removed."""
    _keep(folder.glob("share/licenses/gcc/*"), folder / _FOLDER / "gcc")


def of_package(folder: Path, name: str) -> list[Path]:
    return sorted((folder / _FOLDER / name).iterdir())


def of_gcc(folder: Path) -> list[Path]:
    """GCC's package has only the runtime exception. binutils has the GPL that it amends."""
    return [folder / _FOLDER / "binutils/COPYING3", *of_package(folder, "gcc")]


def of_libquadmath(folder: Path) -> list[Path]:
    """It is under the LGPL, version 2.1 or any later one. These are version 3."""
    return [folder / _FOLDER / "binutils" / name for name in ("COPYING3", "COPYING3.LIB")]


def _keep(texts: Iterable[Path], folder: Path) -> None:
    for text in list(texts):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(text, folder / text.name)
