"""Whether a folder holds tables or documents, and which columns a file's path gives."""

import re
from collections.abc import Sequence
from itertools import groupby

from nbspark.errors import InputError, printable, shown
from nbspark.inputs.compression import COMPRESSED_SUFFIX, unpacked
from nbspark.inputs.formats import FORMAT_OF, asks_for_table, extension_of, with_formats
from nbspark.inputs.listing import InputFile, Listing, is_description
from nbspark.inputs.sources import ReadOptions, Source, whole_characters

_JOB_OUTPUT = re.compile(r"part-(\w-)?\d{5}|\d{6}_\d")  # as Spark and Hive name their files
_BESIDE_ARROW = ("dataset_info.json", "dataset_dict.json", "state.json")  # as Hugging Face's datasets saves them


def sources_of(listing: Listing, request: ReadOptions) -> list[Source]:
    """Each file to read. Those that turn out not to be data are added to `listing.skipped`."""
    # A place is a folder that was named or matched, or the loose files that one glob matched.
    places = [
        list(run) for files in listing.files for _, run in groupby(files, lambda file: file.inside and file.given)
    ]
    sources = []
    for files in places:
        chosen = request.settings.format
        tables = _without_companions(files) or files
        if chosen == "folders" or (chosen is None and files[0].inside and _are_documents(tables, request)):
            sources += _documents(files, request, is_only_place=len(places) == 1)
        else:
            listing.skipped |= {file.location for file in files} - {file.location for file in tables}
            sources += [
                _source(file, chosen or "", file.partition | _label_from_path(file, request)) for file in tables
            ]
    return with_formats(sources, request)


def _source(file: InputFile, name: str, constants: dict[str, str | None]) -> Source:
    return Source(file.name, file.size, name, file.location.open, constants)


def _without_companions(files: list[InputFile]) -> list[InputFile]:
    """Leave out what describes the tables, and a job's empty marker such as _DONE."""
    extensions = {extension_of(file.location.name) for file in files if not is_description(file.location.name)}

    def is_companion(file: InputFile) -> bool:
        name = file.location.name
        could_be_class = name.startswith("licen") and extension_of(name) in extensions  # as in billing.txt, license.txt
        is_marker = name.startswith("_") and not file.size
        is_about_arrow = name in _BESIDE_ARROW and "arrow" in extensions
        return is_marker or is_about_arrow or (len(file.inside) < 2 and is_description(name) and not could_be_class)

    return [file for file in files if not is_companion(file)]


def _are_documents(files: Sequence[InputFile], request: ReadOptions) -> bool:
    def is_table(file: InputFile) -> bool:
        name = file.inside[-1]
        return extension_of(name) in FORMAT_OF or name.lower().endswith(".zip") or bool(_JOB_OUTPUT.match(name))

    table = next(filter(is_table, files), None)
    other = next((file for file in files if not is_table(file)), None)
    if table and other:
        raise InputError(
            f"{files[0].given} holds both tables, such as {shown('/'.join(table.inside))}, and other files, such "
            f"as {shown('/'.join(other.inside))}. Pick some with a glob, or set --format (folders: a document a file)."
        )
    if table or asks_for_table(request) or request.settings.label_from:
        return False
    with unpacked(_source(files[0], "", {})) as stream:
        return stream.read(9) != b"__label__"


def _documents(files: Sequence[InputFile], request: ReadOptions, *, is_only_place: bool) -> list[Source]:
    """In data/train/spam/1.txt the class is the nearest folder, and in data/spam/2024/1.txt it is not."""
    settings = request.settings
    deep = next((file for file in files if len(file.inside) > 2 and settings.format is None), None)
    if deep and request.labelled:
        raise InputError(
            f"{printable(deep.name)} lies more than one folder deep, so its class is unclear. Give the folder that "
            f"holds the class folders, or set --format folders to take {deep.inside[0]!r} as the class."
        )
    is_one_flat_folder = is_only_place and all(len(file.inside) == 1 for file in files)
    has_labels = request.labelled or not (deep or is_one_flat_folder)
    sources = []
    for file in files:
        if whole_characters(file.name) != file.name:
            raise InputError(f"The name of {file.name!r} is not valid UTF-8. Rename it, for example with convmv.")
        label = _label_from_path(file, request) or ({settings.label_col: _class_folder(file)} if has_labels else {})
        sources.append(_source(file, "folders", {**label, "path": file.name}))
    return sources


def _class_folder(file: InputFile) -> str | None:
    if len(file.inside) > 1:
        return file.inside[0]
    return None if file.is_loose else file.location.parent.name


def _label_from_path(file: InputFile, request: ReadOptions) -> dict[str, str | None]:
    """A file's name loses only the extensions of formats, so that reviews.neg and reviews.pos stay apart."""
    settings = request.settings
    if settings.label_from is None:
        return {}
    if settings.label_from == "folder":
        return {settings.label_col: file.location.parent.name}
    name = COMPRESSED_SUFFIX.sub("", file.location.name)
    stem = name.rpartition(".")[0] if extension_of(name) in (*FORMAT_OF, "txt", "text") else name
    return {settings.label_col: stem or name}
