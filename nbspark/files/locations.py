"""A file or folder on any file system, and the kind that is on this machine's own disk."""

import errno
import io
import os
import re
import shutil
import stat
import uuid
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nbspark.errors import InputError
from nbspark.files.swapping import swap


class Entry(NamedTuple):
    """One thing in a folder. For a link, the size, time and kind are those of what it leads to."""

    name: str
    size: int
    modified: float  # seconds since 1970
    is_folder: bool
    is_link: bool = False
    is_dangling: bool = False  # a link that leads nowhere, or round in a circle
    is_special: bool = False  # a pipe, a socket or a device


class Location(ABC):
    """Every method fails with an OSError, whatever the file system: FileNotFoundError where the file is missing."""

    uri: str  # as Spark reads it, not percent-encoded
    local_path: Path | None = None  # set where Python itself can open the file; only such locations can be pickled

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Location) and self.uri == other.uri

    def __hash__(self) -> int:
        return hash(self.uri)

    def __str__(self) -> str:
        return str(self.local_path or self.uri)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    @abstractmethod
    def __truediv__(self, name: str) -> Location: ...

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    @abstractmethod
    def parent(self) -> Location:
        """The folder that holds this. A root is its own parent."""

    def resolved(self) -> Location:
        """The same place, with every link followed."""
        return self

    def is_within(self, other: Location) -> bool:
        """Whether this is `other` or lies below it, by their names. Links are not followed."""
        return f"{self.uri}/".startswith(other.uri.rstrip("/") + "/")

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def is_file(self) -> bool: ...

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def names(self) -> list[str]:
        """What the folder holds, in any order. Empty if this is no folder. Quicker than `entries`."""

    @abstractmethod
    def entries(self) -> list[Entry]:
        """The same as `names`, with sizes and kinds."""

    @abstractmethod
    def open(self) -> io.BufferedReader: ...

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def write(self, content: bytes | memoryview) -> None:
        """Create or overwrite the file, durably, with any folders above it."""

    @abstractmethod
    def download(self, target: Path) -> None:
        """Copy this file to the local disk."""

    @abstractmethod
    def upload(self, source: Path) -> None:
        """Make this a copy of a local file, as `write` would."""

    @abstractmethod
    def sync(self) -> None:
        """Make the file, or the folder's list of names, outlast a power cut."""

    @abstractmethod
    def make_folder(self) -> None:
        """Create the folder and those above it, unless they exist."""

    @abstractmethod
    def rename(self, target: Location) -> None:
        """Move this file or folder to a free name, in a folder that exists on the same file system."""

    def replace(self, target: Location) -> None:
        """Move this file or folder over `target`. The old one waits aside, and is put back if the move fails."""
        swap(self, target, hidden_beside(target, "old"))

    @abstractmethod
    def delete(self) -> None:
        """Remove the file or the whole folder, or fail. One that is already gone is no failure."""

    @abstractmethod
    def delete_if_empty(self) -> None: ...


