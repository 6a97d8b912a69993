"""A float32 vector type for Numba, of any width. Every operation rounds the same on every CPU.

Arithmetic operators work lane by lane, and a number on either side stands for all lanes. Widths come from the
fields of records, so one kernel serves every shape of model.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import UniTuple
from numba.core.types.misc import VarArg
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

Vector = Any
"""A value of the `Lanes` type, which exists only in compiled code."""
Record = Any
"""One element of an array with a structured dtype."""
Array = Any
Function = TypeVar("Function", bound=Callable[..., Any])
Emitter = Callable[..., Any]

FLOAT, INT = ir.FloatType(), ir.IntType(32)


def _jit(function: Function, **options: bool) -> Function:
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    compiled: Function = numba.njit(function, error_model="numpy", fastmath=False, **bare, **options)
    return compiled


def kernel(function: Function) -> Function:
    """Compile a function with strict IEEE arithmetic and no use of Python or the heap."""
    return _jit(function)


def inline(function: Function) -> Function:
    """Compile a function that is part of the work on each sample into its callers."""
    return _jit(function, forceinline=True)


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"lanes{width}")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(FLOAT, kind.width)))


def _primitive(result: Callable[..., Any]) -> Callable[[Emitter], Any]:
    """Make a Numba function from a rule for its result's type and an emitter of LLVM instructions."""

    def define(emit: Emitter) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(_Builder(context, builder, signature), *values)
            return context.get_dummy_value() if value is None else value

        class Template(AbstractTemplate):  # type: ignore[misc]
            key, prefer_literal = emit, True

            def generic(self, kinds: Any, _: Any) -> Any:
                kind = result(*kinds)
                return kind and kind(*kinds)

        infer_global(emit, types.Function(Template))
        lower_builtin(emit, VarArg(types.Any))(lower)
        return emit

    return define


class _Builder:
    """LLVM's builder, with what the operations below have in common."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.ir, self.kinds, self.result = context, builder, signature.args, signature.return_type

    def pick(self, order: Sequence[int], a: Any, b: Any = None) -> Any:
        return self.ir.shuffle_vector(a, a if b is None else b, ir.VectorType(INT, len(order))(list(order)))

    def spread(self, value: Any, width: int) -> Any:
        return self.pick([0] * width, self.ir.insert_element(ir.VectorType(FLOAT, 1)(None), value, INT(0)))

    def operand(self, position: int, value: Any, width: int) -> Any:
        kind = self.kinds[position]
        if isinstance(kind, Lanes):
            return value
        return self.spread(self.context.cast(self.ir, value, kind, types.float32), width)

    def like_result(self, position: int, value: Any) -> Any:
        if isinstance(self.result, Lanes):
            return self.operand(position, value, self.result.width)
        return self.context.cast(self.ir, value, self.kinds[position], self.result)

    def address(self, position: int, array: Any, start: Any, width: int) -> Any:
        view = self.context.make_array(self.kinds[position])(self.context, self.ir, array)
        start = start if isinstance(start, ir.Value) else cgutils.intp_t(start)
        if numba.config.BOUNDSCHECK:
            first = self.ir.sext(start, cgutils.intp_t)
            for index in (first, self.ir.add(first, first.type(width - 1))):
                cgutils.do_boundscheck(self.context, self.ir, index, view.nitems)
        return self.ir.bitcast(self.ir.gep(view.data, [start]), ir.VectorType(FLOAT, width).as_pointer())

    def load(self, position: int, array: Any, start: Any, width: int) -> Any:
        return self.ir.load(self.address(position, array, start, width), align=4)

    def store(self, position: int, array: Any, start: Any, value: Any) -> None:
        self.ir.store(value, self.address(position, array, start, value.type.count), align=4)

    def call(self, name: str, value: Any) -> Any:
        signature = ir.FunctionType(value.type, [value.type])
        suffix = f"v{value.type.count}f32" if isinstance(value.type, ir.VectorType) else value.type.intrinsic_name
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, signature, f"llvm.{name}.{suffix}"), [value])

    def fold(self, value: Any, width: int) -> Any:
        while value.type.count > width:
            half = value.type.count // 2
            value = self.ir.fadd(self.pick(range(half), value), self.pick(range(half, 2 * half), value))
        return value


def _same(kind: Any, *_: Any) -> Any:
    return kind


def _nothing(*_: Any) -> Any:
    return types.void


def _lanewise(emit: Callable[[Any, Any, Any], Any], operation: Any) -> Any:
    """Extend an operator or a built-in function of two numbers to lanes."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, _: Any) -> Any:
            return next((kind(*kinds) for kind in kinds if isinstance(kind, Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        b = _Builder(context, builder, signature)
        return emit(builder, *(b.like_result(i, value) for i, value in enumerate(values)))

    infer_global(operation)(Template)
    for kinds in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(operation, *kinds)(lower)


_lanewise(lambda b, x, y: b.fadd(x, y), operator.add)
_lanewise(lambda b, x, y: b.fsub(x, y), operator.sub)
_lanewise(lambda b, x, y: b.fmul(x, y), operator.mul)
_lanewise(lambda b, x, y: b.fdiv(x, y), operator.truediv)
_lanewise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), max)
_lanewise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), min)


