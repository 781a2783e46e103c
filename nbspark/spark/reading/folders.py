"""A document per file, labelled by the folder that it lies in."""

from functools import partial
from io import BufferedReader
from pathlib import PurePath

from nbspark.errors import InputError
from nbspark.spark.corpus import printable
from nbspark.spark.reading.decoding import decoded, read_at_most
from nbspark.spark.reading.listing import InputFile
from nbspark.spark.reading.parts import (
    LONGEST_ROW,
    TOO_LONG,
    BadRow,
    Parsed,
    Part,
    Request,
    string_schema,
    strings,
    whole_characters,
)


def plan_document(file: InputFile, request: Request) -> Part:
    settings = request.settings
    if whole_characters(file.name) != file.name:
        raise InputError(f"The name of {file.name!r} is not valid UTF-8. Rename it, for example with convmv.")
    label = {settings.label_col: _label(file, request)} if request.labelled or len(file.inside) > 1 else {}
    parse = partial(_parse, settings.encoding)
    return Part(file.name, file.size, string_schema(settings.text_col[:1]), parse, {**label, "path": file.name})


def _label(file: InputFile, request: Request) -> str | None:
    if len(file.inside) > 2 and request.labelled and request.settings.format is None:
        raise InputError(
            f"{printable(file.name)} lies more than one folder deep, so its class is unclear. Give the folder that "
            f"holds the class folders, or set --format folders to take {file.inside[0]!r} as the class."
        )
    if len(file.inside) > 1:
        return file.inside[0]
    return None if file.is_loose else PurePath(file.name).parent.name


def _parse(encoding: str, stream: BufferedReader) -> Parsed:
    text = read_at_most(decoded(stream, encoding), LONGEST_ROW + 1)
    if len(text) > LONGEST_ROW:
        yield BadRow(1, TOO_LONG, text[:1000])
    else:
        yield [strings([text])]
