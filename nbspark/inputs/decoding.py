"""Bytes become text, strictly, and a file that cannot be read is named."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import cast

from nbspark.errors import InputError
from nbspark.options.inputs import InputSettings
from nbspark.spark.corpus import printable

_BLANK = " \t\r\n,;|"  # all that an empty row of a table is made of
_SAMPLE_SIZE = 1 << 15


def unpacked(stream: io.BufferedReader) -> io.BufferedReader:
    is_gzip = stream.peek(2).startswith(b"\x1f\x8b")
    return cast(io.BufferedReader, gzip.GzipFile(fileobj=stream)) if is_gzip else stream


def decoded(stream: io.BufferedReader, encoding: str) -> io.TextIOWrapper:
    """The text without its byte-order mark. Lines end at LF, CRLF or CR, and keep their ends."""
    name = codecs.lookup(encoding).name
    mark = "\ufeff".encode("utf-8" if name == "utf-8-sig" else name, "ignore")
    if mark and stream.peek(len(mark)).startswith(mark):
        stream.read(len(mark))
    elif stream.peek(3).startswith(codecs.BOM_UTF8):
        raise UnicodeError(f"it is marked as UTF-8, not {encoding}")
    return io.TextIOWrapper(stream, name, newline="")


def lines_after(stream: io.BufferedReader, encoding: str, skipped: int) -> io.TextIOWrapper:
    text = decoded(stream, encoding)
    for _ in islice(text, skipped):
        pass
    return text


def read_at_most(text: io.TextIOWrapper, size: int) -> str:
    """In steps, because `read(size)` would set aside that much memory for even the smallest file."""
    steps = iter(partial(text.read, _SAMPLE_SIZE), "")
    return "".join(islice(steps, -(-size // _SAMPLE_SIZE)))


def top_lines(stream: io.BufferedReader, settings: InputSettings) -> list[str]:
    """The first lines after --skip-rows: none only if the whole file is blank."""
    text = lines_after(stream, settings.encoding, settings.skip_rows)
    lines: list[str] = []
    while block := text.readlines(_SAMPLE_SIZE):
        lines += block
        if any(line.strip(_BLANK) for line in block):
            return lines
    return []


@contextmanager
def explained_for(path: str) -> Iterator[None]:
    name = printable(path)
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} {_undecodable(error)}") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name} is a damaged or incomplete gzip file ({error}). Copy it again.") from None
    except FileNotFoundError:
        raise InputError(f"{name} is gone, or an executor cannot see it. Keep inputs on shared storage.") from None
    except PermissionError as error:
        raise InputError(f"No permission to read {printable(str(error.filename or path))}.") from None


def _undecodable(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return f"does not decode ({error}). Set --encoding."
    if error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and "16" not in error.encoding:
        return "starts as UTF-16 does. Set --encoding utf-16."
    around = error.object[max(error.start - 20, 0) : error.end + 10]
    expected = "in the given encoding" if error.encoding == "charmap" else error.encoding
    return f"is not valid {expected}, at {around!r}. Set --encoding, such as gb18030, big5, shift-jis or cp1252."
