"""The weights file: Parquet with a row for each term in use, and the model's card in its metadata.

A term's weight in a class is stored as the exact count that the variant reads. Logarithms are taken on loading,
which is quicker than reading them, keeps the file small, and cannot disagree with the counts.
"""

import json
import zlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nbspark.counts.table import Counts
from nbspark.errors import ModelError
from nbspark.model.metadata import ModelMetadata, refuse_newer
from nbspark.text.strings import Strings

CARD, CHECKSUM = b"nbspark.card", b"nbspark.crc32"


def pack(card: ModelMetadata, counts: Counts) -> bytes:
    text = json.dumps(card.to_json(), allow_nan=False).encode()
    columns = {
        "term": counts.terms,
        "classes": pa.LargeListArray.from_arrays(counts.indptr, counts.classes.view(np.int32)),
        "counts": pa.LargeListArray.from_arrays(counts.indptr, counts.values[:, 0]),
    }
    table, sink = pa.table(columns, metadata={CARD: text, CHECKSUM: _checksum(text, counts)}), pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
    return sink.getvalue().to_pybytes()


def unpack(packed: bytes, where: object) -> tuple[ModelMetadata, Counts]:
    try:
        file = pq.ParquetFile(pa.BufferReader(packed))
        metadata = file.schema_arrow.metadata
        stored = json.loads(metadata[CARD])
        refuse_newer(stored, where)
        card, (terms, classes, counts) = (
            ModelMetadata.from_json(stored),
            (c.combine_chunks() for c in file.read().columns),
        )
        indptr, numbers = classes.offsets.to_numpy().copy(), classes.values.to_numpy().astype(np.uint32)
        table = Counts(terms, card.classes.names, indptr, numbers, counts.values.to_numpy()[:, None].copy())
        if _checksum(metadata[CARD], table) == metadata[CHECKSUM]:
            return card, table
    except ModelError:
        raise
    except (pa.ArrowException, OSError, AttributeError, LookupError, TypeError, ValueError):
        pass
    raise ModelError(f"{where} is damaged, or is not an nbspark model. Restore it, or use an earlier --version.")


def _checksum(card: bytes, counts: Counts) -> bytes:
    terms, checksum = Strings.of(counts.terms), zlib.crc32(card)
    for part in (terms.data, terms.ends, counts.indptr, counts.classes, counts.values):
        checksum = zlib.crc32(part.data, checksum)
    return b"%08x" % checksum
