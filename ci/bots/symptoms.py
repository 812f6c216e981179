"""Recognise installation failures and a project's own keywords in an issue, and word the help."""

import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

from wheelyard.ci.github import markdown
from wheelyard.core.github_config import Reply


class Symptom(StrEnum):
    """A way in which a wheel does not fit a machine."""

    GLIBC = "old glibc"
    CUDART = "missing CUDA runtime"
    DRIVER = "old driver"
    KERNEL_IMAGE = "no kernel image"
    NO_WHEEL = "no matching wheel"


_CUDART = r"libcudart[\w.-]{0,30}\W{0,6}"
_PATTERNS = {
    Symptom.GLIBC: [r"glibc[_ ]2\.[\dx][\d.]{0,6}\W{1,8}(?:is |was )?not found"],
    Symptom.CUDART: [
        rf"{_CUDART}(?:is |was )?(?:cannot open|not found|missing|no such file)",
        r"(?:missing|(?:not|n['\u2019]t|(?:failed|unable) to) (?:find|load|open))\b"
        r"(?: the| dynamic| shared| library){0,3}\W{1,6}libcudart",
    ],
    Symptom.DRIVER: [
        r"driver version is insufficient",
        r"cudaerror(?:insufficientdriver|unsupportedptxversion)",
        r"nvidia driver on your system is too old",
        r"ptx was compiled with an unsupported toolchain",
    ],
    Symptom.KERNEL_IMAGE: [r"\bno kernel image", r"cudaerrornokernelimagefordevice"],
    Symptom.NO_WHEEL: [
        r"\bno matching distribution",
        r"could not find a version that satisfies",
        r"not a supported wheel on this platform",
        r"has no wheels with a matching",
        r"source distribution or wheel for the current platform",
    ],
}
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
_MAX_TABLE_ROWS = 40
# An issue template's instructions and unticked boxes are not the author's words.
_TEMPLATE = re.compile(r"<!--(?s:.*?)(?:-->|\Z)|^[ \t]*[-*] \[ \].*", re.MULTILINE)


def searchable_text(title: str, body: str | None) -> str:
    """The issue's text in lower case on one line, since a terminal may wrap a message anywhere."""
    return _fold(f"{title} {_TEMPLATE.sub(' ', body or '')}")


def detect(text: str) -> list[Symptom]:
    return [one for one, patterns in _PATTERNS.items() if re.search("|".join(patterns), text)]


def matching_replies(text: str, replies: Mapping[str, Reply]) -> dict[str, str]:
    """Map the name of each reply that has a keyword in `text` to the reply's Markdown."""
    return {
        name: reply.text
        for name, reply in replies.items()
        if any(re.search(_whole_word(_fold(keyword)), text) for keyword in reply.keywords)
    }


def install_help(
    symptoms: Sequence[Symptom],
    headings: Sequence[str],
    rows: Sequence[Sequence[str]],
    page: str | None,
) -> str:
    """The reply's text. It never quotes the issue."""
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


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


def _whole_word(keyword: str) -> str:
    """A whole-word pattern. `\\b` would miss "c++", and words in scripts without spaces."""
    letter = "[a-z0-9_]"
    before = f"(?<!{letter})" if re.match(letter, keyword) else ""
    after = f"(?!{letter})" if re.match(letter, keyword[-1]) else ""
    return before + re.escape(keyword) + after
