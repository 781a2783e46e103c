"""Independent pieces of fitting a model, run side by side on the driver."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa

MAX_THREADS = 4  # each one that trains holds a copy of much of the matrix


def in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order, so that they do not depend on the number of threads."""
    with ThreadPoolExecutor(min(pa.cpu_count(), MAX_THREADS)) as pool:
        yield from pool.map(function, items)
