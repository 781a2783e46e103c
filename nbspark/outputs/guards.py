"""What may be replaced: one rule for predictions, rankings, reports and exports."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from nbspark.errors import InputError, printable
from nbspark.files.locations import Location
from nbspark.inputs.listing import table_log_above

_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# nbspark and Spark's DataFrame writer put the job's ID in each name. Older writers only number their files.
_PART_WITH_ID = re.compile(rf"part-\d{{5,}}-(tid-\d+-)?{_UUID}[-_.\w]*")
_NUMBERED_PART = re.compile(r"part-([mr]-)?\d{5,}(\.(gz|bz2|zst|snappy|deflate|parquet|orc|csv|tsv|jsonl?))*")
_MARKER = re.compile(r"_SUCCESS|_(common_)?metadata|_(started|committed)_(vacuum)?\d+|\.DS_Store")
_CHECKSUM = re.compile(r"\.(.+)\.crc")
_MODEL_FILES = re.compile(r"/(data/\d{6,}-[0-9a-f]{12}|versions/\d{6,}\.json)/")


def check_target(
    target: Location, reads: Iterable[Location], overwrite: bool, flag: str, is_file: bool = False
) -> Location:
    """Refuse a target that is not safe to write, and return it with its links resolved.

    `reads` holds the files and folders that the run reads. With `is_file`, no folder may be replaced.
    """
    resolved = target.resolved()
    _check_not_read(resolved, reads, flag)
    _check_not_managed(resolved, flag)
    if resolved.exists():
        _check_replaceable(resolved, flag, is_file)
        if not overwrite:
            raise InputError(f"{target} already exists. Set --overwrite to replace it, or choose another {flag}.")
    if resolved.local_path:
        _check_writable(resolved.local_path, flag)
    return resolved


def is_part_file(name: str) -> bool:
    return bool(_PART_WITH_ID.fullmatch(name) or _NUMBERED_PART.fullmatch(name))


def _check_not_read(target: Location, reads: Iterable[Location], flag: str) -> None:
    # A disk that ignores case, or that is mounted twice, gives one file several names.
    own = target.local_path if target.exists() else None
    for read in reads:
        resolved = read.resolved()
        other = read.local_path if own and read.exists() else None
        is_same = own and other and (own.samefile(other) or own.samefile(other.parent))
        if is_same or target.is_within(resolved) or resolved.is_within(target):
            raise InputError(f"{flag} {target} overlaps {read}, which this run reads. Choose another path.")


def _check_not_managed(target: Location, flag: str) -> None:
    """A model's counts and a table's partitions look like plain outputs, but other files depend on them."""
    if _MODEL_FILES.search(f"{target.uri}/"):
        raise InputError(f"{flag} {target} is part of a model. Choose another path.")
    if table := table_log_above(target):
        root, marker = table
        raise InputError(
            f"{flag} {target} lies in the table {root}, whose {marker} lists its files. "
            "Choose another path, or write the table with --output-table."
        )


def _check_replaceable(target: Location, flag: str, is_file: bool) -> None:
    if target.is_file():
        return
    if not target.is_folder():
        raise InputError(f"{flag} {target} is a pipe or a device. Give the path of a file.")
    if is_file:
        raise InputError(f"{flag} {target} is a folder. Give the path of a file.")
    entries = target.entries()
    is_complete = any(entry.name == "_SUCCESS" for entry in entries)
    for entry in entries:
        if entry.is_folder or not _is_output_file(entry.name, is_complete):
            raise InputError(
                f"{flag} {target} is a folder of other files, such as '{printable(entry.name)}'. Choose another path."
            )


def _is_output_file(name: str, is_complete: bool) -> bool:
    """A name that is only a number could be anyone's, so it counts only beside the marker of a finished job."""
    if checksum := _CHECKSUM.fullmatch(name):
        name = checksum[1]
    is_numbered_part = is_complete and _NUMBERED_PART.fullmatch(name)
    return bool(_PART_WITH_ID.fullmatch(name) or _MARKER.fullmatch(name) or is_numbered_part)


def _check_writable(target: Path, flag: str) -> None:
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {target}: {folder} is not a writable folder. Choose another {flag}.")
