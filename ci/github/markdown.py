"""Puts other people's text into an issue so that it stays text."""

import re

_BREAK = "\N{ZERO WIDTH SPACE}"
# Mentions, issue numbers and their URLs, and HTML comments such as our markers.
_ACTIVE = re.compile(r"@|#(?=\d)|\bgh(?=-\d)|/(?:issues|pull)(?=/\d)|<(?=!--)", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def line(text: str, limit: int) -> str:
    """For a title, which has no Markdown."""
    return _defused(" ".join(text.split()), limit)


def code(text: str, limit: int = 300) -> str:
    inner = line(text, limit).replace("`", "'")
    return f"`{inner or ' '}`"


def block(text: str, limit: int) -> str:
    inner = _defused(text.strip(), limit).replace("```", f"`{_BREAK}`{_BREAK}`{_BREAK}")
    return f"```text\n{inner}\n```"


def _defused(text: str, limit: int) -> str:
    defused = _ACTIVE.sub(lambda match: match[0] + _BREAK, _UNPRINTABLE.sub("", text[: limit + 1]))
    return defused if len(defused) <= limit else defused[: limit - 1] + "…"
