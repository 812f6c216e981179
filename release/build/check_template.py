"""Written by wheelyard. It explains a wrong version of a package that was built against."""

import re
from importlib import metadata, util
from pathlib import Path

# The package, the range of versions as text, its bounds, and CUDA's major version.
NEEDS: "list[tuple[str, str, tuple[int, ...], tuple[int, ...], str]]" = []
WHEEL, ADVICE = "", ""


def _cuda_of(package: str) -> str:
    """Read without importing it, which takes seconds."""
    spec = util.find_spec(package)
    path = Path(spec.origin).with_name("version.py") if spec and spec.origin else None
    text = path.read_text(encoding="utf-8") if path and path.exists() else ""
    found = re.search(r"(?m)^cuda\b.*= *['\"](\d+)", text)
    return found[1] if found else ""


def _check(package: str, allowed: str, bounds: "tuple[tuple[int, ...], ...]", cuda: str) -> None:
    try:
        version = metadata.version(package)
    except metadata.PackageNotFoundError:  # It may be there under another name, as tensorflow-cpu.
        if util.find_spec(package.replace("-", "_")):
            return
        version = ""
    numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
    if not version:
        found = "it is not installed"
    elif numbers < bounds[0] or (bounds[1] and numbers >= bounds[1]):
        found = f"{package} {version} is installed"
    elif cuda and (theirs := _cuda_of(package)) not in ("", cuda):
        found = f"{package} {version} is for CUDA {theirs}"
    else:
        return
    built = f"{package}{allowed}" + (f" with CUDA {cuda}" if cuda else "")
    raise ImportError(f"{WHEEL} was built for {built}, but {found}. Install {built}{ADVICE}.")


for _package, _allowed, *_bounds, _cuda in NEEDS:
    _check(_package, _allowed, tuple(_bounds), _cuda)
