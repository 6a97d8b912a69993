"""A user's predictor, which is called through its address once a sample, with the baselines' estimate of the scale."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import float32 as f32

from rnnadpcm.compare.predictors.history import adapt
from rnnadpcm.format.predictors.architecture import WEIGHT_LIMIT
from rnnadpcm.format.predictors.parts import spread
from rnnadpcm.runtime.lanes import Record, inline, load, store

__all__ = ["LEARN", "PREDICT", "adapt"]


def _typed_call(_: Any, address: Any, numbers: Any, taps: Any, fault: Any, sample: Any, mean: Any, scale: Any) -> Any:
    """Call the function at an address, giving it each array as a pointer."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function, *arguments = (
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        )
        prototype = ir.FunctionType(ir.FloatType(), [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(function, prototype.as_pointer()), arguments)

    return types.float32(address, numbers, taps, fault, sample, mean, scale), lower


_call = intrinsic(_typed_call)


@inline
def predict(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    store(snapshot.taps, min(max(load(s.taps), -WEIGHT_LIMIT), WEIGHT_LIMIT))
    spread.announce(s, shared, s.next)


@inline
def learn(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    value, step = turn.value, turn.step
    s.next = _call(s.function, s.numbers, s.taps, s.fault, f32(value), s.mean, s.scale)
    spread.follow(s, shared, value, step)


PREDICT, LEARN = (predict,), (learn,)
