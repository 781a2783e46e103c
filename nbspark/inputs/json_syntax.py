"""The records in a JSON file: one on each line, or all in an array, which an object may wrap."""

import json
import re
from collections.abc import Iterator
from typing import Any

from nbspark.errors import InputError, listed, printable, shown
from nbspark.inputs import sources
from nbspark.inputs.columns import header_key
from nbspark.inputs.compression import join_within
from nbspark.inputs.decoding import SAMPLE_BYTES, Block, LineCounter, blocks, check_utf8, chunks
from nbspark.inputs.sources import BadRow, ReadOptions, Source
from nbspark.inputs.spans import line_spans

Record = dict[str, Any]
Records = Iterator[list[Record] | BadRow]

_BATCH_RECORDS = 2000
_TOO_DEEP = "nests too deeply"
_SPACE = re.compile(r"\s*")
# A tab or a NUL typed into a string is not valid JSON, but it has only one reading.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None if name == "NaN" else float(name))


def is_json_lines(source: Source, request: ReadOptions) -> bool:
    """Whether each line holds a record. Otherwise the file must be parsed whole."""
    settings = request.settings
    if source.format == "jsonl" or source.part is not None:
        return True
    starts = (chunk.content.lstrip() for chunk in chunks(source, settings, SAMPLE_BYTES))
    if not settings.skip_rows and next(filter(None, starts), b"").startswith(b"["):
        return False
    lines = (line for block in blocks(source, settings, SAMPLE_BYTES) for line in block.content.splitlines())
    filled = (line for line in lines if line.strip())
    first, second = next(filled, b"{}"), next(filled, None)
    if first.lstrip().startswith(b"["):
        return False
    if isinstance(record := parse_line(first), dict):
        return second is not None or not _wrapped_lists(record, settings.text_col[0])
    is_opening = first.lstrip().startswith(b"{") and first.rstrip()[-1:] in b"{[,"
    return not (is_opening and second is not None and (first.rstrip()[-1:] == b"[" or not second.startswith(b"{")))


def records(source: Source, request: ReadOptions, size: int | None = None) -> Records:
    if is_json_lines(source, request):
        counter = LineCounter(source, request.settings)
        for block in blocks(source, request.settings, size):
            yield from records_in(block, counter)
        return
    items = _items(source, request)
    for start in range(0, len(items), _BATCH_RECORDS):
        batch = items[start : start + _BATCH_RECORDS]
        for number, item in enumerate(batch, start + 1):
            if not isinstance(item, dict):
                yield BadRow(number, "(counting the array's items) is not a JSON object", json.dumps(item))
        yield [item for item in batch if isinstance(item, dict)]


def records_in(block: Block, counter: LineCounter, good_lines: list[bytes] | None = None) -> Records:
    """The bad rows of a block of JSON Lines, and then its records, whose lines are added to `good_lines`."""
    found = []
    starts, ends = line_spans(block.content, trimmed=True)
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        line = block.content[start:end]
        record = parse_line(line)
        if isinstance(record, dict):
            found.append(record)
            if good_lines is not None:
                good_lines.append(line)
        elif text := line.decode().strip():
            yield BadRow(counter.line_at(block.offset + start), record, text, "Keep one whole object a line")
    yield found


def parse_line(line: bytes) -> Record | str:
    """The record, or else what is wrong with the line."""
    try:
        record = _DECODER.decode(line.decode())
    except ValueError as error:
        return f"is not valid JSON ({getattr(error, 'msg', error)})"
    except RecursionError:
        return _TOO_DEEP
    return record if isinstance(record, dict) else "is not a JSON object"


def _items(source: Source, request: ReadOptions) -> list[Any]:
    """There is no line to resume at after an error here, so broken JSON always stops the job."""
    settings, path = request.settings, printable(source.name)
    pieces = blocks(source, settings) if settings.skip_rows else chunks(source, settings, sources.BATCH_BYTES)
    content = join_within((piece.content for piece in pieces), sources.MAX_WHOLE_BYTES)
    if content is None:
        raise InputError(f"{path} is one JSON value of over {sources.MAX_WHOLE_BYTES:,} bytes. Save it as JSON Lines.")
    check_utf8(Block(content, 0), source, settings)
    text = content.decode()
    del content
    try:
        values = list(_values(text))
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno + settings.skip_rows} of {path} is not valid JSON ({error.msg}): "
            f"{shown(text[max(error.pos - 60, 0) : error.pos + 60])}. Mend it, or set --format jsonl."
        ) from None
    except (RecursionError, ValueError) as error:
        problem = _TOO_DEEP if isinstance(error, RecursionError) else f"cannot be parsed ({error})"
        raise InputError(f"The JSON in {path} {problem}. Save it as a flat object for each document.") from None
    if len(values) == 1 and isinstance(values[0], dict) and (lists := _wrapped_lists(values[0], settings.text_col[0])):
        if len(lists) > 1:
            raise InputError(f"{path} holds several lists of records: {listed(map(repr, lists))}. Save each by itself.")
        return next(iter(lists.values()))
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _values(text: str) -> Iterator[Any]:
    """Several values may follow one another, as jq prints them."""
    at = 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        value, at = _DECODER.raw_decode(text, at)
        yield value


def _wrapped_lists(wrapper: Record, text_col: str) -> dict[str, list[Any]]:
    """The lists of records in an object that is no record itself. Those with the text column, if there are any."""

    def has_text(record: Any) -> bool:
        keys = map(header_key, record) if isinstance(record, dict) else ()
        return any(f"{header_key(text_col)}.".startswith(f"{key}.") for key in keys)

    def lists_in(outer: Record, prefix: str) -> Iterator[tuple[str, list[Any]]]:
        for key, value in outer.items():
            if isinstance(value, dict) and prefix.count(".") < 5:
                yield from lists_in(value, f"{prefix}{key}.")
            elif isinstance(value, list) and value and isinstance(value[0], dict):
                yield prefix + key, value

    lists = {} if has_text(wrapper) else dict(lists_in(wrapper, ""))
    return {name: items for name, items in lists.items() if any(map(has_text, items))} or lists
