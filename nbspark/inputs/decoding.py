"""A text file as blocks of whole lines in UTF-8, whatever its compression and encoding."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from nbspark.errors import InputError, printable
from nbspark.inputs import sources
from nbspark.inputs.compression import unpacked
from nbspark.inputs.sources import Source
from nbspark.inputs.spans import line_spans
from nbspark.options.inputs import InputSettings

SAMPLE_BYTES = 2**15
_BLANK = b" \t\r\n,;|"  # all that an empty row of a table is made of


class Block(NamedTuple):
    content: bytes
    offset: int  # how many bytes of the decoded file come before it

    def after(self, count: int) -> Block:
        return Block(self.content[count:], self.offset + count)


def blocks(source: Source, settings: InputSettings, size: int | None = None) -> Iterator[Block]:
    """Blocks of about `size` bytes, after --skip-rows. Lines end at LF, CRLF or CR."""
    to_skip = settings.skip_rows
    for block in _whole_lines(source, settings, size or sources.BATCH_BYTES):
        check_utf8(block, source, settings)
        if to_skip:
            starts, _ = line_spans(block.content)
            block = block.after(int(starts[to_skip]) if to_skip < len(starts) else len(block.content))
            to_skip = max(to_skip - len(starts), 0)
        if block.content:
            yield block


def top_lines(source: Source, settings: InputSettings) -> list[str]:
    """The first lines that are not blank: none only if the whole file is."""
    for block in blocks(source, settings, SAMPLE_BYTES):
        if block.content.strip(_BLANK):
            return list(map(bytes.decode, filter(bytes.strip, block.content.splitlines())))
    return []


def chunks(source: Source, settings: InputSettings, size: int) -> Iterator[Block]:
    """The decoded file, cut anywhere, without its byte-order mark. UTF-8 passes as it is, and is not yet checked."""
    with unpacked(source) as stream:
        if source.part is not None:
            yield from _chunks_of_part(stream, source.part, size)
            return
        offset = _skip_byte_order_mark(stream, settings.encoding, source.name)
        stored = iter(lambda: stream.read(size), b"")
        for content in stored if is_plain_utf8(settings) else _transcode(stored, source, settings):
            yield Block(content, offset)
            offset += len(content)


def is_plain_utf8(settings: InputSettings) -> bool:
    return codecs.lookup(settings.encoding).name in ("utf-8", "utf-8-sig") and settings.encoding_errors == "strict"


def check_utf8(block: Block, source: Source, settings: InputSettings) -> None:
    """Arrow checks much faster than Python decodes, and lets other threads run."""
    bounds = pa.py_buffer(np.array([0, len(block.content)], np.int32))
    try:
        pa.StringArray.from_buffers(1, bounds, pa.py_buffer(block.content)).validate(full=True)
    except pa.ArrowInvalid:
        try:
            block.content.decode()
        except UnicodeDecodeError as error:
            line = LineCounter(source, settings).line_at(block.offset + error.start)
            raise _undecodable(error, line, source.name, settings.encoding) from None


class LineCounter:
    """Finds the numbers of lines by reading the file again, so that only a file with bad rows pays for them."""

    def __init__(self, source: Source, settings: InputSettings) -> None:
        lenient = settings if is_plain_utf8(settings) else replace(settings, encoding_errors="replace")
        self._chunks = chunks(replace(source, part=None), lenient, sources.BATCH_BYTES)
        self._chunk = Block(b"", 0)
        self._counted = 0  # bytes of the chunk
        self._line = 1
        self._last_byte = b""

    def line_at(self, offset: int) -> int:
        """Offsets must be asked for in rising order."""
        while True:
            stop = max(offset - self._chunk.offset, 0)
            self._count(self._chunk.content[self._counted : stop])
            self._counted = stop
            if stop <= len(self._chunk.content) or (following := next(self._chunks, None)) is None:
                return self._line
            self._chunk = following
            self._counted = 0

    def _count(self, content: bytes) -> None:
        if content:
            self._line += content.count(b"\n") + content.count(b"\r") - (self._last_byte + content).count(b"\r\n")
            self._last_byte = content[-1:]


def _whole_lines(source: Source, settings: InputSettings, size: int) -> Iterator[Block]:
    held: list[bytes] = []  # the start of a line
    held_size = end = 0
    for content, offset in chunks(source, settings, size):
        end = offset + len(content)
        cut = content.rfind(b"\n") + 1 or content.rfind(b"\r", 0, -1) + 1  # a last CR may be half of a CRLF
        if cut:
            yield Block(b"".join([*held, memoryview(content)[:cut]]), offset - held_size)
            held, held_size = [], 0
        held.append(content[cut:])
        held_size += len(content) - cut
        if held_size > sources.MAX_ROW_BYTES:
            line = LineCounter(source, settings).line_at(end - held_size)
            raise InputError(f"Line {line} of {printable(source.name)} {sources.TOO_LONG}. Split it, or set --format.")
    if held_size:
        yield Block(b"".join(held), end - held_size)


def _chunks_of_part(stream: io.BufferedReader, part: range, size: int) -> Iterator[Block]:
    """The lines that start within these bytes of an uncompressed UTF-8 file."""
    if part.start:
        stream.seek(part.start - 1)
        for _ in _rest_of_line(stream, size):
            pass
    offset = stream.tell() if part.start else _skip_byte_order_mark(stream, "utf-8", "")
    content = b"\n"
    while offset < part.stop and (content := stream.read(min(size, part.stop - offset))):
        yield Block(content, offset)
        offset += len(content)
    for rest in () if content.endswith(b"\n") else _rest_of_line(stream, size):
        yield Block(rest, offset)
        offset += len(rest)


def _rest_of_line(stream: io.BufferedReader, size: int) -> Iterator[bytes]:
    while content := stream.readline(size):
        yield content
        if content.endswith(b"\n"):
            return


def _skip_byte_order_mark(stream: io.BufferedReader, encoding: str, path: str) -> int:
    name = codecs.lookup(encoding).name
    mark = "\ufeff".encode("utf-8" if name == "utf-8-sig" else name, "ignore")
    if mark and stream.peek(len(mark)).startswith(mark):
        return len(stream.read(len(mark)))
    if stream.peek(3).startswith(codecs.BOM_UTF8):
        raise InputError(f"{printable(path)} is marked as UTF-8, not {encoding}. Leave out --encoding.")
    return 0


def _transcode(stored: Iterator[bytes], source: Source, settings: InputSettings) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(settings.encoding)(settings.encoding_errors)
    decoded = 0
    try:
        for content in stored:
            text = decoder.decode(content).encode(errors="replace")
            decoded += len(text)
            yield text
        yield decoder.decode(b"", final=True).encode(errors="replace")
    except UnicodeDecodeError as error:
        raise _undecodable(error, _first_bad_line(source, settings, decoded), source.name, settings.encoding) from None
    except UnicodeError as error:
        raise InputError(f"{printable(source.name)} does not decode ({error}). Check --encoding.") from None


def _first_bad_line(source: Source, settings: InputSettings, decoded: int) -> int:
    """The line of the first U+FFFD that a lenient decoder gives, after the `decoded` bytes that were good."""
    for content, offset in chunks(source, replace(settings, encoding_errors="replace"), sources.BATCH_BYTES):
        if (at := content.find("\ufffd".encode(), max(decoded - offset, 0))) >= 0:
            return LineCounter(source, settings).line_at(offset + at)
    return 1


def _undecodable(error: UnicodeDecodeError, line: int, path: str, encoding: str) -> InputError:
    if line == 1 and error.object.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and "16" not in encoding:
        return InputError(f"{printable(path)} starts as UTF-16 does. Set --encoding utf-16.")
    around = error.object[max(error.start - 20, 0) : error.end + 10]
    is_default = codecs.lookup(encoding).name == "utf-8"
    remedy = "Set --encoding, such as gb18030, big5, shift-jis or cp1252" if is_default else "Mend it"
    return InputError(
        f"Line {line} of {printable(path)} is not valid {encoding}, at {around!r}. {remedy}, "
        "or read such bytes as U+FFFD with --encoding-errors replace."
    )
