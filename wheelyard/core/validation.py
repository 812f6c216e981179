"""Parse `[tool.wheelyard]`, and check the rules that its types cannot express."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidName, canonicalize_name

from wheelyard.core import cpus, nvidia, placeholders, tables, variant_rules
from wheelyard.core.config import BACKEND, KEY, OLDEST_CLANG, Config, Overrides, bytes_in, is_label
from wheelyard.core.config_tables import (
    Cuda,
    Glibc,
    Options,
    RemoteCache,
    RemoteExecution,
    Variant,
    WheelTest,
)
from wheelyard.core.errors import ConfigError, suggest
from wheelyard.core.platforms import (
    PREBUILT_TAGS,
    PYTHONS,
    SYSTEM_LIBSTDCXX_FROM,
    Platform,
    platforms_named,
)

_RESERVED_CONFIGURE_FLAGS = ("--prefix", "--host", "--build", "--with-headers", "CC", "BUILD_CC")
_COMPILER_VERSION = r"\d{1,3}(\.\d{1,3}){0,2}"
_MAX_JOBS = 5000  # Bazel's own limit.
_ADD_AN_ENTRY = "Give it at least one entry."
_CHOOSE_ONE_SOURCE = "Give `files` to pack, or the `target` or the `command` that makes a wheel."


def parse(table: object) -> Config:
    config = tables.convert(table, Config, KEY)
    _check_pythons(config.pythons, "pythons")
    _check_glibcs(config)
    _check_wheel_options(config, config, "")
    _check_names(config.wheels)
    variant_rules.check_packages(config.build_against, "build-against")
    for name, variant in config.variants.items():
        _check_variant(variant, config, f"variants.{name}.")
    for name, overrides in config.wheels.items():
        _check_wheel_options(overrides, config, f"wheels.{name}.")
        key = f"wheels.{name}.project"
        for shared in overrides.project.keys() & {"name", "version", "dynamic"}:
            advice = "The table's key is the name, and a release has one version."
            raise ConfigError(f"{KEY}.{key}.{shared}", "cannot be set here", advice)
        adopts = overrides.adopts if overrides.defines_wheel else config.adopts
        is_used = not (overrides.project and adopts)
        _require(is_used, key, "is for a wheel made of `files`", "An adopted wheel has its own.")
    variant_rules.check_labels(config)
    for full_name, own in config.distributions.items():
        name = full_name.partition("+")[0]
        key = f"wheels.{name}." if name else ""
        if own.cuda:
            _check_cuda(own.cuda, variant_rules.key_of(own, config) or key, is_whole=True)
        variant_rules.check_combination(own)
        advice = "A target or a command packs its own stubs."
        _require(not (own.stubgen and own.adopts), f"{key}stubgen", "needs `files`", advice)
        writes_out = not own.command or "out" in own.placeholders
        advice = 'Tell it where the wheel goes, as in "--dist-dir={out}".'
        _require(writes_out, f"{key}command", "is not given {out}", advice)
        has_toolkit = own.cuda or not own.placeholders & {"cuda", "cuda-version"}
        _require(
            bool(has_toolkit), f"{key}cuda", "missing, but {cuda} is used", "Set cuda.version."
        )
    _check_compiler(config)
    _check_publishing(config)
    _check_remote(config)
    return config


def require_wheel(config: Config) -> None:
    """Require `files`, `target` or `command`. Only the tasks that build a wheel call this."""
    listed = "".join(f"\n- {question}" for question in config.unanswered)
    _require(
        not listed, "unanswered", f"has open questions:{listed}", "Settle each, and remove it."
    )
    for full_name, own in config.distributions.items():
        name = full_name.partition("+")[0]
        _require(
            own.defines_wheel,
            f"wheels.{name}.files" if name else "files",
            "missing",
            _CHOOSE_ONE_SOURCE,
        )


def require_own_backend(config: Config, pyproject: Mapping[str, object]) -> None:
    """For `sdist`. Another backend would build a different wheel from it, or none."""
    has_command = any(own.command for own in config.distributions.values())
    advice = "Make it with your own backend, and add it with `release --include`."
    _require(not has_command, "sdist", "does not go with `command`", advice)
    match pyproject:
        case {"build-system": {"build-backend": str() as backend}} if backend == BACKEND:
            return
    problem = f'needs build-backend = "{BACKEND}" in [build-system]'
    raise ConfigError(f"{KEY}.sdist", problem, "Add that, or remove the key.")


def _check_pythons(pythons: tuple[str, ...], key: str) -> None:
    _require(bool(pythons), key, "is empty", _ADD_AN_ENTRY)
    for python in pythons:
        choices = f"Choose from: {', '.join(PYTHONS)}."
        _require(python in PYTHONS, key, f'"{python}" is not supported', choices)


def _check_variant(variant: Variant, config: Config, key: str) -> None:
    if variant.pythons is not None:
        _check_pythons(variant.pythons, f"{key}pythons")
    _check_hardware(variant, config, key)
    _check_options(Options(variant.bazel_flags, variant.env), key)
    variant_rules.check_packages(variant.build_against, f"{key}build-against")
    for name, version in (("gcc", variant.gcc), ("clang", variant.clang)):
        _match(_COMPILER_VERSION, version or "1", key + name, "14.3")


def _check_names(names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        try:
            other = seen.setdefault(canonicalize_name(name, validate=True), name)
        except InvalidName as error:
            advice = "Name the table after the distribution, as users will `pip install` it."
            raise ConfigError(f"{KEY}.wheels", str(error), advice) from error
        _require(other == name, "wheels", f"{other} and {name} are one name to pip", "Rename one.")


def _check_hardware(table: Config | Overrides | Variant, config: Config, key: str) -> None:
    if table.platforms is not None:
        _require(bool(table.platforms), f"{key}platforms", "is empty", _ADD_AN_ENTRY)
        _check_platforms(table.platforms, config, f"{key}platforms")
    _check_cpus([table.cpu] if isinstance(table.cpu, str) else table.cpu or (), f"{key}cpu")
    _require(table.cuda is not True, f"{key}cuda", "cannot be true", "Give a table, or false.")
    if isinstance(table.cuda, Cuda):
        _check_cuda(table.cuda, key, is_whole=not config.variants)


def _check_wheel_options(table: Config | Overrides, config: Config, key: str) -> None:
    _check_hardware(table, config, key)
    sources = [source for source in ("files", "target", "command") if getattr(table, source)]
    _require(
        len(sources) < 2, key + " and ".join(sources), "cannot go together", _CHOOSE_ONE_SOURCE
    )
    for place, source in table.files.items():
        _check_file_entry(f'{key}files."{place}"', place, source)
    if table.target:
        _check_target(table.target, f"{key}target")
    if table.command:
        _check_command(table.command, f"{key}command")
    for label in table.stubgen or ():
        _check_target(label, f"{key}stubgen")
    if table.abi3_from is not None:
        choices = [python for python in PYTHONS if not python.endswith("t")]
        problem, advice = f'cannot be "{table.abi3_from}"', f"Choose from: {', '.join(choices)}."
        _require(table.abi3_from in choices, f"{key}abi3-from", problem, advice)
    _check_requirements(table.requires or (), f"{key}requires")
    _check_requirements(table.py_test_requires or (), f"{key}py-test-requires")
    if before := table.before_build:
        _check_command(before.command, f"{key}before-build.command")
        _check_requirements(before.requires, f"{key}before-build.requires")
    _check_options(table, key)
    for name, options in table.per_platform.items():
        _platforms(name, f"{key}per-platform")
        _check_options(options, f"{key}per-platform.{name}.")
    if table.max_size is not None:
        is_size = bool(bytes_in(table.max_size))
        _require(is_size, f"{key}max-size", "is not a size", 'Write it like "100 MiB".')
    for library, folder in table.external_libraries.items():
        advice = 'Give its folder below site-packages, or "" if the system has it.'
        where = f'{key}external-libraries."{library}"'
        _require(_stays_inside(folder), where, "is not a relative path", advice)
    if table.wheel_test:
        _check_wheel_test(table.wheel_test, f"{key}try")


def _check_cpus(names: Iterable[str], key: str) -> None:
    levels = ", ".join(level for of_arch in cpus.LEVELS.values() for level in of_arch)
    archs = []
    for name in names:
        if (cpu := cpus.parse(name)) is None:
            advice = f'Choose from: {levels}. Add an extension as in "armv8.2-a+dotprod".'
            raise ConfigError(f"{KEY}.{key}", f'"{name}" is not a known CPU level', advice)
        _require(cpu.arch not in archs, key, f"names two CPUs for {cpu.arch}", "Keep one.")
        archs.append(cpu.arch)


def _check_cuda(cuda: Cuda, key: str, *, is_whole: bool) -> None:
    """Unless it `is_whole`, a variant may supply the rest."""
    if is_whole:
        _require(bool(cuda.version), f"{key}cuda.version", "missing", "Add this key.")
        _require(bool(cuda.archs), f"{key}cuda.archs", "missing", 'List one, such as "sm_80".')
    _match(r"\d+\.\d+", cuda.version or "0.0", f"{key}cuda.version", "12.9")
    for arch in cuda.archs:
        _match(r"(?i)sm_\d{2,3}[af]?", arch, f"{key}cuda.archs", "sm_80")
    for family in (one for one in cuda.capabilities if one.endswith("f")):
        problem = f"nvcc cannot compile for both sm_{family[:-1]} and sm_{family}"
        advice = (
            f"Keep one. sm_{family} also runs on that GPU, but gives no PTX for other families."
        )
        _require(family[:-1] not in cuda.capabilities, f"{key}cuda.archs", problem, advice)
    key += "cuda.libraries"
    _check_requirements(cuda.libraries, key)
    for wanted in map(Requirement, cuda.libraries):
        is_plain = not (wanted.extras or wanted.marker or wanted.url)
        _require(is_plain, key, f'"{wanted}" is not valid', 'Write "cudnn" or "cudnn==9.10.*".')
        problem, advice = f'"{wanted.name}" is not supported', ", ".join(nvidia.LINKABLE)
        _require(wanted.name.lower() in nvidia.LINKABLE, key, problem, f"Choose from: {advice}.")
    is_distinct = len(cuda.library_versions) == len(cuda.libraries)
    _require(is_distinct, key, "names a library twice", "Remove one entry.")


def _check_compiler(config: Config) -> None:
    _match(_COMPILER_VERSION, config.gcc, "gcc", "14.3")
    if config.clang is not None:
        _match(_COMPILER_VERSION, config.clang, "clang", "21")
        uses_clang = any(one.compiler == "clang" for one in config.distributions.values())
        _require(uses_clang, "clang", "has no effect", 'Set compiler = "clang".')
        is_supported = int(config.clang.partition(".")[0]) >= OLDEST_CLANG
        _require(is_supported, "clang", "is too old", f'Choose "{OLDEST_CLANG}" or later.')
    if config.cxx_runtime != "bundled":
        problem, advice = 'has no effect with compiler = "project"', "Link it in your toolchain."
        _require(not config.uses_project_compiler, "cxx-runtime", problem, advice)
    for platform in config.target_platforms:
        _require(
            config.cxx_runtime != "system" or platform.glibc >= SYSTEM_LIBSTDCXX_FROM,
            "cxx-runtime",
            f'cannot be "system" on {platform}: that tag allows a libstdc++ from before the C++11 '
            "ABI, which cannot share strings or locales with today's",
            f"Use {Platform(SYSTEM_LIBSTDCXX_FROM, platform.arch)}, or remove the key.",
        )


def _check_options(options: Options, key: str) -> None:
    for flag in options.bazel_flags:
        advice = 'Give each flag as one word: "--copt=-O3".'
        _require(flag.isprintable(), f"{key}bazel-flags", f"{flag!r} is not one line", advice)
        two_flags = re.match(r"--?[^=\s]+\s", flag)
        _require(not two_flags, f"{key}bazel-flags", f'"{flag}" is several words', advice)
    for name, value in options.env.items():
        _match(r"[A-Za-z_]\w*", name, f"{key}env", "PYTHON_BIN_PATH")
        _require("\0" not in value, f"{key}env.{name}", "holds a null character", "Remove it.")
    placeholders.require_known(options.bazel_flags, f"{KEY}.{key}bazel-flags")
    placeholders.require_known(options.env.values(), f"{KEY}.{key}env")


def _check_command(words: tuple[str, ...], key: str) -> None:
    _require(bool(words and words[0]), key, "is empty", "Name a program.")
    _require("\0" not in "".join(words), key, "holds a null character", "Remove it.")
    _require_split_command(words, key)
    placeholders.require_known(words, f"{KEY}.{key}")


def _require_split_command(words: tuple[str, ...], key: str) -> None:
    advice = 'No shell reads it. Give each word as its own string: ["python", "-m", "pytest"].'
    _require(len(words) != 1 or " " not in words[0], key, "is one word with spaces in it", advice)


def _check_requirements(requirements: Iterable[str], key: str) -> None:
    for requirement in requirements:
        try:
            Requirement(requirement)
        except InvalidRequirement as error:
            raise ConfigError(f"{KEY}.{key}", str(error)) from error


def _check_glibcs(config: Config) -> None:
    described: dict[Platform, str] = {}
    for name, glibc in config.glibc.items():
        for platform in _platforms(name, "glibc"):
            other = described.setdefault(platform, name)
            problem = f"{other} and {name} both describe {platform}"
            _require(other == name, "glibc", problem, "Give each architecture one table.")
        _check_glibc(glibc, f"glibc.{name}")


def _check_platforms(names: Iterable[str], config: Config, key: str) -> None:
    for name in names:
        for platform in _platforms(name, key):
            exists = platform == platform.prebuilt or bool(config.glibc_of(platform).source)
            advice = (
                f"Choose {platform.prebuilt}, "
                f"or give the glibc's `source` and `sha256` in [{KEY}.glibc.{platform}]."
            )
            _require(exists, key, f"{platform} has no prebuilt glibc", advice)


def _platforms(name: str, key: str) -> list[Platform]:
    named = platforms_named(name)
    _require(
        bool(named), key, f'"{name}" is not a supported platform', suggest(name, PREBUILT_TAGS)
    )
    return named


def _check_glibc(glibc: Glibc, key: str) -> None:
    for patch in glibc.series:
        _require_relative(patch, key, f'the patch "{patch}"')
    if not glibc.source:
        only_patches = glibc == Glibc(glibc.patches)
        advice = "Name a tarball, or keep only `patches` for the prebuilt glibc."
        _require(only_patches, f"{key}.source", "missing", advice)
        return
    is_hash = re.fullmatch(r"[0-9a-fA-F]{64}", glibc.sha256) is not None
    _require(is_hash, f"{key}.sha256", "is not 64 hex digits", "Give the tarball's sha256sum.")
    for flag in glibc.configure:
        is_free = flag.partition("=")[0] not in _RESERVED_CONFIGURE_FLAGS
        _require(is_free, f"{key}.configure", f'wheelyard sets "{flag}" itself', "Remove it.")


def _check_remote(config: Config) -> None:
    if cache := config.remote_cache:
        _check_server(cache, "remote-cache", "grpcs?|https?|gs")
    if (execution := config.remote_execution) is None:
        return
    key = "remote-execution"
    _check_server(execution, key, "grpcs?")
    has_jobs = execution.jobs is None or 1 <= execution.jobs <= _MAX_JOBS
    _require(has_jobs, f"{key}.jobs", "is out of range", f"Choose from 1 to {_MAX_JOBS}.")
    for name, value in execution.properties.items():
        _match(r"[!-<>-~]+", name, f"{key}.properties", "OSFamily")
        _require(value.isprintable(), f"{key}.properties.{name}", "is not one line", "Correct it.")
    if cache:
        is_same_service = cache.url.lower().startswith("grpc") and cache.instance in (
            "",
            execution.instance,
        )
        problem = "must be the gRPC cache of remote-execution, with the same instance"
        _require(
            is_same_service,
            "remote-cache",
            problem,
            "Remove it. The execution service is a cache too.",
        )


def _check_server(server: RemoteCache | RemoteExecution, table: str, schemes: str) -> None:
    key = f"{table}.url"
    advice = "Give Bazel a --credential_helper or --remote_header in ~/.bazelrc."
    _require("@" not in server.url, key, "holds credentials", advice)
    _match(rf"(?i)({schemes})://\w[!-~]*", server.url, key, "grpcs://cache.example.com")
    try:
        _ = urlsplit(server.url).port
    except ValueError as error:
        raise ConfigError(f"{KEY}.{key}", f'"{server.url}" is not valid: {error}') from error
    _match(r"[ -~]*", server.instance, f"{table}.instance", "main")


def _check_publishing(config: Config) -> None:
    _require(bool(config.publish.to), "publish.to", "is empty", "Name a folder or a gs:// URL.")
    is_size = bool(bytes_in(config.publish.pypi_max_size))
    _require(is_size, "publish.pypi-max-size", "is not a size", 'Write it like "100 MiB".')
    if pattern := config.publish.nightly_name:
        key, advice = "publish.nightly-name", 'Write it like "{name}-nightly".'
        is_name = re.fullmatch(r"(?a)[^\W_]([\w.-]*[^\W_])?", pattern.replace("{name}", "a"))
        _require(bool(is_name), key, "is not a package's name", advice)
        is_apart = "{name}" in pattern or len(config.wheels) < 2
        _require(is_apart, key, "would give several distributions one name", advice)
    if source := config.version:
        advice = "Set either version.file, or version.git-tag = true."
        is_one = not (source.file or source.pattern) if source.git_tag else bool(source.file)
        _require(is_one, "version", "needs one source", advice)
    if config.publish.require_gpu:
        key = "publish.require-gpu"
        with_cuda = [own for own in config.distributions.values() if own.cuda]
        _require(bool(with_cuda), key, "needs CUDA", "Set cuda.version, or remove the key.")
        has_commands = all(own.wheel_test.command for own in with_cuda)
        _require(has_commands, key, "needs a test command", "Set try.command.")
        for glob in config.publish.gpu_globs:
            advice = f"The builds are {', '.join(map(str, config.matrix))}."
            matches = any(build.matches(glob) for build in config.matrix)
            _require(matches, key, f'"{glob}" matches no build', advice)


def _check_file_entry(key: str, place: str, source: str) -> None:
    _require(_stays_inside(place), key, "is outside the wheel", "Use a relative path, with `/`.")
    _require(bool(source), key, "is empty", "Name a source path or a Bazel label.")
    if is_label(source):
        _check_target(source, key)
    else:
        _require_relative(source, key, f'"{source}"')


def _check_target(label: str, key: str) -> None:
    _require(is_label(label), key, f'"{label}" is not a label', 'Write it like "//python:wheel".')
    wildcard = re.search(r"(\.\.\.|:\*|:all|:all-targets)$", label)
    _require(not wildcard, key, f'"{label}" is a pattern', "Name one target.")


def _check_wheel_test(test: WheelTest, key: str) -> None:
    for source in test.sources:
        advice = "Write a path below pyproject.toml, with `/`."
        _require(
            _stays_inside(source), f"{key}.sources", f'"{source}" is not in the project', advice
        )
    _check_requirements(test.requires, f"{key}.requires")
    _require_split_command(test.command, f"{key}.command")
    own_report = any(word.startswith(("--junitxml", "--junit-xml")) for word in test.command)
    advice = "Remove the flag. The cases are in wheelyard-artifacts/junit.xml."
    _require(not own_report, f"{key}.command", "would hide its report from wheelyard", advice)


def _require_relative(path: str, key: str, called: str) -> None:
    advice = "Write a path relative to pyproject.toml, with `/`."
    _require(_is_relative(path), key, f"{called} is not a relative path", advice)


def _is_relative(path: str) -> bool:
    return not path.startswith("/") and "\\" not in path and path.isprintable()


def _stays_inside(path: str) -> bool:
    return _is_relative(path) and ".." not in PurePosixPath(path).parts


def _match(pattern: str, value: str, key: str, example: str) -> None:
    matches = re.fullmatch(pattern, value, re.ASCII) is not None
    _require(matches, key, f'"{value}" is not valid', f'Write it like "{example}".')


def _require(condition: bool, key: str, problem: str, advice: str) -> None:
    if not condition:
        raise ConfigError(f"{KEY}.{key}", problem, advice)
