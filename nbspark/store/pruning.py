"""Deleting old versions and what dead runs left, while other runs read and write."""

import time
from contextlib import suppress
from typing import Any

from nbspark.errors import ModelError
from nbspark.store.claims import clear_claims, runs_with_votes
from nbspark.store.folder import LEASE, WEIGHTS, Folder
from nbspark.store.leases import Lease

ABANDONED_SECONDS = 48 * 3600  # for a run on another machine, whose process we cannot see


def prune(folder: Folder, keep: int) -> dict[str, Any]:
    """Keep the current version, `keep` - 1 before it, any after it, and whatever live runs need."""
    # Leases before manifests: a run that is seen dead here can commit nothing that a later listing would miss.
    runs = list(folder.runs())
    live = _live_runs(folder, runs)
    dead = {path for _, path in runs if path not in live}
    current = folder.open().version if folder.versions() else 0
    versions = folder.versions()

    kept = set([version for version in versions if version <= current][-keep:])
    kept |= {version for version in versions if version > current}
    kept |= {lease.base for lease in live.values() if lease.base in versions}
    # A live run may still have to read its own manifest back, to learn that it has won.
    kept |= {version for version, path in runs if path in live and _uses_run(folder, version, path)}

    _read_needed_paths(folder, sorted(kept))  # if a manifest that stays is damaged, fail before anything is deleted
    deleted = sorted(set(versions) - kept)
    for version in deleted:
        folder.manifest_file(version).delete()
    leftovers = _delete_data(folder, dead)
    clear_claims(folder, max(versions, default=0))
    return {"kept": sorted(kept), "deleted": deleted, "leftovers": leftovers}


def _delete_data(folder: Folder, dead: set[str]) -> int:
    """Delete what no version needs from the folders of these runs. Returns how many of them never finished."""
    # Look again, since a rollback may have opened a version just before its manifest was deleted.
    live = _live_runs(folder, [(version, path) for version, path in folder.runs() if path not in dead])
    versions = folder.versions()
    if any(lease.base and lease.base not in versions for lease in live.values()):
        return 0  # there is no telling which files it needs, so the next prune deletes them
    needed = _read_needed_paths(folder, versions)
    return sum(_delete_unneeded(folder, path, needed) for path in dead)


def _read_needed_paths(folder: Folder, versions: list[int]) -> set[str]:
    return {path for version in versions for path in folder.manifest(version).sizes()}


def _live_runs(folder: Folder, runs: list[tuple[int, str]]) -> dict[str, Lease]:
    """The runs that may still be writing, or whose commit another run may finish, by path."""
    latest = folder.latest()
    this_machine = Lease.of_this_process().machine
    leases = {path: Lease.read(folder.root / path / LEASE) for _, path in runs}
    live = {}
    for version, path in runs:
        if leases[path].machine == this_machine:
            is_live = leases[path].is_running()
        else:
            is_live = version > latest and _idle_seconds(folder, path) < ABANDONED_SECONDS
        if is_live:
            live[path] = leases[path]
    voted = runs_with_votes(folder)  # listed last, when the dead can vote no more
    return live | {path: leases[path] for version, path in runs if version > latest and path in voted}


def _idle_seconds(folder: Folder, path: str) -> float:
    now = time.time()
    return now - max((entry.modified for entry in (folder.root / path).entries()), default=now)


def _uses_run(folder: Folder, version: int, path: str) -> bool:
    with suppress(ModelError):  # the version is not committed yet
        return any(needed.startswith(f"{path}/") for needed in folder.manifest(version).sizes())
    return False


def _delete_unneeded(folder: Folder, path: str, needed: set[str]) -> bool:
    """Returns whether this was the folder of a run that never finished."""
    run = folder.root / path
    # Weights go first, since weights without a lease would look like a lost manifest.
    names = sorted(run.names(), key=lambda name: name != WEIGHTS)
    unneeded = [name for name in names if f"{path}/{name}" not in needed]
    for name in unneeded:
        (run / name).delete()
    if unneeded == names:
        run.delete_if_empty()
    return LEASE in names and unneeded == names
