"""The few machine operations that numba lacks. Each takes an array and an index into its flat elements."""

from typing import Any

import numba
import numba.extending
from llvmlite import ir
from numba.core import cgutils

LANES = 8  # how many numbers a vector holds
WINDOW = 64  # how many bytes `find_bytes` compares at once
COPIED = 16  # how many elements `copy_block` copies at once

intrinsic: Any = numba.extending.intrinsic
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


class _VectorType(numba.types.Type):
    """LANES doubles, which stay in the processor's registers."""


@numba.extending.register_model(_VectorType)
class _VectorModel(numba.extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


_VECTOR = _VectorType("Vector")


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any, first: int = 0, reach: int = 0) -> Any:
    """A pointer to `kind`, from the array and the index that are arguments `first` and `first + 1`.

    Under NUMBA_BOUNDSCHECK, the `reach` elements from there on must lie within the array.
    """
    array = context.make_array(signature.args[first])(context, builder, args[first])
    index = context.cast(builder, args[first + 1], signature.args[first + 1], numba.intp)
    if reach and context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(reach - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())


def _repeated(builder: Any, vector: Any, value: Any) -> Any:
    """A vector with the same value in every lane."""
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


@intrinsic
def load_word(typing: Any, array: Any, index: Any) -> Any:
    """The eight bytes from `array[index]` on, as one little-endian number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        reach = 64 // array.dtype.bitwidth
        return builder.load(_address(context, builder, signature, args, ir.IntType(64), reach=reach), align=1)

    return numba.uint64(array, index), generate


@intrinsic
def find_bytes(typing: Any, array: Any, index: Any, low: Any, high: Any) -> Any:
    """A number whose bit i says whether `low <= array[index + i] <= high`, for WINDOW bytes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), WINDOW)
        window = builder.load(_address(context, builder, signature, args, vector, reach=WINDOW), align=1)
        above_low = builder.sub(window, _repeated(builder, vector, args[2]))  # which wraps around for a byte below it
        matches = builder.icmp_unsigned("<=", above_low, _repeated(builder, vector, builder.sub(args[3], args[2])))
        return builder.bitcast(matches, ir.IntType(WINDOW))

    return numba.uint64(array, index, numba.uint8, numba.uint8), generate


@intrinsic
def copy_block(typing: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target[at : at + COPIED] = source[start : start + COPIED], as one vector operation on integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(target.dtype.bitwidth), COPIED)
        to, origin = (_address(context, builder, signature, args, vector, first, COPIED) for first in (0, 2))
        builder.store(builder.load(origin, align=1), to, align=1)
        return context.get_dummy_value()

    return numba.void(target, at, source, start), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to fetch an element, so that the cache misses of a hash table overlap. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, ir.IntType(8))
        number = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(call, [address, number(0), number(3), number(1)])  # to read, into every cache, as data
        return context.get_dummy_value()

    return numba.void(array, index), generate


@intrinsic
def load_vector(typing: Any, array: Any, index: Any) -> Any:
    """array[index : index + LANES]"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, _DOUBLES, reach=LANES), align=8)

    return _VECTOR(array, index), generate


@intrinsic
def store_vector(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """array[index : index + LANES] = vector"""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, _DOUBLES, reach=LANES), align=8)
        return context.get_dummy_value()

    return numba.void(array, index, _VECTOR), generate


@intrinsic
def plus_scaled(typing: Any, sums: Any, values: Any, factor: Any) -> Any:
    """sums + factor * values, of two vectors and a number."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], _repeated(builder, _DOUBLES, args[2])))

    return _VECTOR(_VECTOR, _VECTOR, numba.float64), generate


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, or 64 if none is."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return numba.int64(numba.uint64), generate
