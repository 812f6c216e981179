"""Quote untrusted text in Markdown, so that it cannot mention, link or format anything."""

import re
from collections.abc import Iterable, Sequence

_ZWSP = "\N{ZERO WIDTH SPACE}"
# Mentions, issue numbers and their URLs, and HTML comments such as our markers.
_ACTIVE = re.compile(r"@|#(?=\d)|\bgh(?=-\d)|/(?:issues|pull)(?=/\d)|<(?=!--)", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_NO_MARKUP = re.compile(r"(?:[A-Za-z0-9 .,+>=-]|(?<=[a-z0-9])_(?=[a-z0-9]))*")
_MARKUP = re.compile(r"[\\`*_\[\]<>~|&$]|:(?=\S)|(?<=www)\.|^[#+-]|(?<=\d)[.)](?= )", re.IGNORECASE)
_MAX_CELL_LENGTH = 120
_MAX_ITEMS = 1000


def line(raw: str, limit: int) -> str:
    """Escape text for an issue title, which is one line and has no Markdown."""
    return _escape(" ".join(raw.split()), limit)


def code(raw: str, limit: int = 300) -> str:
    inner = line(raw, limit).replace("`", "'")
    return f"`{inner or ' '}`"


def text(raw: str, limit: int = 300) -> str:
    """One line of prose. An escaped colon or dot keeps an address from becoming a link."""
    return _MARKUP.sub(r"\\\g<0>", line(raw, limit))


def block(raw: str, limit: int) -> str:
    inner = _escape(raw.strip(), limit).replace("```", f"`{_ZWSP}`{_ZWSP}`{_ZWSP}")
    return f"```text\n{inner}\n```"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, cells))} |" for cells in lines)


def summary_list(title: str, items: Sequence[str]) -> str:
    """Format Markdown items as a titled list, truncated to fit in a job summary."""
    if len(items) > _MAX_ITEMS:
        items = [*items[:_MAX_ITEMS], f"The log has {len(items) - _MAX_ITEMS} more."]
    return "\n".join([f"### {title}", "", *(f"- {item}" for item in items)])


def _cell(raw: str) -> str:
    plain = line(raw, _MAX_CELL_LENGTH)
    # A bar ends a cell even inside code.
    return plain if _NO_MARKUP.fullmatch(plain) else code(raw, _MAX_CELL_LENGTH).replace("|", "¦")


def _escape(raw: str, limit: int) -> str:
    escaped = _ACTIVE.sub(lambda match: match[0] + _ZWSP, _UNPRINTABLE.sub("", raw[: limit + 1]))
    return escaped if len(escaped) <= limit else escaped[: limit - 1] + "…"
