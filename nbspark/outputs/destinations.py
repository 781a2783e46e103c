"""Where rows go. A destination is checked when it is made, which is before the long work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from nbspark.engine.seam import Engine
from nbspark.errors import InputError
from nbspark.files.locations import Location
from nbspark.options.outputs import OutputSettings
from nbspark.outputs.formats import FileFormat, format_of
from nbspark.outputs.guards import check_target
from nbspark.outputs.parts import write_parts
from nbspark.outputs.rows import Rows, Totals
from nbspark.outputs.staging import staged


class Destination(Protocol):
    @property
    def takes_records(self) -> bool:
        """Whether JSON records can be written as they are."""

    def write(self, rows: Rows) -> Totals:
        """Compute the rows once and publish them. A failure leaves any old output as it was."""


@dataclass(frozen=True)
class Files:
    """A file or a folder, on a disk that the workers can write to."""

    target: Location
    file_format: FileFormat
    overwrite: bool

    @property
    def takes_records(self) -> bool:
        return self.file_format.name == "jsonl"

    def write(self, rows: Rows) -> Totals:
        with staged(self.target, self.overwrite) as result:
            assert result.local_path
            return write_parts(rows, result.local_path, self.file_format)


def check_output(
    engine: Engine, output: OutputSettings, protected: Sequence[Location], flag: str = "--output"
) -> Files:
    """The files that `output` names, if they are safe to write. `protected` holds what the run reads."""
    if output.output is None:
        raise InputError("Say where to write, with --output or --output-table.")
    file_format = format_of(output)
    target = check_target(engine.locate(output.output), protected, output.overwrite, flag)
    if target.is_folder():
        file_format = file_format._replace(is_folder=True)
    return Files(target, file_format, output.overwrite)