@_primitive(lambda field: Lanes(field.nitems))
def load(b: _Builder, field: Any) -> Any:
    """A whole field of a record."""
    return b.load(0, field, 0, b.result.width)


@_primitive(_nothing)
def store(b: _Builder, field: Any, value: Any) -> None:
    b.store(0, field, 0, value)


@_primitive(lambda array, start, like: like)
def window(b: _Builder, array: Any, start: Any, like: Any) -> Any:
    """As many elements from `start` on as `like` has lanes, counting through the rows of a matrix."""
    return b.load(0, array, start, b.result.width)


@_primitive(_nothing)
def store_window(b: _Builder, array: Any, start: Any, value: Any) -> None:
    b.store(0, array, start, value)


@_primitive(lambda matrix, index: Lanes(matrix.shape[1]))
def row(b: _Builder, matrix: Any, index: Any) -> Any:
    return b.load(0, matrix, b.ir.mul(index, index.type(b.result.width)), b.result.width)


@_primitive(_nothing)
def store_row(b: _Builder, matrix: Any, index: Any, value: Any) -> None:
    b.store(0, matrix, b.ir.mul(index, index.type(value.type.count)), value)


@_primitive(lambda *parts: Lanes(sum(getattr(kind, "width", 1) for kind in parts)))
def join(b: _Builder, *parts: Any) -> Any:
    """Numbers and lanes, end to end."""
    joined, at, width = ir.VectorType(FLOAT, b.result.width)(None), 0, b.result.width
    for position, value in enumerate(parts):
        value = b.operand(position, value, 1)
        count = value.type.count
        placed = b.pick([min(max(i - at, 0), count - 1) for i in range(width)], value)
        joined = b.pick([i + width * (at <= i < at + count) for i in range(width)], joined, placed)
        at += count
    return joined


@_primitive(lambda value, start, stop: Lanes(len(range(value.width)[start.literal_value : stop.literal_value])))
def part(b: _Builder, value: Any, start: Any, stop: Any) -> Any:
    """`value[start:stop]`, for literal bounds."""
    return b.pick(range(value.type.count)[b.kinds[1].literal_value : b.kinds[2].literal_value], value)


@_primitive(lambda value: Lanes(16))
def batch(b: _Builder, value: Any) -> Any:
    """A number in each of 16 lanes."""
    return b.like_result(0, value)


@_primitive(lambda value, like: like)
def head(b: _Builder, value: Any, like: Any) -> Any:
    """As many of the first lanes as `like` has."""
    return b.pick(range(b.result.width), value)


@_primitive(lambda value, index: types.float32)
def lane(b: _Builder, value: Any, index: Any) -> Any:
    """`value[index]`, for a literal index."""
    return b.ir.extract_element(value, INT(b.kinds[1].literal_value % value.type.count))


@_primitive(lambda value: UniTuple(types.float32, value.width))
def each(b: _Builder, value: Any) -> Any:
    """The lanes as a tuple, so that they can be given names."""
    return cgutils.pack_array(b.ir, [b.ir.extract_element(value, INT(i)) for i in range(value.type.count)])


@_primitive(_same)
def places(b: _Builder, like: Any) -> Any:
    """0, 1, 2... in as many lanes as `like` has."""
    return like.type([float(i) for i in range(like.type.count)])


@_primitive(_same)
def push(b: _Builder, history: Any, newest: Any) -> Any:
    """Move every lane up by one, dropping the last, and put `newest` first."""
    width = b.result.width
    return b.pick([width, *range(width - 1)], history, b.operand(1, newest, width))


