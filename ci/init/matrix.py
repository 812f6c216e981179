"""Draft the `pythons`, `abi` and `cuda` keys."""

import re
from collections.abc import Sequence

from wheelyard.ci.init.detection import Detection
from wheelyard.ci.init.draft import Draft
from wheelyard.ci.init.targets import Rule
from wheelyard.core.platforms import PYTHONS
from wheelyard.toolchains.cuda import limits

_DEFAULT_PYTHONS = ("3.12", "3.13")
_DEFAULT_CUDA, _DEFAULT_GPUS = "12.9", ("80", "90")
_GIL_PYTHONS = [python for python in PYTHONS if not python.endswith("t")]
_LIMITED_API = re.compile(r"(?i)py[-_]limited[-_]api\W{1,5}(?:cp3(\d+)|3\.(\d+)|0x03([0-9a-f]{2}))")


def choose_pythons(detected: Detection, draft: Draft) -> tuple[list[str], bool]:
    """The Pythons to build for, and whether the project's version pins still apply to them."""
    settings, target = detected.settings, detected.wheel_target
    listed = settings.listed_pythons(target.values("classifiers") if target else ())
    allowed = settings.allowed_pythons(target.value("python_requires") if target else "")
    chosen = [python for python in allowed if python in listed]
    if listed and not chosen:
        draft.notes.append(
            f"The project lists Python {', '.join(listed)}, and the nearest that can be built is "
            f"{allowed[0]}."
        )
        return allowed[:1], False
    defaults = [python for python in allowed if python in _DEFAULT_PYTHONS]
    chosen = chosen or defaults or [python for python in allowed if python in _GIL_PYTHONS][:2]
    # Bazel's tests run on the first Python, so it should be one that pip.parse has packages for.
    return sorted(chosen, key=lambda python: python not in settings.pip_pythons), True


def add_abi(detected: Detection, draft: Draft, pythons: Sequence[str]) -> None:
    if not detected.has_wheel:
        return
    closure, target = detected.closure, detected.wheel_target
    extensions = [
        one.rule for one in detected.libraries if one.is_extension and one.rule in closure
    ]
    is_compiled = any(re.search("^cc_|^cuda_|extension", rule.kind) for rule in closure)
    has_external = any(dep.startswith("@") for one in closure for dep in one.values("deps", "data"))
    contents_known = not detected.uses_setup_py and (detected.targets.is_queried or not target)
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
    if detected.uses_setup_py:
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
