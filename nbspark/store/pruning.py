"""Deleting old versions and what dead runs left, while other runs read and write."""

import json
import time
from typing import Any

import psutil

from nbspark.store.folder import LEASE, WEIGHTS, Folder
from nbspark.store.pending import this_process

ABANDONED_SECONDS = 48 * 3600  # for a run on another machine, whose process we cannot see


def prune(folder: Folder, keep: int) -> dict[str, Any]:
    # Leases before records: a run seen dead here can commit nothing that the listing below would miss.
    runs = [(version, path, _live_lease(folder, version, path)) for version, path in folder.runs()]
    live = {path: lease for _, path, lease in runs if lease is not None}
    current, versions = folder.open().version if folder.versions() else 0, folder.versions()
    kept = {*[v for v in versions if v <= current][-keep:], *(v for v in versions if v > current)}
    kept |= set(versions).intersection(lease.get("base") for lease in live.values())
    needed = {path for version in kept for path in folder.record(version).sizes()}
    for version in set(versions) - kept:
        folder.record_file(version).delete()
    leftovers = 0
    for _, path, _ in runs:
        if path not in live:
            leftovers += _delete_unneeded(folder, path, needed)
    return {"kept": sorted(kept), "deleted": sorted(set(versions) - kept), "leftovers": leftovers}


def _live_lease(folder: Folder, version: int, path: str) -> dict[str, Any] | None:
    """The lease of a run that may still be writing."""
    entries = {entry.name: entry for entry in (folder.root / path).entries()}
    is_overtaken = version <= folder.latest()
    try:
        lease = json.loads((folder.root / path / LEASE).read())
    except (FileNotFoundError, ValueError):  # it has committed, or is only now writing its lease
        lease = {}
    if lease.get("machine") == this_process()["machine"]:
        return lease if _is_running(lease["pid"]) else None
    touched = max((entry.modified for entry in entries.values()), default=time.time())
    return None if is_overtaken or time.time() - touched > ABANDONED_SECONDS else lease


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _delete_unneeded(folder: Folder, path: str, needed: set[str]) -> bool:
    """Returns whether this was the folder of a run that never finished."""
    names = sorted((entry.name for entry in (folder.root / path).entries()), key=lambda name: name != WEIGHTS)
    unneeded = [name for name in names if f"{path}/{name}" not in needed]
    for name in unneeded:  # weights first, since weights without a lease would look like a lost record
        (folder.root / path / name).delete()
    (folder.root / path).delete_if_empty()
    return LEASE in names and unneeded == names
