"""Make each library use its own definitions, whatever else the process has loaded.

The loader binds a protected symbol within its binary. Others can still link to it.
"""

import mmap
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from wheelyard.core import files
from wheelyard.release.elf import interposition, loader, reader
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.pack import Member

_PROTECTED = 3


def protect(members: Sequence[Member], linked: Sequence[Member], scratch: Path) -> Iterator[Member]:
    """Yield a changed copy of each of the `linked` members that needs one."""
    member_of = {reader.read(one.path, one.source): one for one in linked}
    earlier = defaultdict[Binary, set[Binary]](set)
    for scope in loader.scopes(list(member_of)):
        for position, binary in enumerate(scope):
            earlier[binary].update(scope[:position])
    exports = cache(lambda binary: {one.name for one in reader.read_exports(binary)})
    definers = cache(lambda: Counter(name for binary in member_of for name in exports(binary)))
    sources = [one.source for one in members if one.path.endswith(".py")]
    loads_globally = cache(lambda: any(files.contains(one, b"RTLD_GLOBAL") for one in sources))

    def is_overridden(binary: Binary, name: str) -> bool:
        """A definition that the wheel itself replaces must stay replaceable."""
        if definers()[name] < 2:
            return False
        return loads_globally() or any(name in exports(other) for other in earlier[binary])

    for binary, member in member_of.items():
        # A user's program that links the library would have its own copy of a protected variable.
        may_be_linked = binary.is_plain_library and ".libs/" not in binary.name
        offsets = [
            one.visibility_offset
            for one in interposition.replaceable(binary)
            if (one.is_function or not may_be_linked) and not is_overridden(binary, one.name)
        ]
        if offsets:
            yield replace(member, source=_with_protected(member, offsets, scratch))


def _with_protected(member: Member, offsets: Sequence[int], scratch: Path) -> Path:
    if (target := scratch / member.path) != member.source:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(member.source, target)
        target.chmod(0o755 if member.is_executable else 0o644)
    with target.open("r+b") as file, mmap.mmap(file.fileno(), 0) as image:
        for offset in offsets:
            image[offset] |= _PROTECTED
    return target
