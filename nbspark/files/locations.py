"""What DataFrames cannot do to files: list, delete, rename, and create exclusively."""

import io
import os
import re
import shutil
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nbspark.errors import InputError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Their rename is a copy that overwrites, but an object appears whole when it is closed.
_OBJECT_STORES = ("s3", "s3a", "s3n", "oss", "cos", "obs")


class Entry(NamedTuple):
    name: str
    size: int
    modified: float
    is_folder: bool


class LocalPath:
    """A path on the driver's own disk. Needs no JVM."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.uri = f"file:{path.as_posix()}"

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> "LocalPath":
        return LocalPath(self.path / name)

    def exists(self) -> bool:
        return self.path.exists()

    def is_file(self) -> bool:
        return self.path.is_file()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def size(self) -> int:
        return self.path.stat().st_size

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> "LocalPath":
        return LocalPath(self.path.parent)

    def entries(self) -> list[Entry]:
        found = []
        for child in self.path.iterdir() if self.path.is_dir() else []:
            with suppress(FileNotFoundError):  # another run may remove its files while we look
                status = child.stat()
                found.append(Entry(child.name, status.st_size, status.st_mtime, child.is_dir()))
        return found

    def open(self) -> io.BufferedReader:
        return self.path.open("rb")

    def read(self) -> bytes:
        return self.path.read_bytes()

    def write(self, content: bytes | memoryview) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(content)
        self.sync()

    def sync(self) -> None:
        """Make the file outlast a power cut."""
        with self.path.open("rb+") as file:
            os.fsync(file.fileno())

    def claim(self, content: bytes) -> bool:
        """Create the file, whole and at once, unless it exists."""
        draft = LocalPath(self.path.with_name(_draft_name(self.path.name)))
        try:
            draft.write(content)
            os.link(draft.path, self.path)
        except FileExistsError:
            return False
        finally:
            draft.delete()
        return True

    def rename(self, target: "LocalPath") -> None:
        self.path.replace(target.path)

    def delete(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            self.path.unlink(missing_ok=True)

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            self.path.rmdir()


class HadoopPath:
    """A path on any of Spark's file systems, reached with the cluster's own settings and credentials."""

    def __init__(self, jvm: Any, system: Any, path: Any) -> None:
        self.jvm, self.system, self.path = jvm, system, path
        self.uri: str = path.toString()

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "HadoopPath":
        return HadoopPath(self.jvm, self.system, self.jvm.org.apache.hadoop.fs.Path(self.path, name))

    def exists(self) -> bool:
        return self.system.exists(self.path)

    def is_file(self) -> bool:
        return self.system.isFile(self.path)

    def is_folder(self) -> bool:
        return self.system.isDirectory(self.path)

    def size(self) -> int:
        return self.system.getFileStatus(self.path).getLen()

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]

    @property
    def parent(self) -> "HadoopPath":
        return HadoopPath(self.jvm, self.system, self.path.getParent())

    def entries(self) -> list[Entry]:
        found = self.system.listStatus(self.path) if self.system.isDirectory(self.path) else []
        return [Entry(s.getPath().getName(), s.getLen(), s.getModificationTime() / 1e3, s.isDirectory()) for s in found]

    def open(self) -> io.BufferedReader:
        """For a look at the file's start: every byte passes through Py4J."""
        return io.BufferedReader(_HadoopStream(self.jvm, self.system.open(self.path)), 1 << 16)

    def read(self) -> bytes:
        if not self.exists():
            raise FileNotFoundError(self.uri)
        with tempfile.TemporaryDirectory() as scratch:  # far quicker than bytes through Py4J
            copy = Path(scratch, "copy")
            self.system.copyToLocalFile(False, self.path, self._local(copy), True)
            return copy.read_bytes()

    def write(self, content: bytes | memoryview) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(scratch, "copy")
            copy.write_bytes(content)
            self.system.copyFromLocalFile(False, True, self._local(copy), self.path)

    def sync(self) -> None:
        """Closing a file has already made it durable."""

    def claim(self, content: bytes) -> bool:
        """Create the file, whole and at once, unless it exists."""
        if self.path.toUri().getScheme() in _OBJECT_STORES:
            return self._put_if_absent(content)
        draft = HadoopPath(self.jvm, self.system, self.path.getParent()) / _draft_name(self.path.getName())
        try:
            draft.write(content)
            return not self.exists() and self.system.rename(draft.path, self.path)
        finally:
            draft.delete()

    def rename(self, target: "HadoopPath") -> None:
        if not self.system.rename(self.path, target.path):
            raise OSError(f"Could not rename {self} to {target}")

    def delete(self) -> None:
        self.system.delete(self.path, True)

    def delete_if_empty(self) -> None:
        if not self.entries():
            self.system.delete(self.path, False)

    def _put_if_absent(self, content: bytes) -> bool:
        builder = self.system.createFile(self.path).overwrite(False).recursive()
        try:
            stream = builder.opt("fs.option.create.conditional.overwrite", "true").build()
            stream.write(content)
            stream.close()
        except Exception:
            if not self.exists():
                raise
        return self.read() == content

    def _local(self, path: Path) -> Any:
        return self.jvm.org.apache.hadoop.fs.Path(LocalPath(path).uri)


