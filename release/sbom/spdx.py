"""Name a licence by its text. `identify`'s own matcher has no wheel for some Pythons."""

import re
from difflib import SequenceMatcher

from identify.vendor.licenses import LICENSES

_LEAST_SIMILARITY = 0.95
_COPYRIGHT_LINE = re.compile(r"(?im)^\s*(?:copyright|\(c\)) .*")


def identify(text: str) -> str:
    """The SPDX id of the most similar licence, or "" if none is close."""
    matcher = SequenceMatcher(b=_words(text), autojunk=False)
    best = _LEAST_SIMILARITY, ""
    for name, template in LICENSES:
        matcher.set_seq1(_words(template))
        # The first two are upper bounds, and much faster.
        if matcher.real_quick_ratio() > best[0] and matcher.quick_ratio() > best[0]:
            best = max(best, (matcher.ratio(), name))
    return best[1]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", _COPYRIGHT_LINE.sub("", text).lower())
