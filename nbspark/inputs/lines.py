"""A document per line: plain, or with fastText's __label__ words."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BufferedReader

import pyarrow as pa

from nbspark.errors import InputError
from nbspark.inputs.decoding import lines_after, top_lines
from nbspark.inputs.listing import InputFile
from nbspark.inputs.parts import BATCH_SIZE, BadRow, FilePlan, Parsed, ReadOptions, string_schema, strings
from nbspark.options.inputs import InputSettings
from nbspark.spark.corpus import printable

FASTTEXT_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)[ \t]*")  # a literal first is quick to search for


def plan_plain(file: InputFile, request: ReadOptions) -> FilePlan:
    if request.labelled:
        raise InputError(f"Plain lines have no labels, so {printable(file.name)} serves only to predict. Set --format.")
    settings = request.settings
    return FilePlan(
        file.name, file.size, string_schema(settings.text_col[:1]), partial(_plain, settings), file.partition
    )


def plan_fasttext(files: Sequence[InputFile], request: ReadOptions) -> list[FilePlan]:
    """Where only texts are needed, files that open with several labels a line get an array of them."""
    settings = request.settings
    several = not request.labelled and any(_opens_with_several(file, settings) for file in files)
    label_type = pa.list_(pa.string()) if several else pa.string()
    schema = pa.schema([(settings.text_col[0], pa.string()), (settings.label_col, label_type)])
    return [
        FilePlan(file.name, file.size, schema, partial(_fasttext, settings, several), file.partition) for file in files
    ]


def numbered_blocks(stream: BufferedReader, settings: InputSettings) -> Iterator[list[tuple[int, str]]]:
    text, first = lines_after(stream, settings.encoding, settings.skip_rows), settings.skip_rows + 1
    while block := text.readlines(BATCH_SIZE):
        yield list(enumerate(block, first))
        first += len(block)


def _plain(settings: InputSettings, stream: BufferedReader) -> Parsed:
    """A blank line is an empty document, so that line n of the input is row n of the output."""
    for block in numbered_blocks(stream, settings):
        yield [strings([line.rstrip("\r\n") for _, line in block])]


def _opens_with_several(file: InputFile, settings: InputSettings) -> bool:
    with file.open() as stream:
        return any(len(set(FASTTEXT_LABEL.findall(line))) > 1 for line in top_lines(stream, settings))


def _fasttext(settings: InputSettings, several: bool, stream: BufferedReader) -> Parsed:
    for block in numbered_blocks(stream, settings):
        texts, labels = [], []
        for number, line in block:
            pieces = FASTTEXT_LABEL.split(line)
            found = list(dict.fromkeys(pieces[1::2]))
            if len(found) > 1 and not several:
                problem = f"has several labels ({len(found)}), but nbspark gives each document one label"
                yield BadRow(number, problem, line, "Keep one label a line")
            elif line.strip():
                texts.append("".join(pieces[::2]).strip())
                labels.append(found)
        single = (found[0] if found else None for found in labels)
        yield [strings(texts), pa.array(labels, pa.list_(pa.string())) if several else strings(list(single))]