class _HadoopStream(io.RawIOBase):
    def __init__(self, jvm: Any, stream: Any) -> None:
        self.commons, self.stream = jvm.org.apache.commons.io, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = self.commons.IOUtils.toByteArray(self.commons.input.BoundedInputStream(self.stream, len(buffer)))
        buffer[: len(content)] = content
        return len(content)

    def close(self) -> None:
        if not self.closed:
            self.stream.close()
        super().close()


Location = LocalPath | HadoopPath


def is_remote(path: str | os.PathLike[str]) -> bool:
    """Whether the path names a file system that only Spark can reach."""
    return re.match(r"(?!file:)[A-Za-z][A-Za-z0-9+.-]+:/", os.fspath(path)) is not None


def locate(path: str | os.PathLike[str], spark: "SparkSession | None" = None) -> Location:
    """Resolve a path as Spark would: one with no scheme is on the session's default file system."""
    name = os.path.expanduser(path)
    if not name:
        raise InputError("A path is empty. Check the variable that should hold it.")
    if spark is not None and not is_connect(spark) and not name.startswith("file:"):
        jvm: Any = spark._jvm
        settings = spark._jsparkSession.sessionState().newHadoopConf()
        if is_remote(name) or is_remote(settings.get("fs.defaultFS")):
            hadoop_path = jvm.org.apache.hadoop.fs.Path(name)
            system = hadoop_path.getFileSystem(settings)
            return HadoopPath(jvm, system, system.makeQualified(hadoop_path))
    if is_remote(name):
        if spark is None:
            raise InputError(f"{name} is on a file system that needs Spark. Pass spark=.")
        raise InputError(
            f"Spark Connect cannot list or rename files at {name}. Use a path that client and server both mount, "
            "or run this step with spark-submit."
        )
    return LocalPath(Path(os.path.abspath(re.sub(r"^file:(//(?=/))?", "", name))))


def replace_file(target: Location, content: bytes) -> None:
    """Write the file, leaving any old one as it was until the new one is whole."""
    draft = target.parent / _draft_name(target.name)
    try:
        draft.write(content)
        if isinstance(target, HadoopPath):  # whose rename never replaces
            target.delete()
        draft.rename(target)  # type: ignore[arg-type]
    finally:
        draft.delete()


def is_connect(spark: "SparkSession") -> bool:
    return type(spark).__module__.startswith("pyspark.sql.connect")


def canonical(uri: str) -> str:
    """Spark writes a URI with no host in two ways."""
    return uri.replace(":///", ":/", 1)


def unglobbed(uri: str) -> str:
    """The URI with Hadoop's glob characters escaped, as Spark's readers need it."""
    return re.sub(r"([\\\[\]{}*?])", r"\\\1", uri)


def _draft_name(name: str) -> str:
    return f".{name}.{uuid.uuid4().hex}.draft"
