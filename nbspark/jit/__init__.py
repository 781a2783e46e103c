"""Kernels: functions of arrays that numba compiles to machine code."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba
import numpy as np

from nbspark.jit.cache import KernelCache
from nbspark.jit.operations import (
    COPIED,
    LANES,
    WINDOW,
    copy_block,
    find_bytes,
    intrinsic,
    load_vector,
    load_word,
    plus_scaled,
    prefetch,
    store_vector,
    trailing_zeros,
)

__all__ = [
    "AHEAD", "COPIED", "LANES", "WINDOW", "aligned_zeros", "apart", "borrowing", "copy_block",
    "find_bytes", "inlined", "intrinsic", "kernel", "load_vector", "load_word", "plus_scaled", "prefetch", "signed",
    "store_vector", "trailing_zeros", "u",
]  # fmt: skip

u = np.uint64  # indexing with an unsigned number spares numba's test for a negative index
signed: Any = np.int64  # this is what `int` means in a kernel
AHEAD = 32  # how many steps early to prefetch
CACHE_LINE = 64  # bytes

# Leaving out the entry points that are never used shortens compilation.
_compile: Any = partial(cast(Any, numba.njit), error_model="numpy", no_cfunc_wrapper=True)

# A helper that only kernels can call.
inlined: Any = _compile(forceinline=True, no_cpython_wrapper=True)
# The same, for one that makes and returns no array. numba then never counts references to its arguments, which it
# otherwise does, slowly, in a helper that has several ways out.
borrowing: Any = _compile(forceinline=True, no_cpython_wrapper=True, _nrt=False)
# The same again, for a hot loop. In a function of its own it has all the processor's registers to itself.
apart: Any = _compile(no_cpython_wrapper=True, _nrt=False)


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Zeros that start where a cache line does, so that no vector of them lies across two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size].view(dtype).reshape(shape)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile the function on first use, and keep its machine code on disk. Other threads run while it does."""
    compiled = _compile(nogil=True)(function)
    compiled._cache = KernelCache(function)
    return compiled
