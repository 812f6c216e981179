"""Draft the jobs in which cibuildwheel builds the wheels that wheelyard does not."""

from collections.abc import Sequence
from typing import Any

from wheelyard.ci.init.cibuildwheel import Cibuildwheel, runs_cibuildwheel
from wheelyard.core.matrix import Build

ARTIFACT = "include-"
_CHECKOUT = "actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8"
_UPLOAD = "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a"
_KEPT = ("name", "runs-on", "timeout-minutes", "strategy", "defaults", "env")


def jobs(theirs: Cibuildwheel, project_folder: str, matrix: Sequence[Build]) -> dict[str, Any]:
    """Copies of the project's own jobs, which may have steps that their build needs."""
    if not theirs.job:
        theirs = Cibuildwheel(theirs.table, _new_job(project_folder))
    ours = dict.fromkeys(f"{one.python_tag}-manylinux_{one.platform.arch}" for one in matrix)
    listed = (theirs, *theirs.others)
    names = ["cibuildwheel", *(f"cibuildwheel-{number}" for number in range(2, len(listed) + 1))]
    return {name: _job(one, name, list(ours)) for name, one in zip(names, listed, strict=True)}


def _new_job(project_folder: str) -> dict[str, Any]:
    checkout = {"persist-credentials": False, "submodules": "recursive"}
    build = {"run": 'pipx run cibuildwheel "$PROJECT"', "shell": "bash"}
    return {
        "runs-on": "${{ matrix.os }}",
        "strategy": {"matrix": {"os": ["macos-latest", "windows-latest"]}},
        "steps": [
            {"uses": _CHECKOUT, "with": checkout},
            build | {"env": {"PROJECT": project_folder}},
        ],
    }


def _job(theirs: Cibuildwheel, name: str, ours: Sequence[str]) -> dict[str, Any]:
    steps: list[dict[str, Any]] = theirs.job["steps"]
    last = max(number for number, step in enumerate(steps) if runs_cibuildwheel(step))
    skipped = theirs.env.get("CIBW_SKIP") or theirs.table.get("skip", "")
    changes = {
        "CIBW_SKIP": " ".join(
            [*(skipped if isinstance(skipped, list) else [skipped]), *ours]
        ).strip(),
        "CIBW_ALLOW_EMPTY": "${{ runner.os == 'Linux' }}",
    }
    step = steps[last] | {"env": steps[last].get("env", {}) | changes}
    uploads = (
        one for one in steps[last:] if one.get("uses", "").startswith("actions/upload-artifact")
    )
    upload = {
        "name": f"{ARTIFACT}{name}-${{{{ strategy.job-index }}}}",
        "path": next(uploads, {}).get("with", {}).get("path", "wheelhouse/*.whl"),
        "if-no-files-found": "${{ runner.os == 'Linux' && 'ignore' || 'error' }}",
        "overwrite": True,
    }
    kept = {key: theirs.job[key] for key in _KEPT if theirs.job.get(key)}
    all_steps = [*steps[:last], step, {"uses": _UPLOAD, "with": upload}]
    return kept | {"permissions": {"contents": "read"}, "steps": all_steps}
