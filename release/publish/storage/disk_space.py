"""Keep room in a folder destination, so that a yank or a prune works on a full disk."""

import errno
import filecmp
import glob
import os
from contextlib import suppress
from pathlib import Path

from wheelyard.release.publish.storage import layout

_RESERVE_BYTES, _RESERVE_PER_CATALOG_BYTE = 2**18, 8  # For the catalog twice, and the pages.
_WORTH_LINKING_BYTES = 2**16


def is_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def reserve(root: Path) -> None:
    """Allocate a file that `free` can delete, or as much of it as there is room for."""
    with suppress(OSError), (root / layout.RESERVE).open("ab", buffering=0) as file:
        size = _RESERVE_BYTES + _RESERVE_PER_CATALOG_BYTE * (root / layout.CATALOG).stat().st_size
        file.write(os.urandom(max(size - file.tell(), 0)))  # A file system could compress zeros.


def free(root: Path) -> None:
    """Delete the reserve. Without one, turn the copies in `latest/` into hard links."""
    with suppress(FileNotFoundError):
        (root / layout.RESERVE).unlink()
        return
    for copy in (root / layout.LATEST).glob("*"):
        originals = (one for one in root.glob(f"*/{glob.escape(copy.name)}") if one != copy)
        is_large = copy.stat().st_size > _WORTH_LINKING_BYTES
        for original in originals if is_large else ():
            if not original.samefile(copy) and filecmp.cmp(original, copy, shallow=False):
                link = root / layout.PRIVATE / "link.partial"
                link.unlink(missing_ok=True)
                link.hardlink_to(original)
                link.replace(copy)
                break
