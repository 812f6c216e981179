"""Validate patches, and apply them with git."""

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
_ISOLATED_GIT_ENV = {
    "GIT_DIR": os.devnull,
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
}


@dataclass(frozen=True)
class Patch:
    """A unified diff. It is kept as bytes, because not all of glibc's files are UTF-8."""

    path: Path
    content: bytes


def read(path: Path) -> Patch:
    """Read and validate a patch. CRLF becomes LF, because glibc's files have none."""
    content = tables.read_bytes(path).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if not re.search(rb"^(@@ -|diff --git )", content, re.MULTILINE):
        advice = "Make it with `diff -u` or `git diff`, and save it as UTF-8."
        raise ConfigError(str(path), "not a unified diff", advice)
    # git would silently skip these, and apply the rest.
    if left_out := re.search(rb"^(Only in .+: .+|Binary files .+ differ)$", content, re.MULTILINE):
        problem = (
            f'names a change that it does not contain: "{left_out[0].decode(errors="replace")}"'
        )
        raise ConfigError(str(path), problem, "Make it with `diff -Nru` or `git diff --binary`.")
    lines = content.removesuffix(b"\n").split(b"\n")
    if start := _miscounted_hunk(lines):
        problem = f"the hunk at line {start} does not match the line counts in its header"
        raise ConfigError(str(path), problem, "Correct the counts, or make the patch again.")
    return Patch(path, b"\n".join([*lines, b""]))


def _miscounted_hunk(lines: Sequence[bytes]) -> int | None:
    """Return the line of a hunk with wrong counts. git would silently drop its extra lines."""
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
    """For error messages, `target` names the folder and `sample_path` is a file in it."""
    for patch in series:
        done = subprocess.run(
            ["git", "apply", "--reject", "--unidiff-zero", "--whitespace=nowarn", "-"],
            input=patch.content,
            cwd=folder,
            env={"PATH": os.environ.get("PATH", os.defpath), **_ISOLATED_GIT_ENV},
            capture_output=True,
            check=False,
        )
        if done.returncode != 0:
            raise ToolchainError(
                f"{patch.path} does not apply to {target}:\n"
                + "\n".join(_git_errors(done.stderr.decode(errors="replace"), folder)),
                f"Context must match exactly, and paths look like a/{sample_path}.",
            )


def _git_errors(report: str, folder: Path) -> list[str]:
    """List git's errors, and each rejected hunk with its number and text."""
    errors = re.findall(r"^error: (?!while searching|patch failed)(.*)", report, re.MULTILINE)
    by_file = re.findall(
        r"^Applying patch (.+) with \d+ reject.*((?:\n(?:Hunk|Rej).*)+)", report, re.M
    )
    for name, results in by_file:
        numbers = ", ".join(re.findall(r"Rejected hunk (#\d+)", results))
        errors.append(f"{name}: hunk {numbers} does not match")
        if (rejects := folder / f"{name}.rej").is_file():
            errors += rejects.read_text("utf-8", "replace").splitlines()[1:40]
    return errors or report.splitlines()
