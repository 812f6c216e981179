"""Normalize a commit message, and strip the text that its author only quotes."""

import re

_TYPOGRAPHY = str.maketrans("\r\xa0\u201c\u201d\u2018\u2019", "\n \"\"''", "\ufeff")
_QUOTED_TO_THE_END = re.compile(
    r"""^[\W_]{0,8}(?:original\ (?:change(?:'s)?|commit|pr|cl)\ (?:description|message)
                    |original\ (?:description|message|summary)|changed\ paths)\b
      | ^cherry\ picks:$
      | ^<details>""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_QUOTED_PARAGRAPH = re.compile(r"\W{0,8}(?:test|rollback|revert|back-?out) plan\b", re.IGNORECASE)
_LINK = re.compile(r"\[[^\[\]\n]{0,200}\]\((https?://[^\s()]{1,300})\)|<(https?://[^\s<>]{1,300})>")
_CODE = re.compile(r"`([^`\n]{1,200})`")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_FENCED = re.compile(r"^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED_LINE = re.compile(r"^[ \t]{0,8}>.*$", re.MULTILINE)


def normalize(message: str) -> str:
    """Convert to Unix line ends and plain quotation marks, and turn links into bare URLs."""
    text = message.replace("\r\n", "\n").translate(_TYPOGRAPHY).replace("**", "")
    text = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    return _LINK.sub(lambda link: link[1] or link[2], text)


def strip_quoted(body: str) -> str:
    if quoted := _QUOTED_TO_THE_END.search(body):
        body = body[: quoted.start()]
    for pattern in (_COMMENT, _FENCED, _QUOTED_LINE):
        body = pattern.sub("", body)
    # One word in backticks is a name or a hash. Several words are an example.
    body = _CODE.sub(lambda code: "code" if " " in code[1] else code[1], body)
    return "\n\n".join(part for part in body.split("\n\n") if not _QUOTED_PARAGRAPH.match(part))
