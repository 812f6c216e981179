"""Count the cores that this process may use, in a container too."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable(system: Path = Path("/")) -> int:
    """The lowest of the process's CPU affinity and its cgroup quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_quotas(system)])


def _quotas(system: Path) -> Iterator[int]:
    for folder in _control_groups(system):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # Versions 2 and 1.
            with suppress(OSError):
                quota, period = b" ".join((folder / name).read_bytes() for name in names).split()
                if quota.isdigit():  # No limit is "max" or "-1".
                    yield math.ceil(int(quota) / int(period))


def _control_groups(system: Path) -> Iterator[Path]:
    with suppress(OSError):
        for line in (system / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                for folder in (group, *group.parents):
                    yield system / "sys/fs/cgroup" / controllers / folder
