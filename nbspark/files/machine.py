"""The cores and the memory that this process may use. In a container, those are less than the machine has."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def cores() -> int:
    """How many threads can run at once, given the processor affinity and any CPU quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups("cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if quota:
            busy_microseconds, period_microseconds = quota
            allowed = min(allowed, math.ceil(busy_microseconds / period_microseconds))
    return allowed


def memory() -> int:
    """The most bytes that this process may hold, given the machine, its control groups and `ulimit`."""
    limits = [psutil.virtual_memory().total]
    for group in _control_groups("memory"):
        limits += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    if sys.platform == "linux":
        soft_limits = (psutil.Process().rlimit(kind)[0] for kind in (psutil.RLIMIT_AS, psutil.RLIMIT_DATA))
        limits += [limit for limit in soft_limits if limit > 0]
    return min(limits)


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of our cgroup and of those above it, since the limit of each one binds. Covers versions 1 and 2."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUPS / controllers / folder for folder in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """The numbers in these files. None at all if a file is missing or says that there is no limit."""
    with suppress(OSError):
        words = [word for file in files for word in file.read_text().split()]
        if all(word.isdigit() for word in words):
            return [int(word) for word in words]
    return []
