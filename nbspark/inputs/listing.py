"""Which files are data. One rule serves folders, globs, links and remote storage, and it counts what it passes over."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from nbspark.errors import EmptyInputError, InputError, printable
from nbspark.files.globs import expand
from nbspark.files.locations import Location

# What Spark, Hadoop, Office and file managers leave beside the data.
_NOT_DATA = re.compile(
    r"\..*|~\$.*|_(SUCCESS|temporary|(common_|spark_)?metadata|(committed|started)_.*)|__MACOSX|Thumbs\.db"
    r"|desktop\.ini|.*_\$folder\$|.*\._COPYING_",
    re.S,
)
_DESCRIPTION = re.compile(r"(readme|licen[cs]e)([_-]\w+)?(\.(txt|md|rst|html?|pdf|docx?|rtf|\d[\w.]*))?", re.I)
# Delta, Hudi and Iceberg keep deleted and uncommitted files, which only their logs tell from the others.
_TABLE_LOGS = ("_delta_log", ".hoodie", "metadata")
TABLE_LOG_GLOB = "{_delta_log,.hoodie,metadata/*.metadata.json}"  # the same, as Hadoop looks for them
_ICEBERG_LOG = re.compile(r".*\.metadata\.json(\.gz)?")
_MAX_ASKED_SINGLY = 8  # files in one folder


@dataclass(frozen=True)
class InputFile:
    location: Location
    size: int
    given: Location  # the file or folder that the user named, or that a glob matched
    inside: tuple[str, ...] = ()  # the way from that folder to the file
    is_loose: bool = False  # it lies in that folder itself, beside subfolders
    target: Location | None = None  # where it really is, if a link leads to it

    @property
    def name(self) -> str:
        return str(self.location)

    @property
    def partition(self) -> dict[str, str | None]:
        """The columns that folders such as day=2024-05-01 stand for."""
        pairs = (folder.split("=", 1) for folder in self.inside[:-1] if "=" in folder[1:])
        return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value) for key, value in pairs}


@dataclass
class Listing:
    """The files of each path, in order of name. A file that is reached twice is listed once."""

    files: list[list[InputFile]] = field(default_factory=list)
    skipped: set[Location] = field(default_factory=set)  # a folder stands for all that is in it
    _outside_tables: set[Location] = field(default_factory=set)

    @classmethod
    def of(cls, paths: Sequence[str], locate: Callable[[str], Location]) -> Listing:
        listing = cls()
        for path in paths:
            matches = expand(path, locate, listing._admits)
            if not matches:
                _refuse_dangling(locate(path))
                raise EmptyInputError(f"{printable(path)} does not exist. Check the path.")
            sizes = _sizes_of_files(matches)
            listing.files.append([file for match in matches for file in listing._files_of(match, sizes.get(match))])
            if not listing.files[-1]:
                raise EmptyInputError(f"{printable(path)} holds no files. Check the path.")
        listing._drop_repeats()
        return listing

    def _admits(self, location: Location) -> bool:
        if not is_data(location.name):
            self.skipped.add(location)
        return is_data(location.name)

    def _files_of(self, given: Location, size: int | None) -> Iterator[InputFile]:
        """`size` is given where this is already known to be a file."""
        real = given.resolved()
        self._refuse_tables_above(real)
        target = None if real == given else real
        if size is not None or given.is_file():
            yield InputFile(given, given.size() if size is None else size, given, target=target)
        elif given.is_folder():
            yield from self._below(given, given, (), target, (real,))
        else:
            _refuse_dangling(given)
            raise _special(given)

    def _below(
        self,
        given: Location,
        folder: Location,
        inside: tuple[str, ...],
        target: Location | None,
        above: tuple[Location, ...],
    ) -> Iterator[InputFile]:
        """`target` is where the folder really is, and `above` where the folders on the way to it really are."""
        entries = sorted(folder.entries())
        if log := _table_log(folder, [entry.name for entry in entries]):
            raise in_table(folder, log)
        entries = [entry for entry in entries if self._admits(folder / entry.name)]
        is_loose = not inside and any(entry.is_folder for entry in entries)
        for entry in entries:
            child, way = folder / entry.name, (*inside, entry.name)
            if entry.is_dangling:
                _refuse_dangling(child)
            if entry.is_special:
                raise _special(child)
            real = target and target / entry.name
            if entry.is_link:
                real = child.resolved()
                self._refuse_tables_above(real)
            if not entry.is_folder:
                yield InputFile(child, entry.size, given, way, is_loose, real)
            elif real in above:
                self.skipped.add(child)
            else:
                yield from self._below(given, child, way, real, (*above, real or child))

    def _refuse_tables_above(self, location: Location) -> None:
        for folder in _ancestors(location.parent):
            if folder in self._outside_tables:
                return
            if log := _table_log_in(folder):
                raise in_table(folder, log)
            self._outside_tables.add(folder)

    def _drop_repeats(self) -> None:
        """Of the ways to one file, the one through no link is kept, because folders' names may be labels."""

        def is_linked(file: InputFile) -> bool:
            below = file.inside or (file.location.name,)
            return file.target is not None and not file.target.uri.endswith("/" + "/".join(below))

        kept: dict[Location, InputFile] = {}
        for file in sorted((file for files in self.files for file in files), key=is_linked):
            if kept.setdefault(file.target or file.location, file).location != file.location:
                self.skipped.add(file.location)
        unique = ([file for file in files if kept[file.target or file.location] is file] for files in self.files)
        self.files = [files for files in unique if files]


