"""Refuse what PyPI is known to refuse, while the version can still be changed."""

import filecmp
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from wheelyard.core import console
from wheelyard.core.config import KEY, bytes_in
from wheelyard.core.config_tables import Publish
from wheelyard.core.errors import CheckError
from wheelyard.release.dist.files import identify

_NOTHING_SENT = "Nothing was published or uploaded."
_MAX_WHEEL_NAME_BYTES = 255 - len(".metadata")
_MACS = "x86_64|arm64|universal2?|intel|i386|ppc(64)?|fat(3|64)?"
_PLATFORMS = (
    "any",
    "win32|win_(amd64|arm64|ia64)",
    "linux_armv[67]l",
    "manylinux(1|2010)_(x86_64|i686)",
    "manylinux2014_(x86_64|i686|aarch64|armv7l|ppc64|ppc64le|s390x)",
    r"manylinux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64|ppc64le|s390x|riscv64)",
    r"musllinux_\d+_\d+_(x86_64|i686|aarch64|armv7l|ppc64le|s390x|riscv64)",
    # macOS went from 15 to 26. Later ones are presumed, so that a new one blocks no release.
    rf"macosx_(10_\d+|(1[1-5]|2[6-9]|[3-9]\d)_0)_({_MACS})",
    r"ios_\d+_\d+_(arm64|x86_64)_iphone(os|simulator)",
    r"android_\d+_(arm64_v8a|armeabi_v7a|x86|x86_64)",
    r"pyemscripten_\d+_\d+_wasm32",
)


def require_public_version(version: Version) -> None:
    if version.local:
        advice = f"Remove +{version.local}, or put it in the distribution's name. {_NOTHING_SENT}"
        raise CheckError(f"PyPI refuses the local version {version}", advice)


def require_acceptable(paths: Sequence[Path], settings: Publish) -> None:
    """Check one release's wheels and sdists. Files that share a problem share its line."""
    from wheelyard.release.publish.pypi import archives

    limit, found = bytes_in(settings.pypi_max_size) or 0, dict[str, list[str]]()
    for path in paths:
        problems = [*_name_problems(path.name), *archives.problems(path)]
        if (size := path.stat().st_size) > limit:
            problems.append(
                f"it has {size:,} bytes, above the limit of {settings.pypi_max_size}. "
                f"If PyPI has raised your project's limit, set {KEY}.publish.pypi-max-size."
            )
        for problem in dict.fromkeys(problems):
            found.setdefault(problem, []).append(path.name)
    lines = []
    for problem, (first, *others) in found.items():
        where = f"{first} and {len(others)} more" if others else first
        lines.append(f"{where}: {problem}")
    lines += _clashes(paths)
    if lines:
        lines = ["PyPI would refuse this release:", *map(console.sanitize, lines)]
        raise CheckError("\n".join(lines), _NOTHING_SENT)


def _clashes(paths: Sequence[Path]) -> Iterator[str]:
    for one, other in itertools.combinations(paths, 2):
        both = f"{one.name} and {other.name}"
        are_sdists = ".whl" not in (one.suffix, other.suffix)
        if are_sdists and identify(one.name) == identify(other.name):
            yield f"{both}: a version can have only one sdist. Leave one out."
        elif filecmp.cmp(one, other, shallow=False):
            yield f"{both}: they have the same bytes. Give one wheel both tags, with `wheel tags`."


def _name_problems(name: str) -> Iterator[str]:
    project, version = identify(name)
    if version.local:
        yield (
            f"it has the local version {version}. "
            f"Remove +{version.local}, or put it in the distribution's name."
        )
    prefix = project.replace("-", "_") + "-"
    if not name.endswith(".whl"):
        if name != (expected := f"{prefix}{version}.tar.gz"):
            yield f"its name must be {expected}. Build it with a current build backend."
        return
    if not name.startswith(prefix):
        yield f"its name must start with {prefix}. Build it with a current build backend."
    if len(name.encode()) > _MAX_WHEEL_NAME_BYTES:
        yield f"its name is past the limit of {_MAX_WHEEL_NAME_BYTES} bytes. Give it fewer tags."
    for platform in sorted({tag.platform for tag in parse_wheel_filename(name)[3]}):
        if not any(re.fullmatch(pattern, platform) for pattern in _PLATFORMS):
            yield f"PyPI takes no wheel for {platform}. {_advice_for(platform)}"


def _advice_for(platform: str) -> str:
    if mac := re.fullmatch(r"macosx_(\d+)_[1-9]\d*_.*", platform):
        return f"From macOS 11 on, the minor version is 0: set MACOSX_DEPLOYMENT_TARGET={mac[1]}.0."
    if platform.startswith("linux_"):
        return "Build a manylinux or musllinux wheel."
    return "Leave the wheel out, or correct its tag."
