"""Paths, folders and globs become a list of files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from urllib.parse import unquote

from pyspark.sql import SparkSession

from nbspark.errors import InputError
from nbspark.files.globs import expand
from nbspark.files.locations import Location
from nbspark.inputs.decoding import explained_for, unpacked
from nbspark.spark.corpus import printable

# What Spark, Hadoop, Office and file managers leave beside the data.
_NOT_DATA = re.compile(
    r"\..*|~\$.*|_(SUCCESS|temporary|(common_|spark_)?metadata|(committed|started)_.*)|__MACOSX|Thumbs\.db|desktop\.ini",
    re.S,
)
# Beside these logs lie files that were deleted or never committed.
_TABLE_LOGS = ("_delta_log", ".hoodie")


@dataclass(frozen=True)
class InputFile:
    location: Location
    size: int
    given: Location  # the file or folder that the user named
    inside: tuple[str, ...] = ()  # the way from that folder to the file
    is_loose: bool = False  # it lies in that folder itself, beside subfolders
    format: str = ""

    @property
    def name(self) -> str:
        return str(self.location)

    @property
    def partition(self) -> dict[str, str | None]:
        """The columns that folders such as day=2024-05-01 stand for."""
        pairs = (folder.split("=", 1) for folder in self.inside[:-1] if "=" in folder[1:])
        return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        with explained_for(self.name), self.location.open() as stream:
            yield unpacked(stream)


def list_files(spark: SparkSession, paths: Sequence[str]) -> list[InputFile]:
    """In the order given, and by name within a folder or glob. A file that is named twice is read once."""
    files: dict[str, InputFile] = {}
    for path in paths:
        with explained_for(path):
            matches = expand(path, spark)
            found = [file for match in matches if len(matches) == 1 or is_data(match.name) for file in _files(match)]
        if not matches:
            raise InputError(f"{printable(path)} does not exist. Check the path.")
        if not found:
            raise InputError(f"{printable(path)} holds no files. Check the path.")
        for file in found:
            files.setdefault(file.name, file)
    return list(files.values())


def is_data(name: str) -> bool:
    return not _NOT_DATA.fullmatch(name)


def check_visible(paths: Iterable[str]) -> None:
    """For files that Spark's own readers are to open, which would pass over these in silence."""
    for path in paths:
        if path.rpartition("/")[2].startswith(("_", ".")):
            raise InputError(
                f"Spark does not read {printable(path)}, since its name starts with _ or a dot. Rename it."
            )


def _files(given: Location) -> Iterator[InputFile]:
    if given.is_file():
        return iter([InputFile(given, given.size(), given)])
    if not given.is_folder():
        raise InputError(f"{given} is a pipe or a device, which Spark cannot read. Save it as a file.")
    return _below(given, given, ())


def _below(given: Location, folder: Location, inside: tuple[str, ...]) -> Iterator[InputFile]:
    entries = sorted(folder.entries())
    is_loose = not inside and any(entry.is_folder and is_data(entry.name) for entry in entries)
    for entry in entries:
        if entry.name in _TABLE_LOGS:
            raise InputError(f"{folder} is a table with a log ({entry.name}). Read it with --table.")
        if not is_data(entry.name):
            continue
        if entry.is_folder:
            yield from _below(given, folder / entry.name, (*inside, entry.name))
        else:
            yield InputFile(folder / entry.name, entry.size, given, (*inside, entry.name), is_loose)
