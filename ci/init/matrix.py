"""Drafts the Pythons, the ABI and CUDA."""

import re
from collections.abc import Sequence

from wheelyard.ci.init import bazel_tests
from wheelyard.ci.init.draft import Draft
from wheelyard.ci.init.findings import Findings
from wheelyard.ci.init.stated import WITH_GIL, limited_api
from wheelyard.core.platforms import PYTHONS
from wheelyard.toolchains import compatibility

_USUAL_PYTHONS = ("3.12", "3.13")
_USUAL_CUDA, _USUAL_GPUS = "12.9", ("80", "90")


def pythons_of(found: Findings, draft: Draft) -> tuple[list[str], bool]:
    """Also whether what the project states is recent enough to hold for them."""
    stated, target = found.stated, found.target
    listed = stated.pythons(target.values("classifiers") if target else ())
    allowed = stated.allowed_pythons(target.value("python_requires") if target else "")
    chosen = [one for one in allowed if one in listed]
    if listed and not chosen:
        draft.notes.append(
            f"The project lists Python {', '.join(listed)}, and the nearest that can be built is "
            f"{allowed[0]}."
        )
        return allowed[:1], False
    usual = [one for one in allowed if one in _USUAL_PYTHONS]
    chosen = chosen or usual or [one for one in allowed if one in WITH_GIL][:2]
    # Bazel's tests run on the first.
    return sorted(chosen, key=lambda one: one not in stated.pip_pythons), True


def add_abi(found: Findings, draft: Draft, pythons: Sequence[str]) -> None:
    if not found.has_wheel:
        return
    shipped = [one for one in found.libraries if one.rule in found.closure]
    is_compiled = any(
        one.kind.startswith(("cc_", "cuda_")) or "extension" in one.kind for one in found.closure
    )
    has_outside = any(
        label.startswith("@") for one in found.closure for label in one.values("deps", "data")
    )
    is_known = not found.by_setup and (found.targets.is_queried or not found.target)
    if is_known and not (is_compiled or has_outside):
        draft.set("abi", "pure", "Nothing in it is compiled.")
    elif is_known and not found.target and not any(one.is_extension for one in shipped):
        draft.set("abi", "none", "No library uses Python's API.")
    elif oldest := next(filter(None, map(limited_api, _abi_settings(found))), None):
        draft.set("abi", "abi3")
        if oldest in WITH_GIL and PYTHONS.index(oldest) > min(map(PYTHONS.index, pythons)):
            draft.set("abi3-from", oldest, "Each older Python gets its own wheel.")


def _abi_settings(found: Findings) -> list[str]:
    stated = found.stated
    texts = [re.sub(r"(?m)^\w+:.*", "", stated.bazelrc)]  # A --config may not be in use.
    if found.by_setup:
        texts += map(stated.text, ("setup.py", "setup.cfg", "pyproject.toml"))
    if found.target and found.target.value("abi") == "abi3":
        texts.append(f"py_limited_api={found.target.value('python_tag')}")
    for rule in (
        one.rule for one in found.libraries if one.is_extension and one.rule in found.closure
    ):
        texts += [
            f"py_limited_api={rule.value('py_limited_api')}",
            *rule.values("copts", "defines", "local_defines"),
        ]
        texts += map(stated.sources.text, found.targets.files_of(rule.values("srcs")))
    return texts


def add_cuda(found: Findings, draft: Draft) -> bool:
    if not bazel_tests.uses_cuda(found.closure):
        return False
    wanted = found.stated.cuda_version()
    version = compatibility.nearest_cross_compiling_version(wanted or _USUAL_CUDA)
    if wanted not in (None, version):
        draft.notes.append(
            f"The project names CUDA {wanted}, and the nearest that cross-compiles is {version}."
        )
    gpus = compatibility.supported_capabilities(version, found.stated.cuda_archs())
    if not gpus:
        draft.notes.append("The project names no GPU that this CUDA has. Check cuda.archs.")
    draft.set("cuda.version", version)
    draft.set("cuda.archs", [f"sm_{one}" for one in gpus or _USUAL_GPUS])
    return True
