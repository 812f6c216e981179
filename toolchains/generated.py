"""Write a folder of generated files, scripts and symlinks."""

from collections.abc import Mapping
from pathlib import Path


def write(folder: Path, texts: Mapping[str, str], links: Mapping[str, str] | None = None) -> None:
    """Keys are paths in `folder`. A text that starts with `#!` is made executable."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
        if text.startswith("#!"):
            (folder / name).chmod(0o755)
    for name, target in (links or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
