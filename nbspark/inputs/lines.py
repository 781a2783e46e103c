"""Text with no columns: a document for each line, plain or with fastText's __label__ words, or for each file."""

import re
from collections.abc import Iterator

import pyarrow as pa

from nbspark.errors import InputError, printable
from nbspark.inputs import sources
from nbspark.inputs.columns import header_key, path_to
from nbspark.inputs.compression import join_within
from nbspark.inputs.decoding import Block, blocks, check_utf8, chunks, top_lines
from nbspark.inputs.sources import BadRow, Parsed, Reader, ReadOptions, Source, string_schema, strings
from nbspark.inputs.spans import line_spans, strings_at

FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)[ \t]*")  # a literal first is quick to search for
_LABEL_LISTS = pa.list_(pa.string())


def _text_schema(source: Source, request: ReadOptions) -> pa.Schema:
    _check_columns(source, request, request.settings.text_col[0])
    return string_schema(request.settings.text_col[:1])


def _check_columns(source: Source, request: ReadOptions, *present: str) -> None:
    for name, flag in request.required(source).items():
        if header_key(name) in map(header_key, present):
            continue
        if flag == "--label-col":
            raise InputError(
                f"Plain lines have no labels, so {printable(source.name)} serves only to predict. Set --format, "
                "or --label-from if the file's name or folder is the label."
            )
        raise InputError(f"{printable(source.name)} has no columns, so {flag} {name} names none. Set --format.")


def _read_plain(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    """To predict, a blank line is an empty document, so that line n of the input is row n of the output."""
    own = _text_schema(source, request)
    for content, _ in blocks(source, request.settings):
        lines = strings_at(content, *line_spans(content, trimmed=request.labelled))
        yield pa.record_batch([lines], schema=own)


def _read_document(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    settings = request.settings
    pieces = (chunk.content for chunk in chunks(source, settings, min(source.size + 4096, sources.BATCH_BYTES)))
    content = join_within(pieces, sources.MAX_ROW_BYTES)
    if content is None:
        yield BadRow(1, sources.TOO_LONG, next(chunks(source, settings, 1000)).content.decode(errors="replace"))
    else:
        check_utf8(Block(content, 0), source, settings)
        yield pa.record_batch([pa.array([content], pa.string())], names=settings.text_col[:1])


def _peek_fasttext(source: Source, request: ReadOptions) -> pa.Schema | None:
    settings = request.settings
    _check_columns(source, request, settings.text_col[0], settings.label_col)
    schema = pa.schema({settings.text_col[0]: pa.string(), settings.label_col: _LABEL_LISTS})
    return schema if top_lines(source, settings) else None


def _survey_fasttext(source: Source, request: ReadOptions) -> pa.Schema | None:
    """The label is a list only if some line has several."""
    schema = _peek_fasttext(source, request)
    has_several = (len(found or ()) > 1 for _, labels in _fasttext_lines(source, request) for found in labels)
    return schema if schema is None or any(has_several) else string_schema(schema.names)


def _read_fasttext(source: Source, request: ReadOptions, schema: pa.Schema | None) -> Parsed:
    names = [request.settings.text_col[0], request.settings.label_col]
    path = schema and path_to(schema, names[1])
    is_list = schema is None or not path or pa.types.is_list(schema.field(path[0]).type)
    for texts, labels in _fasttext_lines(source, request):
        column = pa.array(labels, _LABEL_LISTS) if is_list else strings([found and found[0] for found in labels])
        yield pa.record_batch([strings(texts), column], names=names)


def _fasttext_lines(source: Source, request: ReadOptions) -> Iterator[tuple[list[str], list]]:
    """The texts of each block, and their lists of labels. A line with no label has None."""
    for content, _ in blocks(source, request.settings):
        lines = (FASTTEXT_LABEL.split(line.decode()) for line in content.splitlines() if line.strip())
        texts, labels = [], []
        for pieces in lines:
            texts.append("".join(pieces[::2]).strip())
            labels.append(list(dict.fromkeys(pieces[1::2])) or None)
        yield texts, labels


PLAIN_READER = Reader(_text_schema, _read_plain)
DOCUMENT_READER = Reader(_text_schema, _read_document)
FASTTEXT_READER = Reader(_peek_fasttext, _read_fasttext, _survey_fasttext)
