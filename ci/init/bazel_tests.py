"""Draft the keys that select the Bazel tests that can run, natively and under qemu."""

import re
from collections.abc import Mapping, Sequence

from wheelyard.ci.init import query
from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft
from wheelyard.ci.init.settings import ProjectFiles, valid_requirements
from wheelyard.ci.init.targets import Rule, Targets, external_labels, uses_cuda
from wheelyard.core.config_tables import ALL_TESTS
from wheelyard.core.platforms import Arch, host_arch
from wheelyard.release.audit.problems import short_list

_GPU_PROBE = re.compile(r"cudaGetDeviceCount|cuDeviceGetCount|cuInit")
_HAS_SETUPTOOLS = "The Python that rules_python downloads includes setuptools."
_OTHER_LANGUAGES = ("android", "go_", "ios_", "java", "js_", "kt_", "objc", "rust", "swift")


def add(
    detected: Detection,
    draft: Draft,
    python: str,
    requires: Sequence[str],
    platforms: Mapping[Arch, str],
) -> None:
    settings, targets = detected.settings, detected.targets
    tests = [rule for rule in targets.below(detected.sources.folder) if rule.is_test]
    tests = [test for test in tests if "manual" not in test.values("tags")]
    unrunnable, native_only = [], []
    excluded: dict[str, list[str]] = {}
    for test in tests:
        closure = targets.closure([test])
        if reason := _why_unrunnable(closure, detected, python):
            unrunnable.append(test)
        elif reason := _why_native_only(closure, settings):
            native_only.append(test)
        if reason:
            excluded.setdefault(reason, []).append(test.label)
    native = _patterns(detected, tests, unrunnable)
    emulated = _patterns(detected, tests, unrunnable + native_only)
    # An outage must not leave tests out for good.
    write = draft.suggest if targets.error else draft.set
    if native != list(ALL_TESTS):
        write("tests", native)
    for arch, platform in platforms.items():
        if arch != host_arch() and emulated != native:
            write(f"per-platform.{platform}.tests", emulated)
    if targets.error:
        draft.questions.append(_question(detected))
    draft.notes += [
        f"Some tests are excluded, because {why}: {short_list(labels)}."
        for why, labels in excluded.items()
        if not targets.error
    ]
    # Without a pip hub, a py_test may need Python packages that its BUILD file does not name.
    needed = valid_requirements([*settings.dependencies, *requires])
    if needed and not settings.pip_hubs and _has_py_test(tests, unrunnable):
        draft.set("py-test-requires", needed)
    elif python in ("3.10", "3.11") and _uses_pip(targets.closure(native_only), settings):
        draft.set("py-test-requires", ["setuptools<81"], _HAS_SETUPTOOLS)


def _has_py_test(tests: Sequence[Rule], unrunnable: Sequence[Rule]) -> bool:
    return any(test.kind == "py_test" and test not in unrunnable for test in tests)


def _why_unrunnable(closure: Sequence[Rule], detected: Detection, python: str) -> str:
    """The first reason why the test `closure[0]` cannot run on any platform, if there is one."""
    settings, targets = detected.settings, detected.targets
    test, missing = closure[0], external_labels(closure) & targets.missing_labels
    lacks_sources = targets.is_queried and test.kind == "py_test" and not test.values("srcs")
    lacks_pip = settings.pip_pythons and python not in settings.pip_pythons
    lacks_cuda = uses_cuda(closure) and not detected.needs_cuda
    reasons = (
        (test.kind.startswith(_OTHER_LANGUAGES), "they are in another language"),
        ("requires-network" in test.values("tags"), "they need the network"),
        (lacks_cuda, "they need CUDA, and the wheel has none"),
        (_needs_gpu(closure, settings, targets), "they would fail without a GPU"),
        (lacks_sources, "they have no source"),
        (any(_is_broken(rule, targets) for rule in closure), "Bazel cannot load their packages"),
        (missing, f"Bazel cannot load {min(missing, default='')}"),
        (lacks_pip and _uses_pip(closure, settings), f"pip.parse does not cover Python {python}"),
    )
    return next((reason for applies, reason in reasons if applies), "")


def _needs_gpu(closure: Sequence[Rule], settings: ProjectFiles, targets: Targets) -> bool:
    """A test that probes for a GPU is assumed to skip itself when it finds none."""
    if any("gpu" in tag and not tag.startswith("no") for tag in closure[0].values("tags")):
        return True
    texts = map(settings.sources.read, targets.source_files(closure))
    return uses_cuda(closure) and not any(map(_GPU_PROBE.search, texts))


def _why_native_only(closure: Sequence[Rule], settings: ProjectFiles) -> str:
    if _uses_pip(closure, settings):
        return "under qemu, pip.parse would give them this machine's packages"
    return ""


def _uses_pip(closure: Sequence[Rule], settings: ProjectFiles) -> bool:
    return any(query.is_pip_label(label, settings.pip_hubs) for label in external_labels(closure))


def _is_broken(rule: Rule, targets: Targets) -> bool:
    local = (label for label in (rule.label, *rule.inputs) if label.startswith("//"))
    return any(label[2:].partition(":")[0] in targets.broken_packages for label in local)


def _question(detected: Detection) -> str:
    targets = detected.targets
    packages = (f"//{one}" for one in sorted(targets.broken_packages))
    unloaded = short_list([*packages, *sorted(targets.missing_labels)]) or "every target"
    return (
        f"Bazel cannot load {unloaded}: {targets.error} If that will pass, remove this config and "
        "run init again. If not, check the wheel's files, and set `tests`."
    )


def _patterns(detected: Detection, tests: Sequence[Rule], excluded: Sequence[Rule]) -> list[str]:
    """Prefer wildcards to a list of labels, so that tests that are added later run too."""
    included, broken = [detected.sources.target_pattern], detected.targets.broken_packages
    kept = [test for test in tests if test not in excluded]
    if not kept:
        is_harmless = included == list(ALL_TESTS) and not (tests or broken)
        return included if is_harmless else []
    if broken:  # A recursive pattern would load them, and fail.
        packages = dict.fromkeys(test.package for test in kept)
        included = [f"//{'/'.join(package.parts)}:all" for package in packages]
        excluded = [test for test in excluded if test.package in packages]
    return included + [f"-{test.label}" for test in excluded]
