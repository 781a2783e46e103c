"""The few machine operations that numba lacks."""

from typing import Any

import numba
import numba.extending
from llvmlite import ir

LANES = 8  # how many numbers `add_scaled` adds at once

intrinsic: Any = numba.extending.intrinsic


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any, first: int = 0) -> Any:
    """A pointer to `kind`, from the array and the index that are arguments `first` and `first + 1`."""
    array = context.make_array(signature.args[first])(context, builder, args[first])
    index = context.cast(builder, args[first + 1], signature.args[first + 1], numba.intp)
    return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())


@intrinsic
def load_word(typing: Any, array: Any, index: Any) -> Any:
    """The eight bytes from `array[index]` on, as one little-endian number. They must lie within the array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, ir.IntType(64)), align=1)

    return numba.uint64(array, index), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch the element at this flat index, so that the cache misses of a hash table overlap."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, number = _address(context, builder, signature, args, ir.IntType(8)), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(call, [address, number(0), number(3), number(1)])
        return context.get_dummy_value()

    return numba.void(array, index), generate


@intrinsic
def add_scaled(typing: Any, sums: Any, at: Any, values: Any, start: Any, factor: Any) -> Any:
    """sums[at : at + LANES] += factor * values[start : start + LANES], by flat index, as one vector operation."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), LANES)
        target, source = (_address(context, builder, signature, args, vector, first) for first in (0, 2))
        factors = vector(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, args[4], ir.IntType(32)(lane))
        product = builder.fmul(builder.load(source, align=8), factors)
        builder.store(builder.fadd(builder.load(target, align=8), product), target, align=8)
        return context.get_dummy_value()

    return numba.void(sums, at, values, start, numba.float64), generate


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return numba.int64(numba.uint64), generate
