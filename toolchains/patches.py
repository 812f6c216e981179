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

_HUNK = re.compile(rb"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@")
_AFTER_A_HUNK = re.compile(rb"--- |-- ?$| +$")  # The next file, a mail's signature, or a blank.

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
    # git would pass over these, and apply the rest.
    if left_out := re.search(rb"^(Only in .+: .+|Binary files .+ differ)$", content, re.MULTILINE):
        problem = f'does not hold a change that it names: "{left_out[0].decode(errors="replace")}"'
        raise ConfigError(str(path), problem, "Make it with `diff -Nru` or `git diff --binary`.")
    lines = content.removesuffix(b"\n").split(b"\n")
    if start := _miscounted_hunk(lines):
        problem = f"the hunk at line {start} has other lines than its header counts"
        raise ConfigError(str(path), problem, "Correct the counts, or make the patch again.")
    return Patch(path, b"\n".join([*lines, b""]))


def _miscounted_hunk(lines: Sequence[bytes]) -> int | None:
    """git drops the lines that follow the counted ones, without a word."""
    start = old = new = 0
    for number, line in enumerate(lines, 1):
        if line.startswith(b"\\"):  # No newline at the end of the file.
            continue
        if old or new:
            old -= line[:1] != b"+"
            new -= line[:1] != b"-"
            if min(old, new) < 0 or line[:1] not in b" +-":
                return start
        elif header := _HUNK.match(line):
            start, old, new = number, int(header[1] or 1), int(header[2] or 1)
        elif start and line.startswith((b"+", b"-", b" ")) and not _AFTER_A_HUNK.match(line):
            return start
        else:
            start = 0
    return start if old or new else None


def apply(series: Sequence[Patch], folder: Path, target: str, sample_path: str) -> None:
    """`target` names the folder for the user, and `sample_path` is a file in it."""
    for patch in series:
        done = subprocess.run(
            ["git", "apply", "--reject", "--unidiff-zero", "--whitespace=nowarn", "-"],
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
