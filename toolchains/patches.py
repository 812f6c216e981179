"""Reads patches, and applies them with git."""

import codecs
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelyard.core import tables
from wheelyard.core.errors import ConfigError, ToolchainError

# Inside a repository git would skip paths, and its config could convert line ends.
_NO_REPOSITORY_OR_CONFIG = {
    "GIT_DIR": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
}


@dataclass(frozen=True)
class Patch:
    """A unified diff. It is bytes, because glibc's files are not all UTF-8."""

    path: Path
    content: bytes


def read(path: Path) -> Patch:
    """glibc has no CRLF, so any in a patch came from an editor or a checkout."""
    content = tables.read_bytes(path).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if not re.search(rb"^(@@ -|diff --git )", content, re.MULTILINE):
        advice = "Make it with `diff -u` or `git diff`, and save it as UTF-8."
        raise ConfigError(str(path), "not a unified diff", advice)
    return Patch(path, content.removesuffix(b"\n") + b"\n")


def apply(series: Sequence[Patch], folder: Path, target: str, sample_path: str) -> None:
    """`target` names the folder for the user, and `sample_path` is a file in it."""
    for patch in series:
        done = subprocess.run(
            ["git", "apply", "--reject", "--whitespace=nowarn", "-"],
            input=patch.content,
            cwd=folder,
            env={"PATH": os.environ.get("PATH", os.defpath), **_NO_REPOSITORY_OR_CONFIG},
            capture_output=True,
            check=False,
        )
        if done.returncode != 0:
            raise ToolchainError(
                f"{patch.path} does not apply to {target}:\n"
                + "\n".join(_faults(done.stderr.decode(errors="replace"), folder)),
                f"Context must match exactly, and paths look like a/{sample_path}.",
            )


def _faults(report: str, folder: Path) -> list[str]:
    """Each rejected hunk with its number and its text, and what else git objects to."""
    faults = re.findall(r"^error: (?!while searching|patch failed)(.*)", report, re.MULTILINE)
    by_file = re.findall(
        r"^Applying patch (.+) with \d+ reject.*((?:\n(?:Hunk|Rej).*)+)", report, re.M
    )
    for name, verdicts in by_file:
        numbers = ", ".join(re.findall(r"Rejected hunk (#\d+)", verdicts))
        faults.append(f"{name}: hunk {numbers} does not match")
        if (rejects := folder / f"{name}.rej").is_file():
            faults += rejects.read_text("utf-8", "replace").splitlines()[1:40]
    return faults or report.splitlines()