class LocalPath(Location):
    """A path on this machine's own disk, or on one that it mounts."""

    def __init__(self, path: Path) -> None:
        self.path = self.local_path = path
        self.uri = f"file:{path.as_posix()}"

    def __truediv__(self, name: str) -> LocalPath:
        return LocalPath(self.path / name)

    @property
    def parent(self) -> LocalPath:
        return LocalPath(self.path.parent)

    def resolved(self) -> LocalPath:
        return LocalPath(Path(os.path.realpath(self.path)))

    def exists(self) -> bool:
        return self.path.exists()

    def is_file(self) -> bool:
        return self.path.is_file()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def size(self) -> int:
        return self.path.stat().st_size

    def names(self) -> list[str]:
        try:
            return os.listdir(self.path)
        except FileNotFoundError, NotADirectoryError:
            return []

    def entries(self) -> list[Entry]:
        found = []
        for name in self.names():
            with suppress(FileNotFoundError):  # another run may remove its files while we look
                found.append(_describe(os.path.join(self.path, name), name))
        return found

    def open(self) -> io.BufferedReader:
        return self.path.open("rb")

    def read(self) -> bytes:
        return self.path.read_bytes()

    def write(self, content: bytes | memoryview) -> None:
        self.parent.make_folder()
        with self.path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def download(self, target: Path) -> None:
        shutil.copyfile(self.path, target)

    def upload(self, source: Path) -> None:
        self.parent.make_folder()
        shutil.copyfile(source, self.path)
        self.sync()

    def sync(self) -> None:
        if self.is_folder():
            with suppress(OSError):  # Windows and many mounted file systems cannot sync a folder
                _sync(self.path, os.O_RDONLY)
        else:
            _sync(self.path, os.O_RDWR)

    def make_folder(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def rename(self, target: Location) -> None:
        os.replace(self.path, str(target))

    def replace(self, target: Location) -> None:
        """The new one takes over the old one's permissions. A file replaces a file in one step."""
        is_same_kind = target.exists() and self.is_file() == target.is_file()
        if is_same_kind:
            with suppress(OSError):  # FAT and some mounted stores have no permissions
                shutil.copymode(str(target), self.path)
        if is_same_kind and self.is_file():
            self.rename(target)
        else:
            super().replace(target)

    def delete(self) -> None:
        while os.path.lexists(self.path):
            with suppress(FileNotFoundError):  # another run is deleting the same files
                if self.path.is_dir() and not self.path.is_symlink():
                    shutil.rmtree(self.path)
                else:
                    self.path.unlink()
                return

    def delete_if_empty(self) -> None:
        if not self.names():
            with suppress(OSError):  # another run has just used it or removed it
                self.path.rmdir()


def is_remote(path: str | os.PathLike[str]) -> bool:
    """Whether the path names a file system that only Spark can reach."""
    return re.match(r"(?!file:)[A-Za-z][A-Za-z0-9+.-]+:/", os.fspath(path)) is not None


def locate(path: str | os.PathLike[str]) -> LocalPath:
    """The local file or folder that a user's path names."""
    name = expanded(path)
    if is_remote(name):
        raise InputError(f"{name} is on a file system that needs Spark. Pass spark=nbspark.session().")
    return LocalPath(Path(os.path.abspath(re.sub(r"^file:(//(?=/))?", "", name))))


def expanded(path: str | os.PathLike[str]) -> str:
    """The path with ~ spelled out. An empty one is refused, since it would mean the working folder."""
    if not (name := os.path.expanduser(path)):
        raise InputError("A path is empty. Check the variable that should hold it.")
    return name


def replace_file(target: Location, content: bytes) -> None:
    """Write the file, leaving any old one as it was until the new one is whole."""
    if target.is_folder():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
    draft = hidden_beside(target, "draft")
    try:
        draft.write(content)
        draft.replace(target)
    finally:
        draft.delete()


def hidden_beside(target: Location, purpose: str) -> Location:
    """A free name in the same folder, which readers of that folder pass over."""
    return target.parent / f".nbspark-{uuid.uuid4().hex}.{purpose}"


def canonical(uri: str) -> str:
    """Spark writes a URI with no host in two ways."""
    return uri.replace(":///", ":/", 1)


def unglobbed(uri: str) -> str:
    """The URI with Hadoop's glob characters escaped, as Spark's readers need it."""
    return re.sub(r"([\\\[\]{}*?])", r"\\\1", uri)


def _describe(path: str, name: str) -> Entry:
    status = os.lstat(path)
    is_link = stat.S_ISLNK(status.st_mode)
    if is_link:
        if not os.path.exists(path):
            return Entry(name, 0, status.st_mtime, is_folder=False, is_link=True, is_dangling=True)
        status = os.stat(path)
    is_folder = stat.S_ISDIR(status.st_mode)
    is_special = not is_folder and not stat.S_ISREG(status.st_mode)
    return Entry(name, status.st_size, status.st_mtime, is_folder, is_link, is_special=is_special)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
