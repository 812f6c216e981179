"""Read cibuildwheel's settings, from pyproject.toml and from the workflow job that runs it."""

import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml

from wheelyard.ci.init.settings import ProjectFiles, as_list
from wheelyard.core import git, tables
from wheelyard.core.errors import ConfigError
from wheelyard.core.platforms import PYTHONS, Arch

_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}")
_PATH = re.compile(r"(matrix|env)((?:\.[\w-]+|\[\d+\])+)")
_GLIBC = re.compile(r"manylinux_(2_(?:28|34))")
_MAX_ROWS = 256  # GitHub's own limit for a matrix.


@dataclass(frozen=True)
class Cibuildwheel:
    """`job` has the workflow's `env` in its own. It is empty if no workflow runs cibuildwheel."""

    table: Mapping[str, Any]
    job: dict[str, Any] = field(default_factory=dict)
    others: tuple["Cibuildwheel", ...] = ()
    """Further jobs of the same workflow."""
    path: str = "pyproject.toml"

    @classmethod
    def find(cls, settings: ProjectFiles) -> "Cibuildwheel | None":
        root, table = settings.sources.root, settings.table("tool", "cibuildwheel")
        top = Path(git.query(root, "rev-parse", "--show-toplevel") or settings.sources.workspace)
        found = []
        for path in sorted(top.glob(".github/workflows/*.y*ml")):
            with suppress(ConfigError, yaml.YAMLError, AttributeError, TypeError):
                name, text = path.relative_to(top).as_posix(), tables.read_text(path)
                jobs = [cls(table, job, (), name) for job in _jobs(yaml.safe_load(text))]
                if jobs and not path.name.startswith("wheelyard-"):
                    publishes = bool(re.search(r"pypi-publish|twine|uv publish", text))
                    found.append(
                        (not publishes, name, cls(table, jobs[0].job, tuple(jobs[1:]), name))
                    )
        return min(found)[2] if found else cls(table) if table else None

    @property
    def step(self) -> dict[str, Any]:
        return next(filter(runs_cibuildwheel, self.job.get("steps", ())), {})

    def values(self, key: str) -> list[str]:
        """A setting's value in each Linux job. One that cannot be worked out keeps its `${{`."""
        found = (one.value(key, row) for one in (self, *self.others) for row in one.linux_rows())
        return list(dict.fromkeys(filter(None, found)))

    def linux_rows(self) -> list[dict[str, Any]]:
        runner = str(self.job.get("runs-on", ""))
        rows = _rows(self.job.get("strategy", {}).get("matrix", {}))
        return [row for row in rows if not re.search("(?i)mac|win", self._fill(runner, row))]

    def value(self, key: str, row: Mapping[str, Any]) -> str:
        env, name = self.env, f"CIBW_{key.upper().replace('-', '_')}"
        given = self.step.get("with", {}).get("only") if key == "build" else None
        linux = self.table.get("linux", {})
        found = (
            given
            or env.get(f"{name}_LINUX")
            or env.get(name)
            or linux.get(key, self.table.get(key, ""))
        )
        separator = " && " if key == "test-command" else " "
        text = separator.join(map(str, found)) if isinstance(found, list) else str(found)
        return self._fill(text, row).strip()

    @property
    def env(self) -> dict[str, Any]:
        return {**self.job.get("env", {}), **self.step.get("env", {})}

    def builds(self) -> set[tuple[str, Arch]] | None:
        """The manylinux builds that wheelyard can take over. None if an expression hides them."""
        found = set()
        for one in (self, *self.others):
            for row in one.linux_rows():
                build, skip, archs, enable = (
                    one.value(key, row) for key in ("build", "skip", "archs", "enable")
                )
                if "${{" in build + skip + archs:
                    return None
                is_only = "only" in one.step.get("with", {})
                for python, arch in itertools.product(
                    PYTHONS, Arch if is_only else one.archs(archs, row)
                ):
                    name = f"cp{python.replace('.', '')}-manylinux_{arch}"
                    # Whether its default has the free-threaded ones depends on its version.
                    is_wanted = "t" not in python or "t-" in build or "freethread" in enable
                    if is_wanted and _matches(name, build or "*") and not _matches(name, skip):
                        found.add((python, arch))
        return found

    def archs(self, setting: str, row: Mapping[str, Any]) -> list[Arch]:
        words = setting.replace(",", " ").split() or ["auto"]
        if "all" in words or (not self.job and words[0].startswith(("auto", "native"))):
            return list(Arch)
        is_arm = "arm" in self._fill(str(self.job.get("runs-on", "")), row)
        if {"auto", "auto64", "native"}.intersection(words):
            words.append(Arch.AARCH64 if is_arm else Arch.X86_64)
        return [arch for arch in Arch if arch in words]

    def glibc(self, arch: Arch) -> str | None:
        """Only an image that is named counts. An older glibc than the default serves more users."""
        found = _GLIBC.search(" ".join(self.values(f"manylinux-{arch}-image")))
        return found[1] if found else None

    def _fill(self, text: str, row: Mapping[str, Any]) -> str:
        def value_of(expression: re.Match[str]) -> str:
            if not (path := _PATH.fullmatch(expression[1])):
                return expression[0]
            found: Any = row if path[1] == "matrix" else self.env
            for key in re.findall(r"[\w-]+", path[2]):
                if isinstance(found, list) and key.isdigit():
                    found = "".join(map(str, found[int(key) : int(key) + 1]))
                elif isinstance(found, dict):
                    found = found.get(key, "")
            return str(found) if "?" not in row else expression[0]

        return _EXPRESSION.sub(value_of, text)


def runs_cibuildwheel(step: Mapping[str, Any]) -> bool:
    command = r"(?m)^(?!.*(?:pip|tool) install)(?!.*--print-build)[^#\n]*\bcibuildwheel\b"
    return "pypa/cibuildwheel@" in step.get("uses", "") or bool(
        re.search(command, step.get("run", ""))
    )


def _jobs(workflow: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for job in workflow.get("jobs", {}).values():
        if any(map(runs_cibuildwheel, job.get("steps", ()))):
            yield job | {"env": {**workflow.get("env", {}), **job.get("env", {})}}


def _rows(matrix: object) -> list[dict[str, Any]]:
    """The row {"?": ""} stands for a matrix that is computed."""
    if not isinstance(matrix, dict) or not all(isinstance(one, list) for one in matrix.values()):
        return [{"?": ""}]
    axes = {key: values for key, values in matrix.items() if key not in ("include", "exclude")}
    product = itertools.islice(itertools.product(*axes.values()), _MAX_ROWS)
    rows = [dict(zip(axes, values, strict=True)) for values in product if axes]
    for unwanted in matrix.get("exclude", ()):
        rows = [row for row in rows if any(row.get(key) != one for key, one in unwanted.items())]
    added = []
    for more in matrix.get("include", ()):
        fitting = [row for row in rows if all(row[key] == more[key] for key in axes if key in more)]
        for row in fitting:
            row.update(more)
        added += [] if fitting else [more]
    return [*rows, *added] or [{}]


def _matches(name: str, globs: str) -> bool:
    waiting = as_list(globs)
    for glob in waiting:
        if braces := re.search(r"\{([^{}]*)\}", glob):
            start, end = glob[: braces.start()], glob[braces.end() :]
            waiting += [start + choice + end for choice in braces[1].split(",")][
                : _MAX_ROWS**2 - len(waiting)
            ]
        elif fnmatchcase(name, glob):
            return True
    return False
