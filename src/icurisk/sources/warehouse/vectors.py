"""What compiled code needs in order to look at many bytes of text at once."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic

_intrinsic: Callable[[Any], Any] = intrinsic


def _load(context: Any, builder: Any, array: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(array)(context, builder, arguments[0]).data
    place = builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())
    return builder.load(place, align=1)


@_intrinsic
def match_bits(_typing: Any, text: Any, _at: Any, _byte: Any) -> Any:
    """A bit for each of `text[at : at + 64]` that equals `byte`: one vector comparison."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        span, lanes = (ir.VectorType(ir.IntType(bits), 64) for bits in (8, 32))
        one = builder.insert_element(span(ir.Undefined), arguments[2], ir.IntType(32)(0))
        sought = builder.shuffle_vector(one, one, lanes(None))
        equal = builder.icmp_unsigned("==", _load(context, builder, text, arguments, span), sought)
        return builder.bitcast(equal, ir.IntType(64))

    return types.uint64(text, types.uint64, types.uint8), generate


@_intrinsic
def word_at(_typing: Any, text: Any, _at: Any) -> Any:
    """`text[at : at + 8]` as one number."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _load(context, builder, text, arguments, ir.IntType(64))

    return types.uint64(text, types.uint64), generate


@_intrinsic
def count_bits(_typing: Any, marks: Any) -> Any:
    return types.uint64(marks), lambda _context, builder, _signature, bits: builder.ctpop(bits[0])
