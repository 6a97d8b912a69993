"""The scale for `paper`, `lms18` and `rls18`: a mix of four running means of the error's size."""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.runtime.lanes import Record, inline, load, store, total

POWER_FLOOR = f32(2**-20)
"""Keeps the means out of the subnormal numbers in silence."""


@inline
def announce(s: Record, shared: Record, mean: f32) -> None:
    """Set the prediction to this mean, with the scale of the errors so far."""
    s.mean = min(max(mean, f32(-32768)), f32(32768))
    s.scale = min(max(total(load(s.spreads) * load(shared.spread_shares)), f32(2**-12)), f32(2**17))


@inline
def follow(s: Record, shared: Record, value: f32, step: f32) -> None:
    """Take in a decoded sample. Its error is known only to within the step, so a share of that is added."""
    error, spreads = value - s.mean, load(s.spreads)
    size = np.sqrt((error * error + shared.step_share * (step * step)) + POWER_FLOOR)
    store(s.spreads, spreads + (size - spreads) * load(shared.spread_rates))
