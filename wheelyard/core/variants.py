"""Expand `variants`, and the lists in `build-against`, into one set of keys for each label.

A new dimension of the matrix is a field of `Variant`. Each label is built, tested, compared and
indexed apart, so no other code needs to know of it.
"""

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelyard.core import frameworks
from wheelyard.core.config_tables import BuildAgainst, Cuda, Package, Variant

DEFAULT_GPUS = ("sm_75", "sm_80", "sm_90")
_TAKEN_FOLDERS = ("buildid", "index.html", "latest", "nightly", "older", "simple")
_Table = TypeVar("_Table", Cuda, Package)


def expand(
    keys: Mapping[str, Any], variants: Mapping[str, Variant]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each label, which is "" for a project with neither, and its config's keys."""
    for name, variant in (variants or {"": Variant()}).items():
        own = _overridden(keys, variant)
        if name and own["cuda"] and not own["cuda"].archs:
            own["cuda"] = msgspec.structs.replace(own["cuda"], archs=DEFAULT_GPUS)
        packages: dict[str, Package] = own["build_against"]
        lists = {
            key: one.version for key, one in packages.items() if isinstance(one.version, tuple)
        }
        for ranges in itertools.product(*lists.values()):
            chosen = dict(zip(lists, ranges, strict=True))
            parts = [name.lower(), *itertools.starmap(frameworks.label_of, chosen.items())]
            single = {k: msgspec.structs.replace(packages[k], version=v) for k, v in chosen.items()}
            yield ".".join(filter(None, parts)), own | {"build_against": packages | single}


def can_be_folder(label: str) -> bool:
    """Whether a label can name an index beside a destination's other folders."""
    try:
        return not Version(label)
    except InvalidVersion:
        is_normal = re.fullmatch(r"[a-z0-9]+(\.([1-9]\d*|0|\d*[a-z][a-z0-9]*))*", label)
        return bool(is_normal) and label not in _TAKEN_FOLDERS


def _overridden(keys: Mapping[str, Any], variant: Variant) -> dict[str, Any]:
    given = msgspec.structs.asdict(variant)
    own = dict(keys) | {key: value for key, value in given.items() if value is not None}
    if isinstance(variant.cuda, Cuda):
        own["cuda"] = _merged(keys["cuda"] or Cuda(), variant.cuda)
    own["cuda"] = own["cuda"] or None
    own["build_against"] = shared = as_tables(keys["build_against"])
    for name, package in as_tables(variant.build_against).items():
        shared[name] = _merged(shared.get(name, Package()), package)
    own["env"] = keys["env"] | variant.env
    own["bazel_flags"] = keys["bazel_flags"] + variant.bazel_flags
    own["per_platform"] = {
        platform: msgspec.structs.replace(
            one, bazel_flags=one.bazel_flags + variant.bazel_flags, env=one.env | variant.env
        )
        for platform, one in keys["per_platform"].items()
    }
    return own


def as_tables(entries: BuildAgainst) -> dict[str, Package]:
    return {
        canonicalize_name(name): one if isinstance(one, Package) else Package(one)
        for name, one in entries.items()
    }


def _merged(shared: _Table, own: _Table) -> _Table:
    defaults, given = (msgspec.structs.asdict(one) for one in (type(own)(), own))
    changes = {key: value for key, value in given.items() if value != defaults[key]}
    return msgspec.structs.replace(shared, **changes)
