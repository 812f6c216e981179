"""Collect the TOML that `init` appends to pyproject.toml, and its notes for the user."""

from dataclasses import dataclass, field

import tomli_w

from wheelyard.core.config import KEY


@dataclass
class Draft:
    """The lines of [build-system], of [project], of [tool.wheelyard] and of its subtables."""

    build_system: list[str] = field(default_factory=list)
    project: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    """Each says what was found, and what to write. They keep the config from building a wheel."""

    @property
    def text(self) -> str:
        entries = (f"    {toml_value(question)}," for question in self.questions)
        asked = ["unanswered = [  # Settle each, and remove it.", *entries, "]"] * bool(
            self.questions
        )
        own = [f"[{KEY}]", *asked, *self.keys, *self.tables, ""] if self.keys else []
        return "\n".join([*self.build_system, *self.project, *own])

    def set(self, key: str, value: object, comment: str = "") -> None:
        self.keys.append(toml_line(key, value) + (f"  # {comment}" if comment else ""))

    def suggest(self, key: str, value: object) -> None:
        self.keys.append(f"# {toml_line(key, value)}")

    def add_table(self, name: str, comment: str, lines: list[str], *, active: bool = True) -> None:
        """Add a subtable. One that is not `active` is commented out, as an example."""
        lines = [f"[{KEY}.{name}]  # {comment}", *lines]
        self.tables += ["", *(line if active else f"# {line}" for line in lines)]


def toml_line(key: str, value: object) -> str:
    return f"{key} = {toml_value(value)}"


def toml_value(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, dict):
        pairs = (toml_line(_key(key), one) for key, one in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return tomli_w.dumps({"a": value}).removeprefix("a = ").rstrip("\n")


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")
