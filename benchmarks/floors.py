"""Programs that only move a job's data, with the libraries that nbspark uses and on every core.

Their times are floors: what the job would take if counting and scoring cost nothing.

python -m benchmarks.floors FUNCTION ARGUMENT...
"""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
lazy import pyarrow.parquet as pq

BLOCK_BYTES = 2**21


def read_parquet(source: str) -> None:
    def read(file: Path) -> None:
        for _ in parquet_batches(file):
            pass

    _on_each_file(read, source)


def parquet_batches(file: Path) -> Iterator[pa.RecordBatch]:
    parquet = pq.ParquetFile(file)
    group = parquet.metadata.row_group(0)
    rows = max(BLOCK_BYTES * group.num_rows // group.total_byte_size, 1)
    return parquet.iter_batches(rows, columns=["text", "label"], use_threads=False)


def keep_share(source: str, output: str, share: str) -> None:
    """Unpack .jsonl.zst files, parse the field page.text, and pack that share of the bytes again."""
    from pyarrow import json

    schema = pa.schema({"page": pa.struct({"text": pa.string()})})
    parsing = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    reading = json.ReadOptions(use_threads=False, block_size=2 * BLOCK_BYTES)

    def copy(file: Path) -> None:
        with pa.input_stream(file) as reader, pa.output_stream(Path(output, file.name)) as writer:
            rest = b""
            while block := reader.read(BLOCK_BYTES):
                lines, _, rest = (rest + block).rpartition(b"\n")
                if lines:
                    json.read_json(pa.BufferReader(lines), reading, parsing)
                    writer.write(memoryview(lines)[: int(float(share) * len(lines))])

    Path(output).mkdir()
    _on_each_file(copy, source)


def _on_each_file(work: Callable[[Path], None], source: str) -> None:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list(pool.map(work, sorted(Path(source).glob("part-*"))))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
