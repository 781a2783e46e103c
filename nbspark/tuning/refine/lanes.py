"""A vector of eight float32 lanes for kernels, so that one pass over the documents serves eight problems.

numba does not vectorize such short loops by itself. No multiply and add are fused here, so the result does not
depend on the processor.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import models, register_model

from nbspark.jit import intrinsic

WIDTH = 8
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class LanesType(numba.types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = LanesType()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [args[1]])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector with this flat index in a contiguous float32 array, whose last axis has WIDTH elements."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _LANES(array, numba.uint64), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    return numba.void(array, numba.uint64, _LANES), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """The number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _VECTOR(None)
        for lane in range(WIDTH):
            lanes = builder.insert_element(lanes, args[0], ir.IntType(32)(lane))
        return lanes

    return _LANES(numba.float32), generate


@intrinsic
def add_product(typing: Any, base: Any, left: Any, right: Any) -> Any:
    """base + left * right, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(args[1], args[2]))

    return _LANES(_LANES, _LANES, _LANES), generate
