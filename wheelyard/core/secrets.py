"""Recognise secrets, and hide them in text that is shown or logged."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_NAME = r"(?i:token|secret|passw(?:or)?d|credential|(?:api|access|private)[_-]?key)"
_IN_URL = (
    r"(?<=://)(?<!ssh://)[^/\s@]+(?=@)|(?<=ssh://)[^/\s@:]*:[^/\s@]*(?=@)"
    rf"|(?P<query>[?&][\w-]{{0,30}}(?:{_NAME}|(?i:signature|sig))=)[^\s&#'\"]+"
    r"|(?<=/t/)[a-z]{2}-[0-9a-f]{8}-[0-9a-f-]{27}"  # A token of anaconda.org.
)
_HEADER_FLAG = r"(?:--\w+|remote|bes|cache|exec|downloader)_header="
_ENV_FLAG = r"--(?:\w{1,20}_)?(?:action|repo|test|run|client)_env[= ]\w{1,200}="
_NAMED_FLAG = rf"(?<![^\s'\"=])-[^\s=]{{0,80}}(?:=[^\s=]{{0,80}})?{_NAME}=(?!\*\*\*)"
_PATTERNS = re.compile(
    rf"{_IN_URL}|(?P<header>{_HEADER_FLAG})[^\s']+(?: [^\s'-][^\s']*)?"
    rf"|(?P<flag>{_ENV_FLAG}|{_NAMED_FLAG})[^\s']+"
)
# Any other conda token is recognised by the channel or the package folder after it.
_CONDA_TOKEN = re.compile(
    r"(https?://[^/\s]+(?:/[\w-]+){0,3}/t/)[\w-]+"
    r"(?=(?:/[\w.-]+){0,4}/(?:conda-forge\b|(?:repo|noarch|linux-\w+)/))"
)
_PIP_VARIABLE = re.compile(r"\$\{\w+\}|%24%7B\w+%7D")
_MIN_LENGTH = 8  # Hiding a shorter value wherever it appears would garble a log.
_values: list[str] = []


def is_secret_name(name: str) -> bool:
    return re.search(_NAME, name) is not None


def hide(values: Iterable[str]) -> None:
    """Have `redact` hide these values wherever they appear. A path names a secret, and is none."""
    lines = (line for value in values for line in value.splitlines())
    new = {line for line in lines if len(line) >= _MIN_LENGTH and not os.path.lexists(line)}
    _values[:] = sorted(new.union(_values), key=len, reverse=True)


def hide_environment() -> None:
    """A wrong guess only hides a harmless value, so short words count here too."""
    names = re.compile(rf"{_NAME}|(?i:(?<![a-z])(?:pass(?:phrase)?|pat|auth|key|cookie)(?![a-z]))")
    hide(value for name, value in os.environ.items() if names.search(name))


def redact(text: str) -> str:
    """Never use the result as the input of a program."""
    if token := re.search(r"/t/[^/]+", os.environ.get("CONDA_CHANNEL_ALIAS", "")):
        text = text.replace(token[0], "/t/***")
    for value in _values:
        text = text.replace(value, "***")
    return _PATTERNS.sub(r"\g<query>\g<header>\g<flag>***", _CONDA_TOKEN.sub(r"\1***", text))


def redact_argument(word: str, *, only_named: bool = False) -> str:
    """Unlike in running text, the value of a flag is known to reach to the end, spaces and all.

    `only_named` shows a variable's value, unless its name or `hide` says that it is a secret.
    """
    if flag := re.match(f"{_HEADER_FLAG}|{_NAMED_FLAG}", word):
        return f"{flag[0]}***"
    if flag := re.match(_ENV_FLAG, word):
        is_shown = only_named and not is_secret_name(flag[0])
        return flag[0] + (redact(word[flag.end() :]) if is_shown else "***")
    return redact(word)


def copy_redacted(log: Path, copy: Path) -> Path:
    with log.open("rb") as lines, copy.open("wb") as file:
        file.writelines(os.fsencode(redact(os.fsdecode(line))) for line in lines)
    return copy


def urls_with_credentials(text: str) -> list[str]:
    """A user name alone counts too, since that is how many servers take a token."""
    found = []
    for url in re.findall(r"\b[\w+]{1,20}://[^\s\"']+", text):
        for match in re.finditer(_IN_URL, url):
            secret = match[0].removeprefix(match["query"] or "").rpartition(":")[2]
            if secret != "git" and not _PIP_VARIABLE.fullmatch(secret):
                found.append(redact(url))
    return list(dict.fromkeys(found))
