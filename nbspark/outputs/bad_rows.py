"""The report that --skip-bad-rows writes: the file, line, problem and text of each malformed row."""

import codecs
import re
from collections.abc import Callable, Sequence

from nbspark.errors import InputError
from nbspark.files.locations import Location
from nbspark.inputs.corpus import Corpus
from nbspark.options.outputs import OutputSettings
from nbspark.outputs.destinations import Destination, check_output
from nbspark.outputs.formats import format_of, named_format
from nbspark.outputs.guards import is_part_file
from nbspark.outputs.rows import WRITTEN, Rows

FLAG = "--skip-bad-rows"
_HEADERS = (b"file,line,problem,row\n", b"file\tline\tproblem\trow\n")
_STRING = rb'(?:"[^"\\]*(?:\\.[^"\\]*)*"|null)'
_RECORD = re.compile(rb'\{"file":%b,"line":(?:\d+|null),"problem":%b,"row":%b\}\n' % (_STRING, _STRING, _STRING))


def write_bad_rows(
    corpus: Corpus, path: str, protected: Sequence[Location], check: Callable[..., Destination] = check_output
) -> int:
    """Write the corpus's malformed rows, and return their number. A rerun replaces its own report and nothing else."""
    output = OutputSettings(path, named_format(path) or "jsonl", overwrite=True)
    if output.output_format == "parquet" or format_of(output).compression:
        raise InputError(f"{FLAG} writes JSON Lines or CSV, not {path}. End it in .jsonl or .csv.")
    destination = check(corpus.engine, output, [*protected, *corpus.files], flag=FLAG)
    if not _holds_only_reports(corpus.engine.locate(path)):
        raise InputError(f"{path} exists and is no report of bad rows. Give {FLAG} another path.")
    return destination.write(Rows(corpus.bad_rows()))[WRITTEN]


def _holds_only_reports(target: Location) -> bool:
    if not target.is_file():
        return all(_holds_only_reports(target / entry.name) for entry in target.entries() if is_part_file(entry.name))
    with target.open() as file:
        if file.peek(64).removeprefix(codecs.BOM_UTF8).startswith(_HEADERS):
            return True
        return all(_RECORD.fullmatch(line) for line in file)
