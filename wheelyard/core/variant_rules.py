"""Refuse `variants` and `build-against` that cannot work, before any download."""

import itertools
import re
from collections import Counter
from pathlib import PurePosixPath

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from wheelyard.core import frameworks, nvidia, variants
from wheelyard.core.config import KEY, Config, DistributionConfig
from wheelyard.core.config_tables import BuildAgainst, Package
from wheelyard.core.errors import ConfigError, suggest
from wheelyard.core.platforms import SYSTEM_LIBSTDCXX_FROM, Platform

_MAX_LABELS = 200
_OUR_TARGETS = re.compile(r"include|platform|python.*|tools.*|version.*|with_.*|cuda_.*")


def key_of(own: DistributionConfig, config: Config) -> str:
    names = (one for one in config.variants if f"{own.variant}.".startswith(f"{one.lower()}."))
    return next((f"variants.{name}." for name in names), "")


def check_packages(entries: BuildAgainst, table: str) -> None:
    for name, package in variants.as_tables(entries).items():
        key, target = f"{KEY}.{table}.{name}", name.replace("-", "_")
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name) or _OUR_TARGETS.fullmatch(target):
            raise ConfigError(key, "cannot be the name of a package here", "Use its name on PyPI.")
        if name in nvidia.LINKABLE:
            raise ConfigError(key, "is one of NVIDIA's libraries", "List it in cuda.libraries.")
        _check_package(package, key)
        if package.stable_abi and canonicalize_name(name) != "torch":
            raise ConfigError(f"{key}.stable-abi", "is only for torch", "Remove it.")


def _check_package(package: Package, key: str) -> None:
    ranges = (package.version,) if isinstance(package.version, str) else package.version
    if not ranges:
        raise ConfigError(key, "is empty", 'Give a range, such as "==2.13.*".')
    for text in (*ranges, package.requirement or ""):
        try:
            SpecifierSet(text)
        except InvalidSpecifier as error:
            advice = 'Write it like ">=2" or "==2.13.*".'
            raise ConfigError(key, f'"{text}" is not a range of versions', advice) from error
    if package.index and not re.fullmatch(r"https?://[^@\s?#]+", package.index):
        advice = "Give its http or https URL, and keep credentials in ~/.netrc."
        raise ConfigError(f"{key}.index", "is not a plain URL", advice)
    if package.stable_abi and not re.fullmatch(r"\d{1,2}\.\d{1,2}", package.stable_abi):
        raise ConfigError(f"{key}.stable-abi", "is not a version", 'Write it like "2.10".')
    for path in (*package.include, *package.libraries):
        if not re.fullmatch(r"\w[\w.*/+-]*", path) or ".." in PurePosixPath(path).parts:
            raise ConfigError(key, f'"{path}" is not a path below site-packages', "Correct it.")


def check_labels(config: Config) -> None:
    keys: dict[str, object] = {"cuda": None, "env": {}, "bazel_flags": (), "per_platform": {}}
    expanded = variants.expand(keys | {"build_against": config.build_against}, config.variants)
    labels = Counter(label for label, _ in itertools.islice(expanded, _MAX_LABELS + 1) if label)
    if labels.total() > _MAX_LABELS:
        problem = f"there are more than {_MAX_LABELS} combinations"
        raise ConfigError(f"{KEY}.variants", problem, "Shorten the lists in build-against.")
    for label, count in labels.items():
        if count > 1:
            advice = "Give each variant its own name, and each range its own first version."
            raise ConfigError(f"{KEY}.variants", f"several have the label {label}", advice)
        if not variants.can_be_folder(label):
            advice = "Use lower-case letters, digits and dots, as in cu129, and no folder's name."
            raise ConfigError(f"{KEY}.variants", f'"{label}" cannot be a label', advice)
    if not config.distributions:
        raise ConfigError(f"{KEY}.exclude-builds", "leaves no build", "Remove an entry.")
    if config.default_variant and config.default_variant.lower() not in config.labels:
        advice = suggest(config.default_variant, config.labels) if labels else "Remove it."
        raise ConfigError(f"{KEY}.default-variant", "is not a variant's whole label", advice)
    whole = (
        msgspec.structs.replace(config, exclude_builds=()).matrix if config.exclude_builds else ()
    )
    for glob in config.exclude_builds:
        if not any(build.matches(glob) for build in whole):
            advice = f"The builds are {', '.join(map(str, whole))}."
            raise ConfigError(f"{KEY}.exclude-builds", f'"{glob}" matches no build', advice)


def check_combination(own: DistributionConfig) -> None:
    where = f" in the variant {own.variant}" if own.variant else ""
    for entry in own.against:
        key = f"{KEY}.build-against.{entry.name}"
        if not entry.framework.include:
            advice = f"{suggest(entry.name, frameworks.KNOWN)} Or name its folders in `include`."
            raise ConfigError(key, "is not a package that wheelyard knows", advice)
        if not entry.shares_cxx_runtime:
            continue
        if own.cxx_runtime == "static":
            problem = f'needs the system\'s C++ runtime{where}, and cxx-runtime is "static"'
            raise ConfigError(key, problem, "Remove cxx-runtime.")
        for old in (one for one in own.target_platforms if one.glibc < SYSTEM_LIBSTDCXX_FROM):
            newer = Platform(SYSTEM_LIBSTDCXX_FROM, old.arch)
            problem = f"cannot share its C++ runtime on {old}{where}"
            raise ConfigError(key, problem, f"Use {newer}, which its own wheels need too.")
