"""Strip a binary, and keep its symbols in a separate debug file."""

from pathlib import Path

from wheelyard.core import console, process
from wheelyard.core.errors import BuildError
from wheelyard.release.elf.reader import Binary


def can_strip(binary: Binary) -> bool:
    if binary.has_debug_symbols and binary.is_edited_after_linking:
        console.note(f"{binary.name} was edited after linking, so it is not stripped")
        return False
    return binary.has_debug_symbols


def write_stripped(binary: Binary, target: Path, debug_folder: Path, objcopy: Path) -> None:
    source, debug = binary.source.absolute(), debug_folder.absolute() / f"{binary.name}.debug"
    debug.parent.mkdir(parents=True, exist_ok=True)
    link, problem = f"--add-gnu-debuglink={debug}", f"objcopy cannot strip {binary.name}"
    process.output_of([objcopy, "--only-keep-debug", source, debug], BuildError, problem)
    process.output_of([objcopy, "--strip-unneeded", link, source, target], BuildError, problem)
