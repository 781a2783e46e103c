"""The weights file: Parquet with a row for each term in use, and the model's metadata in its footer.

A term's weight in a class is stored as the exact count that the variant reads. Logarithms are taken on loading,
which is quicker than reading them, keeps the file small, and cannot disagree with the counts. A refinement is one
binary value, in the first row of a column of its own.
"""

import json
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nbspark.counts.table import Counts
from nbspark.errors import ModelError
from nbspark.model.metadata import ModelMetadata, refuse_newer
from nbspark.model.refinement import Refinement
from nbspark.text.strings import Strings, whole

METADATA_KEY = b"nbspark.card"
CHECKSUM_KEY = b"nbspark.crc32"
# Most of the numbers are small. Packed into few bits, they leave the compressor less to do.
_ENCODINGS = {
    "term": "DELTA_LENGTH_BYTE_ARRAY",
    "classes.list.element": "DELTA_BINARY_PACKED",
    "counts.list.element": "DELTA_BINARY_PACKED",
}


def pack(metadata: ModelMetadata, counts: Counts, refinement: Refinement | None) -> bytes:
    described = json.dumps(metadata.to_json(), allow_nan=False).encode()
    refined = refinement.to_bytes() if refinement else b""
    columns = {
        "term": counts.terms,
        "classes": pa.LargeListArray.from_arrays(counts.indptr, counts.classes.view(np.int32)),
        "counts": pa.LargeListArray.from_arrays(counts.indptr, counts.values[:, 0]),
    }
    if refinement:
        padding = pa.nulls(len(counts.terms) - 1, pa.large_binary())
        columns["refinement"] = pa.chunked_array([pa.array([refined], pa.large_binary()), padding])
    footer = {METADATA_KEY: described, CHECKSUM_KEY: _checksum(described, counts, refined)}
    sink = pa.BufferOutputStream()
    options = {"compression": "zstd", "use_dictionary": False, "write_statistics": False, "column_encoding": _ENCODINGS}
    pq.write_table(pa.table(columns, metadata=footer), sink, **options)
    return sink.getvalue().to_pybytes()


def unpack(packed: bytes, where: object) -> tuple[ModelMetadata, Counts, Refinement | None]:
    try:
        return _read(packed, where)
    except ModelError:
        raise
    except pa.ArrowException, OSError, AttributeError, LookupError, TypeError, ValueError:
        raise ModelError(
            f"{where} is damaged, or is not an nbspark model. Restore it, or use an earlier --version."
        ) from None


def _read(packed: bytes, where: object) -> tuple[ModelMetadata, Counts, Refinement | None]:
    file = pq.ParquetFile(pa.BufferReader(packed))
    footer = file.schema_arrow.metadata
    stored = json.loads(footer[METADATA_KEY])
    refuse_newer(stored, where)
    metadata = ModelMetadata.from_json(stored)
    table = file.read()
    classes = whole(table["classes"])
    counts = Counts(
        whole(table["term"]),
        metadata.classes.columns,
        classes.offsets.to_numpy(),
        classes.values.to_numpy().view(np.uint32),
        whole(table["counts"]).values.to_numpy()[:, None],
    )
    refined = table["refinement"][0].as_py() if "refinement" in table.column_names else b""
    if _checksum(footer[METADATA_KEY], counts, refined) != footer[CHECKSUM_KEY]:
        raise ValueError("the checksum does not match")
    return metadata, counts, Refinement.from_bytes(refined) if refined else None


def _checksum(metadata: bytes, counts: Counts, refinement: bytes) -> bytes:
    terms = Strings.of(counts.terms)
    checksum = zlib.crc32(metadata)
    for part in (terms.data, terms.ends, counts.indptr, counts.classes, counts.values):
        checksum = zlib.crc32(part.data, checksum)
    return b"%08x" % zlib.crc32(refinement, checksum)
