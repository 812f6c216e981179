"""The text that `init` adds to pyproject.toml, and its notes on what it could not tell."""

from dataclasses import dataclass, field

import tomli_w

from wheelyard.core.config import KEY


@dataclass
class Draft:
    """Lines of TOML."""

    project: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join([*self.project, f"[{KEY}]", *self.keys, *self.tables, ""])

    def set(self, key: str, value: object, comment: str = "") -> None:
        self.keys.append(line(key, value) + (f"  # {comment}" if comment else ""))


def line(key: str, value: object) -> str:
    return f"{key} = {toml(value)}"


def toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return tomli_w.dumps({"a": value}).removeprefix("a = ").rstrip("\n")
