"""Paths on any of Spark's file systems, reached with the cluster's own settings and credentials."""

import errno
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from nbspark.errors import InputError
from nbspark.files import locations
from nbspark.files.locations import Entry, LocalPath, Location, is_remote
from nbspark.spark.compat import is_connect
from nbspark.spark.failures import explained, gist

BUFFER_BYTES = 1 << 16

_ERROR_NUMBERS = {
    "FileNotFoundException": errno.ENOENT,
    "AccessControlException": errno.EACCES,
    "AccessDeniedException": errno.EACCES,
    "ParentNotDirectoryException": errno.ENOTDIR,
    "DSQuotaExceededException": errno.EDQUOT,
    "NSQuotaExceededException": errno.EDQUOT,
}


def locate(path: str | os.PathLike[str], spark: SparkSession | None) -> Location:
    """Resolve a path as Spark would: one with no scheme is on the session's default file system."""
    if spark is None:
        return locations.locate(path)
    if not is_connect(spark):
        return locate_in_jvm(path, spark._jvm, spark._jsparkSession.sessionState().newHadoopConf())
    if is_remote(path):
        raise InputError(
            f"Spark Connect cannot list or rename files at {os.fspath(path)}. "
            "Use a path that client and server both mount, or run this step with spark-submit."
        )
    return locations.locate(path)


def locate_in_jvm(path: str | os.PathLike[str], jvm: Any, hadoop_settings: Any) -> Location:
    name = locations.expanded(path)
    if name.startswith("file:") or not (is_remote(name) or is_remote(hadoop_settings.get("fs.defaultFS"))):
        return locations.locate(name)
    if not is_remote(name) and not name.startswith("/"):
        name = f"./{name}"  # or Hadoop would take whatever comes before a colon for a scheme
    with explained():
        hadoop_path = jvm.org.apache.hadoop.fs.Path(name)
        system = hadoop_path.getFileSystem(hadoop_settings)
        return HadoopPath(_Hadoop(jvm, system), system.makeQualified(hadoop_path).toString())


class _Hadoop:
    """One file system, and the Java classes that go with it. Py4J makes a round trip for each part of a name."""

    def __init__(self, jvm: Any, system: Any) -> None:
        self.system = system
        self.path = jvm.org.apache.hadoop.fs.Path
        self.commons_io = jvm.org.apache.commons.io


class HadoopPath(Location):
    def __init__(self, hadoop: _Hadoop, uri: str) -> None:
        self._hadoop = hadoop
        self.uri = uri

    def __truediv__(self, name: str) -> HadoopPath:
        """Joined as text, because Hadoop's own join refuses a name with a colon in it."""
        return HadoopPath(self._hadoop, f"{self.uri.removesuffix('/')}/{name}")

    @property
    def parent(self) -> HadoopPath:
        parent = self._path.getParent()
        return self if parent is None else HadoopPath(self._hadoop, parent.toString())

    def exists(self) -> bool:
        with self._system() as system:
            return system.exists(self._path)

    def is_file(self) -> bool:
        with self._system() as system:
            return system.isFile(self._path)

    def is_folder(self) -> bool:
        with self._system() as system:
            return system.isDirectory(self._path)

    def size(self) -> int:
        with self._system() as system:
            return system.getFileStatus(self._path).getLen()

    def names(self) -> list[str]:
        return list(self._listing())

    def entries(self) -> list[Entry]:
        return [
            Entry(name, status.getLen(), status.getModificationTime() / 1e3, status.isDirectory())
            for name, status in self._listing().items()
        ]

    def open(self) -> io.BufferedReader:
        """For a look at part of a file: every byte passes through Py4J."""
        with self._system() as system:
            return io.BufferedReader(_HadoopStream(self, system.open(self._path)), BUFFER_BYTES)

    def read(self) -> bytes:
        """A temporary file is far quicker than bytes through Py4J."""
        with tempfile.TemporaryDirectory() as scratch:
            self.download(copy := Path(scratch, "copy"))
            return copy.read_bytes()

    def write(self, content: bytes | memoryview) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            (copy := Path(scratch, "copy")).write_bytes(content)
            self.upload(copy)

    def download(self, target: Path) -> None:
        with self._system() as system:
            # The arguments are: delete the source, source, target, write no checksum file.
            system.copyToLocalFile(False, self._path, self._hadoop.path(LocalPath(target).uri), True)

    def upload(self, source: Path) -> None:
        with self._system() as system:
            # The arguments are: delete the source, overwrite, source, target.
            system.copyFromLocalFile(False, True, self._hadoop.path(LocalPath(source).uri), self._path)

    def sync(self) -> None:
        """Closing a file has already made it durable."""

    def make_folder(self) -> None:
        with self._system() as system:
            system.mkdirs(self._path)

    def rename(self, target: Location) -> None:
        with self._system() as system:
            if not system.rename(self._path, self._hadoop.path(target.uri)):
                raise OSError(f"Could not rename {self} to {target}.")

    def delete(self) -> None:
        with suppress(FileNotFoundError), self._system() as system:
            if not system.delete(self._path, True) and self.exists():
                raise OSError(f"Could not delete {self}.")

    def delete_if_empty(self) -> None:
        if not self.names():
            with suppress(OSError), self._system() as system:  # another run has just used it or removed it
                system.delete(self._path, False)

    @property
    def _path(self) -> Any:
        return self._hadoop.path(self.uri)

    def _listing(self) -> dict[str, Any]:
        """Hadoop's status of each thing in the folder, by name."""
        with suppress(FileNotFoundError, NotADirectoryError), self._system() as system:
            statuses = {status.getPath().toString(): status for status in system.listStatus(self._path)}
            statuses.pop(self.uri, None)  # Hadoop lists a file as holding itself
            return {uri.rpartition("/")[2]: status for uri, status in statuses.items()}
        return {}

    @contextmanager
    def _system(self) -> Iterator[Any]:
        """Hadoop's file system, with its exceptions turned into the OSErrors that a local path would raise."""
        try:
            yield self._hadoop.system
        except Py4JJavaError as error:
            number = _ERROR_NUMBERS.get(error.java_exception.getClass().getSimpleName(), errno.EIO)
            raise OSError(number, gist(error).removesuffix("."), self.uri) from error


class _HadoopStream(io.RawIOBase):
    def __init__(self, file: HadoopPath, stream: Any) -> None:
        self._file = file
        self._stream = stream

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self._file._system():
            if whence != io.SEEK_SET:
                offset += self._stream.getPos() if whence == io.SEEK_CUR else self._file.size()
            self._stream.seek(offset)
        return offset

    def tell(self) -> int:
        return self._stream.getPos()

    def readinto(self, buffer: Any) -> int:
        commons = self._file._hadoop.commons_io
        with self._file._system():
            content = commons.IOUtils.toByteArray(commons.input.BoundedInputStream(self._stream, len(buffer)))
        buffer[: len(content)] = content
        return len(content)

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()
