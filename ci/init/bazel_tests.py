"""Chooses the Bazel tests that can run, on this machine and under qemu."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from wheelyard.ci.init import query
from wheelyard.ci.init.stated import Stated
from wheelyard.ci.init.targets import Rule, Targets, outside_labels
from wheelyard.core.config import ALL_TESTS

_LOOKS_FOR_GPU = re.compile(r"cudaGetDeviceCount|cuDeviceGetCount|cuInit")
_OTHER_LANGUAGES = ("android", "go_", "ios_", "java", "js_", "kt_", "objc", "rust", "swift")


@dataclass
class Choice:
    """Target patterns, and for each reason the tests that it leaves out."""

    native: list[str] = field(default_factory=list)
    emulated: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    uses_pip: bool = False
    has_undeclared_packages: bool = False
    """Whether a py_test may rest on packages that its BUILD file does not name."""


def uses_cuda(rules: Sequence[Rule]) -> bool:
    return any(
        one.kind.startswith("cuda_") or any(s.endswith(".cu") for s in one.values("srcs"))
        for one in rules
    )


def choose(stated: Stated, targets: Targets, python: str, *, has_cuda: bool) -> Choice:
    folder, choice = stated.sources.folder, Choice()
    tests = [
        rule
        for rule in targets.below(folder)
        if rule.kind.endswith("_test") and "manual" not in rule.values("tags")
    ]
    nowhere, not_emulated = [], []
    for test in tests:
        closure = targets.closure([test])
        if reason := _cannot_run(closure, stated, targets, python, has_cuda=has_cuda):
            nowhere.append(test)
        elif reason := _cannot_be_emulated(closure, stated):
            not_emulated.append(test)
            choice.uses_pip |= _uses_pip(closure, stated)
        elif test.kind == "py_test" and not stated.pip_hubs:
            choice.has_undeclared_packages = True
        if reason:
            choice.left_out.setdefault(reason, []).append(test.label)
    choice.native = _patterns(stated, targets, tests, nowhere)
    choice.emulated = _patterns(stated, targets, tests, nowhere + not_emulated)
    return choice


def _cannot_run(
    closure: Sequence[Rule], stated: Stated, targets: Targets, python: str, *, has_cuda: bool
) -> str:
    test, outside = closure[0], outside_labels(closure)
    has_packages = not stated.pip_pythons or python in stated.pip_pythons
    reasons = {
        "they are of another language": test.kind.startswith(_OTHER_LANGUAGES),
        "they need the network": "requires-network" in test.values("tags"),
        "they need CUDA, and the wheel has none": not has_cuda and uses_cuda(closure),
        "they would fail without a GPU": _needs_gpu(closure, stated, targets),
        "they have no source": targets.is_queried
        and test.kind == "py_test"
        and not test.values("srcs"),
        "Bazel cannot load their packages": any(_is_broken(one, targets) for one in closure),
        f"Bazel cannot load {min(outside & targets.missing, default='')}": outside
        & targets.missing,
        f"pip.parse has no packages for Python {python}": not has_packages
        and _uses_pip(closure, stated),
    }
    return next((reason for reason, holds in reasons.items() if holds), "")


def _needs_gpu(closure: Sequence[Rule], stated: Stated, targets: Targets) -> bool:
    """A test that looks for a device is taken to skip itself where there is none."""
    if any("gpu" in tag and not tag.startswith("no") for tag in closure[0].values("tags")):
        return True
    paths = targets.files_of(label for rule in closure for label in rule.values("srcs"))
    texts = map(stated.sources.text, paths)
    return uses_cuda(closure) and not any(map(_LOOKS_FOR_GPU.search, texts))


def _cannot_be_emulated(closure: Sequence[Rule], stated: Stated) -> str:
    if _uses_pip(closure, stated):
        return "under qemu, pip.parse would give them this machine's packages"
    has_program = any(one.kind == "cc_binary" and not one.is_set("linkshared") for one in closure)
    if has_program and closure[0].kind in ("sh_test", "pybind_py_env_test"):
        return "under qemu, a script cannot start their programs"
    return ""


def _uses_pip(closure: Sequence[Rule], stated: Stated) -> bool:
    return any(query.is_of_pip(label, stated.pip_hubs) for label in outside_labels(closure))


def _is_broken(rule: Rule, targets: Targets) -> bool:
    own = (label for label in (rule.label, *rule.inputs) if label.startswith("//"))
    return any(label[2:].partition(":")[0] in targets.broken_packages for label in own)


def _patterns(
    stated: Stated, targets: Targets, tests: Sequence[Rule], left_out: Sequence[Rule]
) -> list[str]:
    """A pattern is kept where it can be, so that tests that are added later run too."""
    everything = ["//" + "/".join([*stated.sources.folder.parts, "..."])]
    kept = [test for test in tests if test not in left_out]
    if not kept:
        is_harmless = everything == list(ALL_TESTS) and not (tests or targets.broken_packages)
        return everything if is_harmless else []
    if targets.broken_packages:  # A recursive pattern would load them.
        packages = dict.fromkeys(test.package for test in kept)
        everything = [f"//{'/'.join(package.parts)}:all" for package in packages]
        left_out = [test for test in left_out if test.package in packages]
    return everything + [f"-{test.label}" for test in left_out]