def is_data(name: str) -> bool:
    return not _NOT_DATA.fullmatch(name)


def is_description(name: str) -> bool:
    """A README or a licence. A table is neither, whatever its name."""
    return _DESCRIPTION.fullmatch(name) is not None


def table_log_above(location: Location) -> tuple[Location, str] | None:
    """The root of the Delta, Hudi or Iceberg table that this is or lies in, and the name of its log."""
    logs = ((folder, _table_log_in(folder)) for folder in _ancestors(location.resolved()))
    return next(((folder, log) for folder, log in logs if log), None)


def _ancestors(folder: Location) -> Iterator[Location]:
    """The folder itself, and then each above it."""
    yield folder
    while (parent := folder.parent) != folder:
        yield parent
        folder = parent


def _sizes_of_files(matches: Sequence[Location]) -> dict[Location, int]:
    """Where a glob matches many files in a folder, one listing is far quicker than asking a store about each."""
    counts = Counter(match.parent for match in matches)
    return {
        folder / entry.name: entry.size
        for folder, count in counts.items()
        for entry in (folder.entries() if count > _MAX_ASKED_SINGLY else ())
        if not (entry.is_folder or entry.is_dangling or entry.is_special)
    }


def _table_log_in(folder: Location) -> str | None:
    with suppress(PermissionError):  # access to a bucket is often limited to one folder
        return _table_log(folder, [name for name in _TABLE_LOGS if (folder / name).is_folder()])
    return None


def _table_log(folder: Location, names: Sequence[str]) -> str | None:
    for name in set(names).intersection(_TABLE_LOGS):
        if name != "metadata" or any(map(_ICEBERG_LOG.fullmatch, (folder / name).names())):
            return name
    return None


def in_table(root: Location | str, log: str = "Delta, Hudi or Iceberg") -> InputError:
    return InputError(
        f"{printable(str(root))} is a table with a log ({log}), and its files may hold deleted rows. "
        "Read it with --table, and pick rows with --where."
    )


def _special(location: Location) -> InputError:
    return InputError(
        f"{printable(str(location))} is a pipe or a device, which cannot be read twice. Save it as a file."
    )


def _refuse_dangling(location: Location) -> None:
    if location.local_path and location.local_path.is_symlink() and not location.exists():
        raise InputError(f"{printable(str(location))} is a link that leads nowhere. Mend it or remove it.")
