"""Find the libraries and the paths that a binary names in its read-only data."""

import re

from elftools.elf.elffile import ELFFile

from wheelyard.release.elf import reader
from wheelyard.release.elf.reader import Binary

_SUFFIX = re.compile(rb"\.so(\.[0-9]+)*\0")  # A literal start makes the search fast.
_NAME_BEFORE = re.compile(rb"(?<![\w/.+%-])lib[\w+.-]+\Z")
_MAX_NAME = 128


def opened_libraries(binary: Binary) -> set[str]:
    """The names without a folder that it may give to dlopen()."""
    found = set()
    if any(symbol.name == "dlopen" for symbol in binary.imports):
        with reader.opened(binary.name, binary.source) as (elf, image):
            start, end = _read_only_data(elf)
            for suffix in _SUFFIX.finditer(image, start, end):
                if name := _NAME_BEFORE.search(
                    image[max(start, suffix.start() - _MAX_NAME) : suffix.start()]
                ):
                    found.add((name[0] + suffix[0][:-1]).decode())
    return found


def present(binary: Binary, texts: tuple[str, ...]) -> list[str]:
    with reader.opened(binary.name, binary.source) as (elf, image):
        start, end = _read_only_data(elf)
        return [text for text in texts if image.find(text.encode(), start, end) >= 0]


def _read_only_data(elf: ELFFile) -> tuple[int, int]:
    data = elf.get_section_by_name(".rodata")
    return (data["sh_offset"], data["sh_offset"] + data["sh_size"]) if data else (0, 0)
