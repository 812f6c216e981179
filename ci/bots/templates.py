"""The text of the bots' comments. They never quote the issue or the pull request."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from wheelyard.ci.bots.symptoms import Symptom
from wheelyard.ci.bots.waits import ANYONE, Side, Wait
from wheelyard.ci.github import markdown

_MAX_TABLE_ROWS = 40
_HINTS = {
    Symptom.GLIBC: (
        "**`GLIBC_2.x not found`**: your system's glibc is older than a library needs. "
        "`ldd --version` shows yours."
    ),
    Symptom.CUDART: (
        "**`libcudart` is missing**: the loader finds no CUDA runtime of the major version in "
        "the library's name. `ldconfig -p | grep libcudart` shows those of your system."
    ),
    Symptom.DRIVER: (
        "**The driver is too old**: NVIDIA's driver is older than the wheel's CUDA needs, or is "
        "missing. `nvidia-smi --query-gpu=driver_version --format=csv` shows yours."
    ),
    Symptom.KERNEL_IMAGE: (
        "**No kernel image**: the wheel has no code for your GPU. "
        "`nvidia-smi --query-gpu=compute_cap --format=csv` shows its architecture: 8.6 is sm_86."
    ),
    Symptom.NO_WHEEL: (
        "**No matching distribution**: the installer saw no wheel for your Python, platform and "
        "glibc. `python --version`, `uname -m` and `ldd --version` show yours."
    ),
}


def install_help(
    symptoms: Sequence[Symptom],
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    page: str | None,
) -> str:
    parts = [
        "Thanks for the report. It looks as if a wheel does not fit your machine.",
        "\n".join(f"- {_HINTS[symptom]}" for symptom in symptoms),
    ]
    if rows:
        parts += [
            "This is what each release needs:",
            markdown.table(headings, rows[:_MAX_TABLE_ROWS]),
        ]
    if len(rows) > _MAX_TABLE_ROWS:
        parts.append(f"Rows left out: {len(rows) - _MAX_TABLE_ROWS}.")
    if page:
        parts.append(f"The [release page]({page}) has every release and how to install it.")
    parts.append(
        "If your machine fits and it still fails, please add the output of those commands. "
        "This reply is automatic, and may have misread your report."
    )
    return "\n\n".join(parts)


def reminder(waits: Sequence[Wait], now: datetime) -> str:
    """The reminder for `waits`, which are all on the author or all on reviewers."""
    mentions = ", ".join(f"@{wait.name}" for wait in waits if wait.name != ANYONE)
    opening = f"Hello {mentions}," if mentions else "Hello,"
    length = duration(now - max(wait.since for wait in waits))
    if waits[0].side == Side.AUTHOR:
        return (
            f"{opening} a friendly reminder: feedback on this pull request has been waiting for "
            f"{length}. If you need help or more time, just say so. Thank you for working on it!"
        )
    request = "Could you take a look, or suggest someone who can?"
    return (
        f"{opening} a friendly reminder: this pull request has been waiting for a review for "
        f"{length}. {request if mentions else 'Could a maintainer choose a reviewer?'} Thank you!"
    )


def duration(length: timedelta) -> str:
    count, unit = (length.days, "day") if length.days else (length.seconds // 3600, "hour")
    return f"1 {unit}" if count == 1 else f"{count} {unit}s"
