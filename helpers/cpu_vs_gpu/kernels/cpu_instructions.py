"""Vector and atomic instructions for Numba, for x86 and Arm, written in LLVM's own language.

A vector is one cache line: 16 lanes of 32 bits. LLVM splits it among narrower registers.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _floats())


def _floats() -> Any:
    return ir.VectorType(ir.FloatType(), LANES)


def _integers(bits: int = 32, count: int = LANES) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, _integers(32, len(lanes))([*lanes]))


def _spread(builder: Any, value: Any, count: int = LANES) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(None), value, ir.IntType(32)(0))
    return _pick(builder, one, [0] * count)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of `array[index]`, which are the first two arguments. Nothing is checked."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _products_in_pairs(context: Any, builder: Any, a: Any, b: Any) -> Any:
    """`a[0::2] * b[0::2] + a[1::2] * b[1::2]`, from int16 to int32.

    x86 has one instruction for it, which the LLVM of Numba 0.61 uses well only when it is named.
    """
    features = context.codegen().magic_tuple()[2].split(",")
    if "+avx512bw" in features:
        return _call(builder, "llvm.x86.avx512.pmaddw.d.512", _integers(), a, b)
    return _in_registers(builder, a, b, 16 if "+avx2" in features else 8)


def _in_registers(builder: Any, a: Any, b: Any, room: int) -> Any:
    """The same, halved until it fits a register with `room` for so many int16 numbers."""
    count = a.type.count
    halves = [
        [_pick(builder, v, range(n, n + count // 2)) for v in (a, b)] for n in (0, count // 2)
    ]
    if count > room:
        sums = [_in_registers(builder, x, y, room) for x, y in halves]
        return builder.shuffle_vector(*sums, _integers(32, count // 2)([*range(count // 2)]))
    if room == 16:
        return _call(builder, "llvm.x86.avx2.pmadd.wd", _integers(32, 8), a, b)
    products = [builder.mul(*(builder.sext(v, _integers(32, 4)) for v in half)) for half in halves]
    return builder.add(
        *(builder.shuffle_vector(*products, _integers(32, 4)([*range(n, 8, 2)])) for n in (0, 1))
    )


@intrinsic
def zeros(typing: Any) -> Any:
    return Vector()(), lambda *_: _floats()(None)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, _floats().as_pointer()), align=4)

    return Vector()(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, _floats().as_pointer()), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def store_past_cache(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """A non-temporal store, which fills one whole cache line without first reading it.

    Other cores may not see it until this one's next atomic instruction.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        stored = builder.store(args[2], builder.bitcast(address, _floats().as_pointer()), align=64)
        stored.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(array, types.intp, vector), emit


@intrinsic
def use_widest_vectors(typing: Any) -> Any:
    """For the calling function's loops. On Intel's CPUs, LLVM would use only half a register."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # llvmlite's own `add` knows only the attributes that take no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for that cache line without waiting for it. An index out of range does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        how = map(ir.IntType(32), (0, 2, 1))  # for reading, into L2, as data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *how)

    return types.void(array, types.intp), emit


@intrinsic
def multiply_add(typing: Any, total: Any, vector: Any, factor: Any) -> Any:
    """`total + vector * factor` in float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[1], _spread(builder, args[2]), flags=["contract"])
        return builder.fadd(args[0], product, flags=["contract"])

    return Vector()(total, vector, types.float32), emit


@intrinsic
def widen(typing: Any, vector: Any, shift: Any) -> Any:
    """One of each lane's two bfloat16 numbers, as float32: the first if `shift` is 16, not 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        moved = builder.shl(builder.bitcast(args[0], _integers()), _spread(builder, args[1]))
        return builder.bitcast(builder.and_(moved, _integers()(-(2**16))), _floats())

    return Vector()(vector, types.int32), emit


@intrinsic
def add_codes(typing: Any, total: Any, vector: Any, shift: Any, mask: Any, pair: Any) -> Any:
    """Add two products to each int32 of `total`: `pair` holds two int16 factors, and each half
    of a lane holds a code, `half >> shift & mask`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, vector, shift, mask, pair = args
        halves = _integers(16, 2 * LANES)
        codes = builder.lshr(builder.bitcast(vector, halves), _spread(builder, shift, 2 * LANES))
        codes = builder.and_(codes, _spread(builder, mask, 2 * LANES))
        factors = builder.bitcast(_spread(builder, pair), halves)
        sums = _products_in_pairs(context, builder, codes, factors)
        return builder.bitcast(builder.add(builder.bitcast(total, _integers()), sums), _floats())

    return Vector()(total, vector, types.int16, types.int16, types.int32), emit


@intrinsic
def scaled_sum(typing: Any, scales: Any, offset: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """`scales * (offset + a + b + c + d)`, where the sum is of int32 and the product float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = _spread(builder, args[1])
        for part in args[2:]:
            total = builder.add(total, builder.bitcast(part, _integers()))
        return builder.fmul(args[0], builder.sitofp(total, _floats()))

    return Vector()(scales, types.int32, a, b, c, d), emit


@intrinsic
def atomic_read(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.intp), emit


@intrinsic
def atomic_add(typing: Any, array: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.atomic_rmw("add", address, args[2], "acq_rel")

    return types.int64(array, types.intp, types.int64), emit


@intrinsic
def claim(typing: Any, array: Any, index: Any, seen: Any) -> Any:
    """Add 1 to a counter if it still holds `seen`, and say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address, more = _address(context, builder, signature, args), args[2].type(1)
        outcome = builder.cmpxchg(address, args[2], builder.add(args[2], more), "monotonic")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.intp, types.int64), emit


@intrinsic
def pause(typing: Any) -> Any:
    """In a waiting loop, leave an x86 core to the other thread that shares it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if context.codegen().magic_tuple()[0].startswith("x86"):
            _call(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.void(), emit


@intrinsic
def call(typing: Any, address: Any) -> Any:
    """Call the C function `int f(void)` that is at that address."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), []).as_pointer()
        return builder.call(builder.inttoptr(args[0], kind), [])

    return types.int32(types.intp), emit
