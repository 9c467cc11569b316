"""A float32 vector register as a numba type.

LLVM vectorises simple loops by itself, but will not keep a dozen running sums in registers, which is where the
kernels get their speed. These operations are portable LLVM IR. `load`, `store` and `prefetch` take a C-contiguous
float32 array and a flat position, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import models, overload, register_jitable, register_model

_TARGET = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore[attr-defined]
FEATURES = {feature[1:] for feature in _TARGET.split(",") if feature.startswith("+")}
"""What numba compiles for."""
LANES = 16 if "avx512f" in FEATURES else 8
# The widest register, so that machines of one cluster agree on the shape of what they exchange.
ROW_MULTIPLE = 16

intrinsic: Any = extending.intrinsic  # its type hints count the typing context, which callers do not pass
lowest_lane: Any = trailing_zeros
"""The first lane that is set in a result of `at_least`."""

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_REGISTER = ir.VectorType(_FLOAT, LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _REGISTER))


@register_jitable
def padded(width: int) -> int:
    return -(-width // ROW_MULTIPLE) * ROW_MULTIPLE


@register_jitable
def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 matrix whose rows are padded to whole registers and start on cache lines."""
    size = rows * padded(width)
    buffer = np.zeros(size + ROW_MULTIPLE, np.float32)
    start = -(np.int64(buffer.ctypes.data) // 4) % ROW_MULTIPLE
    return buffer[start : start + size].reshape(rows, padded(width))


def call(builder: Any, name: str, result: Any, arguments: list[Any], **flags: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **flags)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _REGISTER.as_pointer())


def _is_flat_float32(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (VECTOR(array, types.intp), generate) if _is_flat_float32(array) else None


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, VECTOR), generate) if _is_flat_float32(array) else None


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT(0), _INT(3), _INT(1)])

    return (types.void(array, types.intp), generate) if _is_flat_float32(array) else None


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_REGISTER(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The value in every lane."""
    return VECTOR(types.float32), lambda context, builder, signature, arguments: _repeat(builder, arguments[0])


@intrinsic
def load_splat(_: Any, array: Any, position: Any) -> Any:
    """One element of the array in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _FLOAT.as_pointer())
        return _repeat(builder, builder.load(address))

    return (VECTOR(array, types.intp), generate) if _is_flat_float32(array) else None


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{LANES}f32", _REGISTER, list(arguments))

    return VECTOR(VECTOR, VECTOR, VECTOR), generate


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        return call(builder, name, _FLOAT, [_FLOAT(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(VECTOR), generate


@intrinsic
def running_total(_: Any, value: Any) -> Any:
    """In each lane, the sum of it and the lanes before. All must be finite."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        summed = arguments[0]
        for step in (1 << power for power in range(LANES.bit_length() - 1)):
            # Shifting zeros in would compile to `vexpand`, which on AMD waits for whatever last wrote its register.
            picks = ir.VectorType(_INT, LANES)([(lane - step) % LANES for lane in range(LANES)])
            rotated = builder.shuffle_vector(summed, summed, picks)
            wanted = _REGISTER([float(lane >= step) for lane in range(LANES)])
            summed = call(builder, f"llvm.fmuladd.v{LANES}f32", _REGISTER, [rotated, wanted, summed])
        return summed

    return VECTOR(VECTOR), generate


@intrinsic
def last_lane(_: Any, value: Any) -> Any:
    """The last lane in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, builder.extract_element(arguments[0], _INT(LANES - 1)))

    return VECTOR(VECTOR), generate


@intrinsic
def at_least(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit n is set where lane n of `left` is at least lane n of `right`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(VECTOR, VECTOR), generate


@intrinsic
def lanes_set(_: Any, bits: Any) -> Any:
    """How many lanes are set in a result of `at_least`."""
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return VECTOR(VECTOR, VECTOR), generate


def _define_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return VECTOR(VECTOR, VECTOR), generate

    @overload(operation, strict=False)
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == VECTOR else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
