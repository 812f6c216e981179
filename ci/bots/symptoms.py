"""Search an issue's text for installation failures and for a project's own keywords."""

import re
from collections.abc import Mapping
from enum import StrEnum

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


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())


def _whole_word(keyword: str) -> str:
    """A whole-word pattern. `\\b` would miss "c++", and words in scripts without spaces."""
    letter = "[a-z0-9_]"
    before = f"(?<!{letter})" if re.match(letter, keyword) else ""
    after = f"(?!{letter})" if re.match(letter, keyword[-1]) else ""
    return before + re.escape(keyword) + after
