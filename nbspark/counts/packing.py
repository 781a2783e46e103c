"""Counts as a block of bytes, which is how they cross the shuffle and rest in Parquet.

The JVM's cost is per row and per byte, so a shard travels as one compressed Arrow record of narrow integers.
"""

import numpy as np
import pyarrow as pa

from nbspark.counts.table import Counts
from nbspark.text.strings import Strings, offsets_from, string_array

VALUES = ("documents", "occurrences", "scaled")


def pack(counts: Counts) -> bytes:
    """One row of lists, in Arrow's stream format. Stored models hold these blocks, so the fields must not change."""
    spellings = Strings.of(counts.terms)
    is_present = np.bincount(counts.classes, minlength=len(counts.labels)) > 0
    numbers = {
        "spellings": spellings.data,
        "lengths": spellings.ends - spellings.starts,
        "widths": counts.widths,
        "classes": counts.classes if is_present.all() else (np.cumsum(is_present) - 1)[counts.classes],
        **dict(zip(VALUES, counts.values.T, strict=True)),
    }
    fields = {name: pa.array(_narrowed(values)) for name, values in numbers.items()}
    fields["labels"] = pa.array([counts.labels[at] for at in np.flatnonzero(is_present)], pa.string())
    lists = [pa.ListArray.from_arrays([0, len(values)], values) for values in fields.values()]
    record = pa.record_batch(lists, list(fields))
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, record.schema, options=options) as writer:
        writer.write_batch(record)
    return sink.getvalue().to_pybytes()


def unpack(block: bytes | pa.Buffer) -> Counts:
    record = pa.ipc.open_stream(block, options=pa.ipc.IpcReadOptions(use_threads=False)).read_next_batch()
    numbers = {name: record[name].values.to_numpy() for name in record.schema.names if name != "labels"}
    values = np.empty((numbers["classes"].size, len(VALUES)), np.int64)
    for at, name in enumerate(VALUES):
        values[:, at] = numbers[name]
    return Counts(
        string_array(numbers["spellings"], offsets_from(numbers["lengths"])),
        tuple(record["labels"].values.to_pylist()),
        offsets_from(numbers["widths"]),
        numbers["classes"].astype(np.uint32),
        values,
    )


def _narrowed(values: np.ndarray) -> np.ndarray:
    """In the smallest type that holds them. No count is ever negative."""
    return values.astype(np.min_scalar_type(values.max(initial=0)), copy=False)
