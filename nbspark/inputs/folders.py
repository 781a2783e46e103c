"""A document per file, labelled by the folder that it lies in."""

from collections.abc import Sequence
from functools import partial
from io import BufferedReader

from nbspark.errors import InputError
from nbspark.inputs.decoding import decoded, read_at_most
from nbspark.inputs.listing import InputFile
from nbspark.inputs.parts import (
    LONGEST_ROW,
    TOO_LONG,
    BadRow,
    FilePlan,
    Parsed,
    ReadOptions,
    string_schema,
    strings,
    whole_characters,
)
from nbspark.spark.corpus import printable


def plan(files: Sequence[InputFile], request: ReadOptions) -> list[FilePlan]:
    settings = request.settings
    has_labels = _has_labels(files, request)
    schema, parse = string_schema(settings.text_col[:1]), partial(_parse, settings.encoding)
    parts = []
    for file in files:
        if whole_characters(file.name) != file.name:
            raise InputError(f"The name of {file.name!r} is not valid UTF-8. Rename it, for example with convmv.")
        label = {settings.label_col: _label(file)} if has_labels else {}
        parts.append(FilePlan(file.name, file.size, schema, parse, {**label, "path": file.name}))
    return parts


def _has_labels(files: Sequence[InputFile], request: ReadOptions) -> bool:
    """In data/train/spam/1.txt the class is the nearest folder, and in data/spam/2024/1.txt it is not."""
    deep = next((file for file in files if len(file.inside) > 2 and request.settings.format is None), None)
    if deep and request.labelled:
        raise InputError(
            f"{printable(deep.name)} lies more than one folder deep, so its class is unclear. Give the folder that "
            f"holds the class folders, or set --format folders to take {deep.inside[0]!r} as the class."
        )
    is_one_flat_folder = all(len(file.inside) == 1 and file.given is files[0].given for file in files)
    return request.labelled or not (deep or is_one_flat_folder)


def _label(file: InputFile) -> str | None:
    if len(file.inside) > 1:
        return file.inside[0]
    return None if file.is_loose else file.location.parent.name


def _parse(encoding: str, stream: BufferedReader) -> Parsed:
    text = read_at_most(decoded(stream, encoding), LONGEST_ROW + 1)
    if len(text) > LONGEST_ROW:
        yield BadRow(1, TOO_LONG, text[:1000])
    else:
        yield [strings([text])]
