"""Running partitions on threads. The kernels and Arrow release the GIL, so threads use all the cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait

import pyarrow as pa

from nbspark.engine.seam import Batches, BatchFunction

Partition = Callable[[], Batches]


class Job:
    """One computation of a dataset. After a failure or Ctrl-C, every thread stops at its next batch."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._is_stopped = False

    def run[Result](self, partitions: Sequence[Partition], consume: Callable[[int, Batches], Result]) -> list[Result]:
        """What `consume` makes of each partition's number and batches, in order."""

        def run_one(number: int) -> Result:
            return consume(number, self.stoppable(partitions[number]))

        pool = ThreadPoolExecutor(self.threads)
        try:
            futures = [pool.submit(run_one, number) for number in range(len(partitions))]
            done, _ = wait(futures, return_when=FIRST_EXCEPTION)
            for future in futures:
                if future in done:
                    future.result()  # raises the failure now, while other partitions are still running
            return [future.result() for future in futures]
        except BaseException:
            self._is_stopped = True
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def stoppable(self, partition: Partition) -> Iterator[pa.RecordBatch]:
        for batch in partition():
            if self._is_stopped:
                raise CancelledError
            yield batch


def share_out(partitions: Sequence[Partition], workers: int) -> list[Partition]:
    """A stream for each worker, which between them hold every batch once.

    A worker reads whole partitions while any are left. It then takes batches from those that others are still reading,
    so that one large file keeps all the workers busy.
    """
    waiting = deque(partitions)
    started: list[_SharedStream] = []
    lock = threading.Lock()

    def next_stream() -> _SharedStream | None:
        with lock:
            started[:] = [stream for stream in started if not stream.is_finished]
            if waiting:
                started.append(_SharedStream(waiting.popleft()))
            elif started:
                started.append(started.pop(0))  # in turn, so that helpers spread over the streams
            return started[-1] if started else None

    def work() -> Iterator[pa.RecordBatch]:
        while stream := next_stream():
            while (batch := stream.take()) is not None:
                yield batch

    return [work] * workers


class _SharedStream:
    def __init__(self, partition: Partition) -> None:
        self._batches = _lazily(partition)
        self._lock = threading.Lock()
        self.is_finished = False

    def take(self) -> pa.RecordBatch | None:
        with self._lock:
            batch = next(self._batches, None)
            self.is_finished = batch is None
            return batch


def _lazily(partition: Partition) -> Iterator[pa.RecordBatch]:
    yield from partition()


def map_ahead(function: BatchFunction, batches: Batches, threads: int) -> Iterator[pa.RecordBatch]:
    """`map`, with a few batches worked on ahead by other threads."""
    pending: deque[Future[pa.RecordBatch]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            pending.append(pool.submit(function, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()
