"""Batches that wait between two steps: in memory up to a bound, and on disk beyond it."""

import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, NamedTuple

import pyarrow as pa

MAX_BYTES_IN_MEMORY = 2**28


class _Spilled(NamedTuple):
    start: int
    size: int
    schema: pa.Schema


class SpillingStore:
    """Numbered groups of batches. Any thread may add to a group or read one."""

    def __init__(self) -> None:
        self._groups: dict[int, list[pa.RecordBatch | _Spilled]] = defaultdict(list)
        self._bytes_in_memory = 0
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def add(self, group: int, batch: pa.RecordBatch) -> None:
        with self._lock:
            if self._bytes_in_memory + batch.nbytes <= MAX_BYTES_IN_MEMORY:
                self._bytes_in_memory += batch.nbytes
                self._groups[group].append(batch)
            else:
                self._groups[group].append(self._write(batch))

    def read(self, group: int) -> Iterator[pa.RecordBatch]:
        for held in self._groups.get(group, ()):
            yield self._read_back(held) if isinstance(held, _Spilled) else held

    def _write(self, batch: pa.RecordBatch) -> _Spilled:
        if self._file is None:
            # The file has no name, so even a killed run leaves nothing behind.
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = self._file.seek(0, 2)
        size = self._file.write(batch.serialize())
        self._file.flush()  # so that a full disk shows now
        return _Spilled(start, size, batch.schema)

    def _read_back(self, spilled: _Spilled) -> pa.RecordBatch:
        assert self._file is not None
        with self._lock:
            self._file.seek(spilled.start)
            content = self._file.read(spilled.size)
        return pa.ipc.read_record_batch(pa.py_buffer(content), spilled.schema)
