"""How many cores this process may keep busy."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

MEMBERSHIPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def available_cores() -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([count or 1, *_quotas(MEMBERSHIPS, GROUPS)])


@cache
def _quotas(memberships: Path, groups: Path) -> list[int]:
    """A container sees all of the machine's cores, but its control groups ration their time."""
    quotas = []
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers:  # version 2
            root, files = groups, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            root, files = groups / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # Those above it count too, and a container may have its own group mounted as the root.
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such group, or a quota of "max"
                words = " ".join((root / group / file).read_text() for file in files).split()
                quota, period = map(int, words)
                quotas += [math.ceil(quota / period)] if quota > 0 else []
    return quotas
