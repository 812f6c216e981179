"""Drafts the whole config from the findings."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from wheelyard.ci.init import bazel_tests, matrix, metadata, wheel_tests
from wheelyard.ci.init.draft import Draft, line, toml
from wheelyard.ci.init.findings import Findings
from wheelyard.ci.init.stated import valid_requirements, words_of
from wheelyard.ci.init.targets import Rule
from wheelyard.core.config import ALL_TESTS, KEY, VersionSource
from wheelyard.core.platforms import Arch, host_arch
from wheelyard.release.audit.problems import short_list


def compose(found: Findings) -> Draft:
    draft = Draft()
    pythons, is_current = matrix.pythons_of(found, draft)
    draft.set("pythons", pythons)
    draft.set("platforms", [f"manylinux_2_17_{arch}" for arch in Arch])
    matrix.add_abi(found, draft, pythons)
    has_cuda = matrix.add_cuda(found, draft)
    draft.keys.append('# publish.to = "gs://BUCKET/PREFIX"  # Default: releases/ in the project.')
    requires = wheel_tests.requirements(found.stated, with_versions=is_current)
    _add_tests(found, draft, pythons[0], requires, has_cuda=has_cuda)
    if found.target:
        _add_target(found, draft, found.target)
    elif found.by_setup:
        _add_setup(found, draft)
    else:
        _add_files(found, draft)
    metadata.add_tag_prefix(found, draft)
    _add_try(found, draft, requires)
    for rule in found.wheels.incomplete if not found.target else ():
        draft.notes.append(
            f"{rule.label} is not used, because it leaves its extension out. A py_package among "
            "its deps would pack it."
        )
    if native := [one.label for one in found.closure if "-march=native" in one.values("copts")]:
        draft.notes.append(
            f"{native[0]} compiles with -march=native. Remove that, or the wheel runs only on this "
            "processor."
        )
    return draft


def _add_tests(
    found: Findings, draft: Draft, python: str, requires: Sequence[str], *, has_cuda: bool
) -> None:
    stated = found.stated
    choice = bazel_tests.choose(stated, found.targets, python, has_cuda=has_cuda)
    if choice.native != list(ALL_TESTS):
        draft.set("tests", choice.native)
    for arch in (one for one in Arch if one != host_arch() and choice.emulated != choice.native):
        draft.set(f"per-platform.manylinux_2_17_{arch}.tests", choice.emulated)
    for reason, labels in choice.left_out.items():
        draft.notes.append(f"Tests are left out, because {reason}: {short_list(labels)}.")
    if broken := [f"//{package}" for package in sorted(found.targets.broken_packages)]:
        draft.notes.append(f"Bazel cannot load {short_list(broken)}. `bazel query` tells why.")
    needed = valid_requirements([*found.stated.dependencies, *requires])
    if choice.has_undeclared_packages and needed:
        draft.set("py-test-requires", needed)
    elif choice.uses_pip and python in ("3.10", "3.11"):
        why = "The Python that rules_python downloads comes with it."
        draft.set("py-test-requires", ["setuptools<81"], why)


def _add_target(found: Findings, draft: Draft, target: Rule) -> None:
    version = target.value("version")
    draft.set("target", target.label, "It makes the wheel.")
    if others := found.wheels.useful[1:]:
        draft.keys += [f"# {line('target', one.label)}" for one in others]
        draft.notes.append(
            f"{len(others) + 1} targets make a wheel, and {target.label} was chosen. To release "
            f"several, give each a table [{KEY}.wheels.NAME]."
        )
    variables = re.findall(r"\$\((\w+)\)", " ".join([version, *target.values("cmd")]))
    versions = [name for name in variables if "VERSION" in name]
    flags = [f"--define={name}={{version}}" for name in versions if name != "VERSION"]
    if "{BUILD_EMBED_LABEL}" in version and target.value("stamp") != "1":
        flags.append("--stamp")
    if flags:
        draft.set("bazel-flags", flags)
    is_given = (versions and not target.values("toolchains")) or "{BUILD_EMBED_LABEL}" in version
    if is_given and "version" not in found.stated.table("project"):
        metadata.add_version(
            draft,
            found.stated.version(found.stated.sources.packages) or VersionSource(git_tag=True),
        )


def _add_setup(found: Findings, draft: Draft) -> None:
    stated = found.stated
    draft.keys.append(
        "# It makes the wheel, and finds a `bazel` that carries wheelyard's toolchains."
    )
    draft.set("command", ["python", "setup.py", "bdist_wheel", "--dist-dir={out}"])
    needed = words_of(stated.table("build-system").get("requires", ()))
    draft.set("requires", valid_requirements(["setuptools", *needed]))
    if "version" in words_of(stated.table("project").get("dynamic", ())):
        source = stated.version(stated.sources.packages)
        if source and source.file.endswith(".py"):
            metadata.add_version(draft, source)
    read = re.findall(
        r"""(?:environ\W+(?:get\W+)?|getenv\W+)([A-Z]\w+)|(\w+)['"] (?:not )?in os.environ""",
        stated.text("setup.py"),
    )
    if names := sorted({"".join(one) for one in read}):
        draft.notes.append(
            f"setup.py reads {', '.join(names)}. Set those that it needs in {KEY}.env."
        )


def _add_files(found: Findings, draft: Draft) -> None:
    layout = found.layout
    unused = [one for one in found.stated.sources.packages if one not in layout.packages]
    if not layout.files:
        seen = [f"the Python package {one}" for one in unused] + [
            f"the library {one.rule.label}" for one in found.libraries
        ]
        only = f", only {short_list(seen)}" if seen else ""
        draft.notes.append(
            f"No wheel target, setup.py or Python extension was found{only}. `wheelyard test` "
            f"works as it is. For a wheel, fill in [{KEY}.files], and add [project]."
        )
        draft.tables += ["", f"# [{KEY}.files]  # Place in the wheel = source path or label."]
        draft.tables += [
            '# "mypackage" = "python/mypackage"',
            '# "mypackage/_core.so" = "//bindings:_core"',
        ]
        return
    metadata.add(found, draft)
    if layout.exclude:
        draft.set("exclude", layout.exclude, "Else these would be packed.")
    if layout.stubgen:
        draft.set("stubgen", layout.stubgen)
    draft.tables += ["", f"[{KEY}.files]  # Place in the wheel = source path or label."]
    draft.tables += [line(toml(place), source) for place, source in layout.files.items()]
    draft.tables += [
        f"# {line(toml(one.name), found.stated.sources.from_root(one))}" for one in unused
    ]


def _add_try(found: Findings, draft: Draft, requires: Sequence[str]) -> None:
    sources = found.stated.sources
    packed = wheel_tests.packed_by_setup(sources, found.targets) if found.by_setup else []
    modules = {PurePosixPath(place).parts[0].partition(".")[0] for place in found.layout.files}
    if found.by_setup or found.target:
        modules |= {package.name for package in sources.packages}
    table = wheel_tests.table(found.stated, modules, packed, requires) if found.has_wheel else {}
    heading = f"[{KEY}.try]  # Runs against each installed wheel, after the import test."
    if table:
        draft.tables += ["", heading, *(line(*pair) for pair in table.items())]
    else:
        example = {"command": ["pytest", "tests"], "sources": ["tests"], "requires": ["pytest"]}
        draft.tables += [
            "",
            f"# {heading}",
            *(f"# {line(*pair)}" for pair in example.items()),
        ]
