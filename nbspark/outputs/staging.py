"""Files are written beside their target, under a hidden name, and moved into place when complete."""

import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, Observation
from pyspark.sql import functions as F

from nbspark.errors import InputError
from nbspark.files.locations import LocalPath, Location, is_connect, unglobbed
from nbspark.options.outputs import OutputSettings
from nbspark.outputs.formats import format_of, line, opening, write_folder

ReadBack = Callable[[], DataFrame]


@contextmanager
def staged_files(frame: DataFrame, target: Location, settings: OutputSettings) -> Iterator[ReadBack]:
    """Gives a way to read the staged rows, and publishes them if the block ends well."""
    name = format_of(settings)
    stage = target.parent / f".nbspark-{uuid.uuid4().hex}"
    rows = stage / "rows"  # always Parquet, which reads back with the types and values that went in
    result = rows if name == "parquet" else stage / "result"
    try:
        if name == "parquet":
            _write_rows(frame, rows)
        elif isinstance(target, LocalPath):
            text = f"line_{uuid.uuid4().hex}"
            _write_rows(frame.withColumn(text, line(frame.schema.fields, name)), rows)
            _join(Path(str(rows)), text, opening(frame.columns, name), Path(str(result)))
        else:
            _write_rows(frame, rows)
            write_folder(_read_rows(frame, rows), result.uri, name)
        yield lambda: _read_rows(frame, rows)
        _publish(result, target, settings.overwrite)
    finally:
        stage.delete()


def _write_rows(frame: DataFrame, folder: Location) -> None:
    """Executors that write a local path to their own disks raise no error, so the rows that arrived are counted."""
    if not isinstance(folder, LocalPath) or _runs_here(frame):
        return frame.write.parquet(folder.uri)
    from pyarrow import parquet

    written = Observation()
    frame.observe(written, F.count(F.lit(1)).alias("rows")).write.parquet(folder.uri)
    if sum(parquet.read_metadata(part).num_rows for part in _parts(folder.path)) < written.get["rows"]:
        raise InputError(
            f"The executors do not share {folder.parent.parent} with this machine. Write to shared storage or a table."
        )


def _runs_here(frame: DataFrame) -> bool:
    spark = frame.sparkSession
    return not is_connect(spark) and str(spark.sparkContext.master).startswith("local")


def _read_rows(frame: DataFrame, folder: Location) -> DataFrame:
    return frame.sparkSession.read.schema(frame.schema).parquet(unglobbed(folder.uri))


def _parts(folder: Path) -> list[Path]:
    """In the order of the partitions that wrote them."""
    return sorted(folder.glob("part-*"), key=lambda part: (int(re.split(r"\D+", part.name)[1]), part.name))


def _join(folder: Path, text: str, start: bytes, result: Path) -> None:
    from pyarrow import parquet

    with result.open("wb") as file:
        file.write(start)
        for part in _parts(folder):
            for batch in parquet.ParquetFile(part).iter_batches(batch_size=256, columns=[text]):
                file.writelines(batch.column(0).cast("binary").to_pylist())
    LocalPath(result).sync()


def _publish(result: Any, target: Location, overwrite: bool) -> None:
    """A file replaces a file in one step. A folder cannot, so the old one waits aside until the new one is in place."""
    if target.exists() and not overwrite:
        raise InputError(f"{target} appeared while this run was writing. Set --overwrite to replace it.")
    replaces_file = isinstance(target, LocalPath) and target.is_file() and result.is_file()
    if replaces_file:
        shutil.copymode(str(target), str(result))
    if replaces_file or not target.exists():
        return result.rename(target)
    old: Any = target.parent / f".{target.name}.{uuid.uuid4().hex}.old"
    target.rename(old)
    try:
        result.rename(target)
    except BaseException:
        old.rename(target)
        raise
    old.delete()
