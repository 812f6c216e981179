"""Draws docs/release.svg: what a terminal shows after a real release of a copy of the example."""

import io
import os
import pty
import re
import shutil
import subprocess
import sysconfig
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.text import Text

DOCS = Path(__file__).parent
WIDTH = 100


def release_in(folder: Path) -> str:
    reading, writing = pty.openpty()
    termios.tcsetwinsize(writing, (50, WIDTH))
    invoke = Path(sysconfig.get_path("scripts"), "invoke")
    streams = {"stdin": writing, "stdout": writing, "stderr": writing}
    env = {name: value for name, value in os.environ.items() if name != "CI"} | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen([invoke, "release"], cwd=folder, env=env, **streams) as release:
        os.close(writing)
        with suppress(OSError):  # The terminal's other end has closed.
            while chunk := os.read(reading, 65536):
                shown += chunk
    if release.returncode:
        raise SystemExit(shown.decode())
    return shown.decode().replace(str(folder), "~/yardrt")


def remaining_lines(shown: str) -> list[str]:
    """Live progress is erased, by going up a line and clearing it."""
    lines: list[str] = []
    for line in shown.split("\r\n"):
        del lines[len(lines) - line.count("\x1b[1A") :]
        lines.append(re.sub(r"\x1b\[\?25[hl]", "", line.rpartition("\x1b[2K")[2]).strip("\r"))
    return lines


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        outputs = shutil.ignore_patterns("dist", "releases", "wheelyard-artifacts")
        copy = shutil.copytree(DOCS.parent / "examples/runtime", f"{scratch}/a", ignore=outputs)
        git = ["git", "-c", "user.name=Example", "-c", "user.email=example@example.com"]
        for words in (["init"], ["add", "--all"], ["commit", "--message=Start"]):
            subprocess.run([*git, *words], cwd=copy, check=True, capture_output=True)
        lines = remaining_lines(release_in(Path(copy)))
    console = Console(record=True, width=WIDTH, file=io.StringIO())
    console.print(Text.from_ansi("\n".join(["$ invoke release", *lines]).rstrip()))
    picture = console.export_svg(title="invoke release")
    without_web_fonts = re.sub(r"@font-face \{.*?\}", "", picture, flags=re.DOTALL)
    spaced = without_web_fonts.replace("<text ", '<text xml:space="preserve" ')
    (DOCS / "release.svg").write_text(spaced, encoding="utf-8")


if __name__ == "__main__":
    main()
