"""Put a sanitizer's report first: its kind and its stacks, without the memory map and legend."""

import re
from pathlib import Path

from wheelyard.core import instruments

_START = re.compile(r"(?m)^.*(?:(?:ERROR|WARNING|FATAL): \w+Sanitizer: |: runtime error: )")
_END = re.compile(r"(?m)^(?:Shadow bytes|Address 0x|={10}|==\d+==ABORTING|HINT: )|^SUMMARY: .*\n")
# The frames of Python, the loader and libc have no source, and would bury the others.
_WITHOUT_SOURCE = re.compile(
    r"(?m)^ +#\d+ (?:(?!.*\w:\d)|(?=.*(?:/usr/local/src/conda/|\.\./libsanitizer/))).*\n"
)
_NOISE = re.compile(
    r"==\d+==(?:ERROR: )?|WARNING: | 0x[0-9a-f]+ in(?= )|/proc/self/cwd/| \(\S+\+0x\w+\).*"
)
_MAX_LINES = 40


def first_in(text: str) -> str:
    if not (start := _START.search(text)):
        return ""
    end = _END.search(text, start.end())
    report = text[start.start() : end.start() if end else None]
    lines = _NOISE.sub("", _WITHOUT_SOURCE.sub("", report)).splitlines()
    return "\n".join(list(filter(str.strip, lines))[:_MAX_LINES])


def first_in_folder(folder: Path) -> str:
    """A process writes its report there, so that a test cannot hide it."""
    reports = sorted(folder.glob(f"{instruments.FINDINGS}.*"))
    texts = (path.read_text(encoding="utf-8", errors="replace") for path in reports)
    return next(filter(None, map(first_in, texts)), "")
