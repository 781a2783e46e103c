"""Write rows to a disk that the workers share. Each partition is read, converted and written in one task."""

import codecs
import json
import shutil
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from nbspark.engine.seam import Batches, Engine, Split
from nbspark.errors import InputError
from nbspark.files.locations import LocalPath, Location
from nbspark.outputs.formats import FileFormat
from nbspark.outputs.lines import as_lines, header
from nbspark.outputs.rows import Rows, Totals, add_up, sum_reports
from nbspark.outputs.writers import check_writable, write_parquet, write_text

# What a task reports. Each attempt writes a piece under a new name, so a retried task cannot spoil another's piece.
_PIECES = pa.schema({"partition": pa.int64(), "name": pa.string(), "totals": pa.string()})
_COPY_BYTES = 2**22


@dataclass(frozen=True)
class _PieceWriter:
    stage: Path
    file_format: FileFormat
    schema: pa.Schema
    first_partitions: Sequence[int]  # where the file of each partition starts, if some files have several

    def first_partition(self, partition: int) -> int:
        if not self.file_format.is_folder:
            return 0
        return self.first_partitions[partition] if self.first_partitions else partition

    def write(self, partition: int, batches: Batches) -> Iterator[pa.RecordBatch]:
        if not self.stage.is_dir():
            raise InputError(
                f"The executors do not share {self.stage.parent} with the driver. Write to shared storage or a table."
            )
        piece = self.stage / uuid.uuid4().hex
        totals: Totals = Counter()
        batches = add_up(batches, totals)
        if self.file_format.name == "parquet":
            write_parquet(piece, batches, self.schema, self.file_format.compression)
        else:
            write_text(piece, self._start(partition), batches, self.file_format.compression)
        yield _report(partition, piece, totals)

    def _start(self, partition: int) -> bytes:
        """What stands before the piece's rows. Without the byte-order mark, Excel garbles all but ASCII."""
        if self.first_partition(partition) != partition:
            return b""
        names = header(self.schema.names, self.file_format.name)
        return codecs.BOM_UTF8 + names if names and not self.file_format.is_folder else names


def write_parts(rows: Rows, result: Path, file_format: FileFormat) -> Totals:
    """Make `result`, a file or a folder of part files. The pieces are written beside it."""
    check_writable(rows.dataset.schema, file_format.name)
    stage = result.parent
    is_parquet = file_format.name == "parquet"  # whose pieces cannot be joined
    first_partitions = _first_partitions(rows.shards or ()) if file_format.is_folder and not is_parquet else []
    writer = _PieceWriter(stage, file_format, rows.dataset.schema, first_partitions)
    dataset = rows.dataset if is_parquet else as_lines(rows, file_format.name)
    reports = pa.Table.from_batches(dataset.map_numbered(writer.write, _PIECES).collect(), _PIECES).to_pylist()
    by_partition = {report["partition"]: report for report in reports}
    # Spark runs no step on an empty partition, but the file that starts there still needs its header.
    for partition in {0, *first_partitions} - by_partition.keys():
        by_partition[partition] = next(writer.write(partition, [])).to_pylist()[0]

    pieces_by_file = defaultdict(list)
    for partition, report in sorted(by_partition.items()):
        pieces_by_file[writer.first_partition(partition)].append(stage / report["name"])
    files = _join_all(dataset.engine, list(pieces_by_file.values()))
    if file_format.is_folder:
        make_folder_of(list(map(LocalPath, files)), LocalPath(result), file_format)
    else:
        files[0].rename(result)
    return sum_reports(report["totals"] for report in reports)


def make_folder_of(files: Sequence[Location], folder: Location, file_format: FileFormat) -> None:
    """Move the files into a new folder, with names like Spark's that sort in the order of the rows."""
    job = uuid.uuid4()
    digits = max(5, len(str(len(files))))
    parts = [folder / f"part-{number:0{digits}}-{job}{file_format.extension}" for number in range(len(files))]
    folder.make_folder()
    with ThreadPoolExecutor() as pool:  # on an object store, each rename is a copy
        list(pool.map(lambda file, part: file.rename(part), files, parts))
    (folder / "_SUCCESS").write(b"")


def _report(partition: int, piece: Path, totals: Totals) -> pa.RecordBatch:
    return pa.record_batch([[partition], [piece.name], [json.dumps(totals)]], schema=_PIECES)


def _first_partitions(shards: Sequence[str]) -> list[int]:
    """For each partition, the first that came from the same input file."""
    firsts: dict[str, int] = {}
    return [firsts.setdefault(shard, partition) for partition, shard in enumerate(shards)]


def _join_all(engine: Engine, pieces_by_file: list[list[Path]]) -> list[Path]:
    """Join the pieces of each file. Where there are many files to join, the workers share the copying."""
    files = [pieces[0] for pieces in pieces_by_file]
    in_pieces = {at: pieces for at, pieces in enumerate(pieces_by_file) if len(pieces) > 1}
    if len(in_pieces) == 1:
        for first, *others in in_pieces.values():
            _append(first, others)
    elif in_pieces:
        splits = [Split(partial(_join, at, pieces), 0) for at, pieces in in_pieces.items()]
        for report in pa.Table.from_batches(engine.scan(splits, _PIECES).collect()).to_pylist():
            files[report["partition"]] = files[0].with_name(report["name"])
    return files


def _join(number: int, pieces: list[Path]) -> Iterator[pa.RecordBatch]:
    joined = pieces[0].with_name(uuid.uuid4().hex)
    _append(joined, pieces)
    yield _report(number, joined, Counter())


def _append(path: Path, pieces: list[Path]) -> None:
    with path.open("ab") as file:
        for piece in pieces:
            with piece.open("rb") as source:
                shutil.copyfileobj(source, file, _COPY_BYTES)
