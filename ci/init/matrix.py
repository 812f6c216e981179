"""Draft the `pythons`, `platforms`, `abi` and `cuda` keys."""

import re
from collections.abc import Sequence

from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft
from wheelyard.ci.init.extensions import modules_in_sources
from wheelyard.ci.init.targets import Rule
from wheelyard.core.platforms import PYTHONS, Arch
from wheelyard.toolchains.cuda import limits

_DEFAULT_PYTHONS = ("3.12", "3.13")
_ONLY_BY_NAME = ("3.15", "3.15t")  # Some mirrors of conda-forge lack them for aarch64.
_DEFAULT_CUDA, _DEFAULT_GPUS = "12.9", ("80", "90")
_GIL_PYTHONS = [python for python in PYTHONS if not python.endswith("t")]
_LIMITED_API = re.compile(r"(?i)py[-_]limited[-_]api\W{1,5}(?:cp3(\d+)|3\.(\d+)|0x03([0-9a-f]{2}))")


def choose_pythons(detected: Detection, draft: Draft) -> tuple[list[str], bool]:
    """The Pythons to build for, and whether the project's version pins still apply to them."""
    settings, target = detected.settings, detected.wheel_target
    classifiers = [
        *(target.values("classifiers") if target else ()),
        *detected.metadata.get("classifiers", ()),
    ]
    requires = (
        target.value("python_requires") if target else detected.metadata.get("requires_python", "")
    )
    allowed, listed = settings.allowed_pythons(requires), settings.listed_pythons(classifiers)
    everywhere = [python for python in allowed if python not in _ONLY_BY_NAME] or allowed
    with_gil = [python for python in everywhere if python in _GIL_PYTHONS]
    chosen = [python for python in allowed if python in listed]
    builds = detected.cibuildwheel.builds() if detected.cibuildwheel else set()
    if builds is None and detected.cibuildwheel:
        draft.questions.append(
            f"{detected.cibuildwheel.path} computes what cibuildwheel builds. Check `pythons` and "
            "`platforms`."
        )
    if built := [python for python in allowed if any(python == one for one, _ in builds or ())]:
        named = " ".join(detected.cibuildwheel.values("build")) if detected.cibuildwheel else ""
        chosen = [one for one in built if one in everywhere or one.replace(".", "") in named]
    elif listed and not chosen:
        draft.notes.append(f"The project lists only Pythons that are too old: {', '.join(listed)}.")
        return with_gil, False
    elif len(listed) == 1:  # It is the oldest that works, or the one that the developers use.
        chosen = with_gil
    elif not listed:  # A published project has users on every Python that it allows.
        defaults = [python for python in allowed if python in _DEFAULT_PYTHONS]
        chosen = with_gil if detected.own_build else defaults or with_gil[:2]
    # Bazel's tests run on the first Python, so it should be one that pip.parse has packages for.
    return sorted(chosen, key=lambda python: python not in settings.pip_pythons), True


def choose_platforms(detected: Detection, needs_system_runtime: bool) -> dict[Arch, str]:
    theirs = detected.cibuildwheel
    built = {arch for _, arch in (theirs.builds() if theirs else None) or ()}
    default = "2_28" if needs_system_runtime else "2_17"
    return {
        arch: f"manylinux_{(theirs.glibc(arch) if theirs else None) or default}_{arch}"
        for arch in Arch
        if arch in built or not built
    }


def add_abi(detected: Detection, draft: Draft, pythons: Sequence[str]) -> None:
    if not detected.has_wheel:
        return
    closure, target = detected.closure, detected.wheel_target
    extensions = [
        one.rule for one in detected.libraries if one.is_extension and one.rule in closure
    ]
    is_compiled = any(re.search("^cc_|^cuda_|extension", rule.kind) for rule in closure)
    has_external = any(dep.startswith("@") for one in closure for dep in one.values("deps", "data"))
    contents_known = not detected.uses_command and (detected.targets.is_queried or not target)
    hidden = not is_compiled and not target and modules_in_sources(detected.sources)
    contents_known = contents_known and not (detected.targets.error or hidden)
    if contents_known and not (is_compiled or has_external):
        draft.set("abi", "pure", "The wheel has no compiled code.")
    elif contents_known and not target and not extensions:
        draft.set("abi", "none", "No library uses Python's C API.")
    elif oldest := _limited_api_python(detected, extensions):
        draft.set("abi", "abi3")
        if oldest in _GIL_PYTHONS and PYTHONS.index(oldest) > min(map(PYTHONS.index, pythons)):
            draft.set("abi3-from", oldest, "Each older Python gets its own wheel.")


def _limited_api_python(detected: Detection, extensions: Sequence[Rule]) -> str | None:
    """The Python version that the project's first limited API setting names."""
    settings, target = detected.settings, detected.wheel_target
    texts = [re.sub(r"(?m)^\w+:.*", "", settings.bazelrc)]  # A --config may not be in use.
    if detected.uses_command:
        texts += map(settings.read, ("setup.py", "setup.cfg", "pyproject.toml"))
    if target and target.value("abi") == "abi3":
        texts.append(f"py_limited_api={target.value('python_tag')}")
    for rule in extensions:
        texts.append(f"py_limited_api={rule.value('py_limited_api')}")
        texts += rule.values("copts", "defines", "local_defines")
        texts += map(detected.sources.read, detected.targets.source_files([rule]))
    for text in texts:
        if match := _LIMITED_API.search(re.sub(r"(?m)^\s*#(?!\s*define).*", "", text)):
            return f"3.{match[1] or match[2] or int(match[3], 16)}"
    return None


def add_cuda(detected: Detection, draft: Draft) -> None:
    wanted = detected.settings.cuda_version()
    version = limits.nearest_cross_compiling_version(wanted or _DEFAULT_CUDA)
    if wanted not in (None, version):
        draft.notes.append(
            f"The project names CUDA {wanted}, and the nearest that cross-compiles is {version}."
        )
    gpus = limits.supported_capabilities(version, detected.settings.cuda_archs())
    if not gpus:
        draft.notes.append("The project names no GPU that this CUDA supports. Check cuda.archs.")
    draft.set("cuda.version", version)
    draft.set("cuda.archs", [f"sm_{gpu}" for gpu in gpus or _DEFAULT_GPUS])
