"""Fixed-width vectors for Numba kernels.

Numba's auto-vectoriser gives up on the loops of stereo matching: minima across lanes, shifts
between lanes, look-ups. These functions state the vector operation instead, in LLVM's generic form,
which it lowers to whatever the CPU has (AVX-512, AVX2, NEON or scalar code).

Arithmetic and comparison operators work lane by lane, and a scalar operand takes the vector's
type. Arrays are C-contiguous and indexed as if flat. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, overload, register_model

from sav_ros.kernels.compiling import inline

Vec = Any
"""How kernels annotate a vector."""
Scalar = Any
"""And a number whose exact type matters, such as a float32."""

_I32 = ir.IntType(32)
_intrinsic: Any = intrinsic(prefer_literal=True)


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")

    @property
    def kind(self) -> int:
        """0 float, 1 signed, 2 unsigned: the index into a table of instructions."""
        if isinstance(self.dtype, types.Float):
            return 0
        return 1 if getattr(self.dtype, "signed", False) else 2


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_I32, len(lanes)), lanes))


def _zip(builder: Any, a: Any, b: Any, first: int, count: int) -> Any:
    order = (side + i for i in range(first, first + count) for side in (0, a.type.count))
    return _shuffle(builder, a, b, order)


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, vector.dtype), _I32(0)
    )
    return _shuffle(builder, first, empty, [0] * vector.lanes)


def _call(builder: Any, name: str, *args: Any, result: Any = None) -> Any:
    vector = args[0].type
    signature = ir.FunctionType(result or vector, [arg.type for arg in args])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _address(context: Any, builder: Any, array: Any, value: Any, index: Any, target: Any) -> Any:
    if array.layout != "C":
        raise TypingError(f"vectors need a C-contiguous array, not {array}")
    data = context.make_array(array)(context, builder, value).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


@_intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array[index : index + lanes]`."""
    vector = _Vector(array.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = context.get_value_type(vector)
        return builder.load(_address(context, builder, array, args[0], args[1], target), align=1)

    return vector(array, types.intp, lanes), build


@_intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the cost of allowing for a negative index."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = context.get_value_type(array.dtype)
        return builder.load(_address(context, builder, array, args[0], args[1], target))

    return array.dtype(array, types.intp), build


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the vector's bytes from `array[index]` on."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], args[2].type)
        builder.store(args[2], address, align=1)

    return types.void(array, types.intp, vector), build


@_intrinsic
def gather(_: Any, array: Any, indices: Any, dtype: Any) -> Any:
    """One value of `dtype` a lane, read from `array[index]` on."""
    vector = _Vector(dtype.dtype, indices.lanes)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        # Loading the indices back from memory is quicker than taking them out of their register,
        # which LLVM would do if the empty assembly did not hide what the memory holds.
        held = cgutils.alloca_once(builder, args[1].type)
        builder.store(args[1], held)
        hide = ir.FunctionType(held.type, [held.type])
        held = builder.asm(hide, "", "=r,0", [held], side_effect=False)
        held = builder.bitcast(held, args[1].type.element.as_pointer())
        for lane in map(_I32, range(vector.lanes)):
            index = builder.load(builder.gep(held, [lane]))
            address = _address(context, builder, array, args[0], index, result.type.element)
            result = builder.insert_element(result, builder.load(address, align=1), lane)
        return result

    return vector(array, indices, dtype), build


@_intrinsic
def splat(_: Any, value: Any, dtype: Any, lanes: Any) -> Any:
    """`value` in every lane."""
    vector = _Vector(dtype.dtype, lanes.literal_value)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _spread(context, builder, args[0], value, vector)

    return vector(value, dtype, lanes), build


@_intrinsic
def ramp(_: Any, dtype: Any, lanes: Any) -> Any:
    """0, 1, 2, ..."""
    vector = _Vector(dtype.dtype, lanes.literal_value)

    def build(context: Any, *_: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), list(range(vector.lanes)))

    return vector(dtype, lanes), build


