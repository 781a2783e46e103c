"""Opening a file: its first bytes say how it is compressed, and a failure to read it is explained."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import pyarrow as pa

from nbspark.errors import InputError, listed, printable
from nbspark.inputs.listing import is_data, is_description
from nbspark.inputs.sources import BATCH_BYTES, MAX_WHOLE_BYTES, Source

COMPRESSED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd|zip)$", re.I)
_SIGNATURES = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<zip>PK\x03\x04|PK\x05\x06)"
)


def compression_of(name: str, stream: io.BufferedReader) -> str | None:
    """A workbook is a zip file too, so a zip is unpacked only where its name says so."""
    found = _SIGNATURES.match(stream.peek(16))
    if found is None or (found.lastgroup == "zip" and not name.lower().endswith(".zip")):
        return None
    return found.lastgroup


@contextmanager
def unpacked(source: Source) -> Iterator[io.BufferedReader]:
    """The file's content as a stream."""
    with access_explained(source.name), source.open() as stored:
        compression = compression_of(source.name, stored)
        if compression is None:
            yield stored
            return
        with _damage_explained(source.name, compression), ExitStack() as stack:
            yield io.BufferedReader(_decompress(source.name, stored, compression, stack))


@contextmanager
def seekable(source: Source) -> Iterator[Any]:
    """The file's content, for formats that are read out of order. A compressed one is unpacked into memory."""
    with access_explained(source.name), source.open() as stored:
        if compression_of(source.name, stored) is None:
            yield stored
            return
    with unpacked(source) as stream:
        content = join_within(iter(lambda: stream.read(BATCH_BYTES), b""), MAX_WHOLE_BYTES)
    if content is None:
        raise InputError(f"{printable(source.name)} expands to over {MAX_WHOLE_BYTES:,} bytes. Unpack it first.")
    yield io.BytesIO(content)


def join_within(chunks: Iterator[bytes], limit: int) -> bytes | None:
    """All the chunks as one, or None as soon as they pass the limit."""
    held = []
    size = 0
    for chunk in chunks:
        held.append(chunk)
        size += len(chunk)
        if size > limit:
            return None
    return b"".join(held)


def content_name(source: Source) -> str:
    """The name that the file would have if it were unpacked."""
    path = source.name
    if source.name.lower().endswith(".zip"):
        with access_explained(source.name), source.open() as stored, _damage_explained(source.name, "zip"):
            path = _only_member(source.name, zipfile.ZipFile(stored)).filename
    return COMPRESSED_SUFFIX.sub("", path.rpartition("/")[2])


def is_damage(error: Exception) -> bool:
    """Whether a decoder refused the bytes. A failure of the disk or the network has an error number."""
    if isinstance(error, OSError):
        return error.errno is None and not isinstance(error, TimeoutError | ConnectionError)
    refusals = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException)
    return isinstance(error, refusals) and not isinstance(error, MemoryError)


@contextmanager
def access_explained(path: str) -> Iterator[None]:
    """Name the file where it is missing or forbidden. Other I/O errors may pass, and are not the user's mistake."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(
            f"{printable(path)} is gone, or a worker cannot see it. On a cluster, keep inputs on shared storage."
        ) from None
    except PermissionError as error:
        raise InputError(f"No permission to read {printable(str(error.filename or path))}.") from None


def _decompress(name: str, stored: io.BufferedReader, compression: str, stack: ExitStack) -> io.RawIOBase:
    stream: Any
    if compression == "zip":
        archive = stack.enter_context(zipfile.ZipFile(stored))
        try:
            stream = archive.open(_only_member(name, archive))
        except (RuntimeError, NotImplementedError) as error:
            raise InputError(f"{printable(name)} is encrypted, or packed by a rare method. Unpack it.") from error
    elif compression == "zstd":
        stream = pa.CompressedInputStream(stored, "zstd")
    else:
        stream = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}[compression](stored)  # type: ignore[operator]
    return cast(io.RawIOBase, stack.enter_context(stream))


def _only_member(name: str, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [file for file in archive.infolist() if not file.is_dir() and all(map(is_data, file.filename.split("/")))]
    files = [file for file in files if not is_description(file.filename.rpartition("/")[2])] or files
    if len(files) != 1:
        names = f" ({listed((printable(file.filename) for file in files), 5)})" if files else ""
        raise InputError(f"{printable(name)} holds {len(files)} files{names}, and not one table. Unpack it.")
    return files[0]


@contextmanager
def _damage_explained(path: str, compression: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not is_damage(error):
            raise
        if "too much memory" in str(error):
            raise InputError(
                f"{printable(path)} was packed with zstd --long, which nbspark does not read. "
                "Unpack it with zstd -d --long=31."
            ) from error
        raise InputError(
            f"{printable(path)} is a damaged or incomplete {compression} file ({printable(str(error))}). Copy it again."
        ) from error