@_primitive(_same)
def zipped(b: _Builder, even: Any, odd: Any, half: Any) -> Any:
    """The lower or the upper half, by a literal 0 or 1, of the lanes of two vectors taken in turn."""
    width = b.result.width
    return b.pick([(b.kinds[2].literal_value * width + i) // 2 + i % 2 * width for i in range(width)], even, odd)


@_primitive(_same)
def root(b: _Builder, value: Any) -> Any:
    return b.call("sqrt", value)


@_primitive(_same)
def floor(b: _Builder, value: Any) -> Any:
    return b.call("floor", value)


@_primitive(_same)
def magnitude(b: _Builder, value: Any) -> Any:
    return b.call("fabs", value)


@_primitive(lambda *kinds: next((kind for kind in kinds if isinstance(kind, Lanes)), kinds[0]))
def where_less(b: _Builder, *values: Any) -> Any:
    """`where_less(a, b, x, y)` is `x` in the lanes where `a < b`, and `y` in the others."""
    left, right, yes, no = (b.like_result(i, value) for i, value in enumerate(values))
    return b.ir.select(b.ir.fcmp_ordered("<", left, right), yes, no)


@_primitive(_same)
def bit_pattern(b: _Builder, value: Any) -> Any:
    """Each lane's bits as a number: for a positive x, 2^23 (127 + log2 x), linear between powers of two."""
    return b.ir.sitofp(b.ir.bitcast(value, ir.VectorType(INT, b.result.width)), value.type)


@_primitive(_same)
def numbered(b: _Builder, value: Any, first: Any) -> Any:
    """The values with their last six bits replaced by a count from `first` on, so that no two are equal."""
    integers = ir.VectorType(INT, b.result.width)
    start = b.pick([0] * integers.count, b.ir.insert_element(integers(None), b.ir.trunc(first, INT), INT(0)))
    kept = b.ir.and_(b.ir.bitcast(value, integers), integers([-64] * integers.count))
    return b.ir.bitcast(b.ir.or_(kept, b.ir.add(start, integers(list(range(integers.count))))), value.type)


@_primitive(lambda value: types.float32)
def total(b: _Builder, value: Any) -> Any:
    """The sum of 2^n lanes: the upper half is added to the lower until one lane is left."""
    return b.ir.extract_element(b.fold(value, 1), INT(0))


@_primitive(lambda value: types.float32)
def largest(b: _Builder, value: Any) -> Any:
    """The largest of 2^n lanes."""
    while (half := value.type.count // 2) > 0:
        lower, upper = b.pick(range(half), value), b.pick(range(half, 2 * half), value)
        value = b.ir.select(b.ir.fcmp_ordered(">", lower, upper), lower, upper)
    return b.ir.extract_element(value, INT(0))


@_primitive(lambda *values: Lanes(len(values)))
def totals(b: _Builder, *values: Any) -> Any:
    """The `total` of each of 2, 4 or 8 vectors of 16 lanes or more, with the shuffles shared."""
    vectors, size = [b.fold(value, 16) for value in values], 16
    while size > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True) if len(vectors) > 1 else [(vectors[0], None)]
        count, size = vectors[0].type.count * min(len(vectors), 2), size // 2
        lower, upper = ([i for i in range(count) if i // size % 2 == half] for half in (0, 1))
        vectors = [b.ir.fadd(b.pick(lower, *pair), b.pick(upper, *pair)) for pair in pairs]
    return vectors[0]


@_primitive(lambda matrix, weights: Lanes(matrix.shape[1]))
def mix(b: _Builder, matrix: Any, weights: Any) -> Any:
    """The sum of a matrix's rows, each times its element of the array `weights`.

    Rows 0, 4, 8... are added in order, likewise rows 1, 5, 9... and so on, and the four sums are added as a
    `total`. One running sum would keep the CPU waiting for each addition.
    """
    count, width = b.kinds[0].shape
    sums: list[Any] = []
    for i in range(count):
        term = b.ir.fmul(b.load(0, matrix, i * width, width), b.pick([0] * width, b.load(1, weights, i, 1)))
        sums.append(term if i < 4 else b.ir.fadd(sums[i - 4], term))
    first, second, third, fourth = sums[-4:]
    return b.ir.fadd(b.ir.fadd(first, third), b.ir.fadd(second, fourth))


@_primitive(_same)
def octave(b: _Builder, value: Any) -> Any:
    """The largest power of two that is not above each lane, which must be positive and normal."""
    integers = ir.VectorType(INT, b.result.width)
    return b.ir.bitcast(b.ir.and_(b.ir.bitcast(value, integers), integers([0xFF << 23] * integers.count)), value.type)


@_primitive(_same)
def two_to(b: _Builder, whole: Any) -> Any:
    """2 to the power of each lane, which must be a whole number from -126 to 127."""
    integers = ir.VectorType(INT, b.result.width)
    biased = b.ir.add(b.ir.fptosi(whole, integers), integers([127] * integers.count))
    return b.ir.bitcast(b.ir.shl(biased, integers([23] * integers.count)), whole.type)


@_primitive(_nothing)
def transpose(b: _Builder, source: Any, start: Any, stride: Any, target: Any, place: Any) -> None:
    """Store, from `place` on, the 16 columns of the 16 rows that lie `stride` apart from `start` on."""
    rows = [b.load(0, source, b.ir.add(start, b.ir.mul(stride, stride.type(i))), 16) for i in range(16)]
    for _ in range(4):
        zips = [[half + i // 2 + i % 2 * 16 for i in range(16)] for half in (0, 8)]
        rows = [b.pick(order, rows[i], rows[i + 8]) for i in range(8) for order in zips]
    for i, column in enumerate(rows):
        b.store(3, target, b.ir.add(place, place.type(16 * i)), column)


@inline
def log2(value: Vector) -> Vector:
    """Exact at powers of two and linear between them: close enough for a network's input, and the same everywhere."""
    return bit_pattern(value) * numba.float32(2**-23) - numba.float32(127)


@inline
def clamp(value: Vector, limit: Vector) -> Vector:
    """Within `limit` of zero."""
    return min(max(value, -limit), limit)