@_intrinsic
def cast(_: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane as C does. Floats must fit the new type."""
    result = _Vector(dtype.dtype, vector.lanes)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        target = context.get_value_type(result)
        if vector.kind == 0:
            name = "fptosi" if result.kind == 1 else "fptoui"
        elif result.kind == 0:
            name = "sitofp" if vector.kind == 1 else "uitofp"
        elif target.element.width < args[0].type.element.width:
            name = "trunc"
        else:
            name = "sext" if vector.kind == 1 else "zext"
        return getattr(builder, name)(args[0], target)

    return result(vector, dtype), build


@_intrinsic
def view(_: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of `dtype`."""
    result = _Vector(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, dtype), build


@_intrinsic
def pick(_: Any, a: Any, b: Any, start: Any, step: Any) -> Any:
    """As many lanes as `a` has, from `a` joined to `b`: `start`, `start + step`, ..."""
    lanes = [start.literal_value + step.literal_value * i for i in range(a.lanes)]
    return a(a, b, start, step), lambda _, ir, __, args: _shuffle(ir, args[0], args[1], lanes)


@_intrinsic
def interleave(_: Any, a: Any, b: Any) -> Any:
    """a0, b0, a1, b1, ...: twice the lanes."""
    result = _Vector(a.dtype, 2 * a.lanes)
    return result(a, b), lambda _, builder, __, args: _zip(builder, args[0], args[1], 0, a.lanes)


@_intrinsic
def widened(_: Any, triples: Any) -> Any:
    """Each three bytes as a uint32, whose high byte is 0."""
    count = triples.lanes // 3
    order = [3 * i + j if j < 3 else triples.lanes for i in range(count) for j in range(4)]
    result = _Vector(types.uint32, count)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        spread = _shuffle(builder, args[0], ir.Constant(args[0].type, None), order)
        return builder.bitcast(spread, context.get_value_type(result))

    return result(triples), build


@_intrinsic
def transpose(_: Any, source: Any, start: Any, step: Any, out: Any, at: Any, stride: Any) -> Any:
    """Copy 16 rows of 16 bytes, `step` apart, into 16 columns of rows `stride` apart."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        def address(array: Any, first: int, row: int) -> Any:
            index = builder.add(args[first + 1], builder.mul(args[first + 2], args[1].type(row)))
            row_type = ir.VectorType(ir.IntType(8), 16)
            return _address(context, builder, array, args[first], index, row_type)

        rows = [builder.load(address(source, 0, row), align=1) for row in range(16)]
        for _round in range(4):
            rows = [_zip(builder, rows[i // 2], rows[i // 2 + 8], i % 2 * 8, 8) for i in range(16)]
        for row, value in enumerate(rows):
            builder.store(value, address(out, 3, row), align=1)

    return types.void(source, types.intp, types.intp, out, types.intp, types.intp), build


@_intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `mask` holds, else `b`. One of the two may be a scalar."""
    vector = a if isinstance(a, _Vector) else b

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        yes, no = (_spread(context, builder, *x, vector) for x in ((args[1], a), (args[2], b)))
        return builder.select(args[0], yes, no)

    return vector(mask, a, b), build


@_intrinsic
def smallest(_: Any, vector: Any) -> Any:
    """The least of an unsigned vector's lanes."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _call(builder, "vector.reduce.umin", args[0], result=args[0].type.element)

    return vector.dtype(vector), build


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes, in their own type. Their number is a power of two."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        value, add = args[0], builder.fadd if vector.kind == 0 else builder.add
        while half := value.type.count // 2:
            value = add(*(_shuffle(builder, value, value, range(i, i + half)) for i in (0, half)))
        return builder.extract_element(value, _I32(0))

    return vector.dtype(vector), build


@_intrinsic
def first_true(_: Any, mask: Any) -> Any:
    """The first lane where `mask` holds, or the number of lanes."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        zeros = builder.cttz(builder.bitcast(args[0], ir.IntType(mask.lanes)), cgutils.false_bit)
        return builder.zext(zeros, context.get_value_type(types.int64))

    return types.int64(mask), build


def _unary(name: str) -> Any:
    @_intrinsic
    def apply(_: Any, vector: Any) -> Any:
        return vector(vector), lambda _, builder, __, args: _call(builder, name, args[0])

    return apply


def _binary(emit: Callable[..., Any], compares: bool = False) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, _Vector) else b

        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            x, y = (_spread(context, builder, *x, vector) for x in zip(args, (a, b), strict=True))
            return emit(builder, vector.kind, x, y)

        return (_Vector(types.boolean, vector.lanes) if compares else vector)(a, b), build

    return apply


def _compare(sign: str) -> Callable[..., Any]:
    names = "fcmp_ordered", "icmp_signed", "icmp_unsigned"
    return lambda builder, kind, x, y: getattr(builder, names[kind])(sign, x, y)


def _choose(sign: str) -> Callable[..., Any]:
    return lambda builder, kind, x, y: builder.select(_compare(sign)(builder, kind, x, y), x, y)


def _instruction(*names: str) -> Callable[..., Any]:
    return lambda builder, kind, x, y: getattr(builder, names[min(kind, len(names) - 1)])(x, y)


def _overload(function: Any, apply: Any) -> None:
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if isinstance(a, _Vector) or isinstance(b, _Vector):
            return lambda a, b: apply(a, b)
        return None

    overload(function, jit_options={"forceinline": True})(on_vectors)


popcount = _unary("ctpop")
sqrt = _unary("sqrt")
magnitude = _unary("fabs")
minimum = _binary(_choose("<"))
maximum = _binary(_choose(">"))
add_saturated = _binary(lambda builder, _, x, y: _call(builder, "uadd.sat", x, y))
subtract_saturated = _binary(lambda builder, _, x, y: _call(builder, "usub.sat", x, y))

for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv",),
    "and_": ("and_",),
    "or_": ("or_",),
    "xor": ("xor",),
    "lshift": ("shl",),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _overload(getattr(operator, _name), _binary(_instruction(*_instructions)))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _overload(getattr(operator, _name), _binary(_compare(_sign), compares=True))


@inline
def clip(vector: Vec, low: float, high: float) -> Vec:
    """Each lane limited to low..high. NaN becomes `low`."""
    return minimum(maximum(vector, low), high)


@inline
def distance(a: Vec, b: Vec) -> Vec:
    """|a - b|, for unsigned lanes too."""
    return maximum(a, b) - minimum(a, b)


@inline
def mean(a: Vec, b: Vec) -> Vec:
    """(a + b) / 2 rounded up, for unsigned lanes, without overflow."""
    return (a | b) - ((a ^ b) >> 1)
