"""The recurrent network, which corrects the mean and the scale, and its online EM step (Dai 2000).

Equations are the paper's. Each unit is a mixture of two linear experts, 0 and v, of which the nearer takes
all the weight (eq. 2-6). The units see only magnitudes, and gate sums of the signed inputs, so that speech and its
negative are predicted alike.
"""

import numpy as np
from numpy import float32 as f32

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.predictors.rnn.architecture import INPUTS, OUTPUT_LIMIT, SIGNED_INPUTS
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    Vector,
    clamp,
    each,
    inline,
    kernel,
    load,
    mix,
    row,
    store,
    store_row,
    totals,
    where_less,
)

FULL_SCALE = f32(32768)
RIDGE = f32(0.3)
"""The r of eq. 16: the variance of the output's noise over that of the units' targets."""


@inline
def predict(s: Record, net: Record, snapshot: Record, turn: Record) -> None:
    """Eq. 13 of the format: correct the linear guess and the base scale, for the inputs in `snapshot`."""
    units, gates = max(mix(net.hidden, snapshot.inputs), 0), mix(net.gates, snapshot.signed)
    store(snapshot.units, units)
    store(snapshot.gates, gates)
    gated, spread, mean_skip, spread_skip = each(
        totals(
            units * gates,
            units * load(net.spread),
            load(snapshot.signed) * load(net.mean_skip),
            load(snapshot.inputs) * load(net.spread_skip),
        )
    )
    s.correction, s.stretch = clamp(gated + mean_skip, OUTPUT_LIMIT), clamp(spread + spread_skip, OUTPUT_LIMIT)
    s.mean = clamp(s.linear + s.base * s.correction, FULL_SCALE)
    # exp(arsinh(stretch)), which needs no library function.
    s.scale = (f32(0.5) * s.base) * (s.stretch + np.sqrt(f32(1) + s.stretch * s.stretch))


@inline
def _pulls(net: Record, snapshot: Record, mean_score: f32, spread_score: f32) -> tuple[Vector, Vector]:
    """The E-step (eq. 16), and the M-step for the output weights (eq. 21). The scores stand in for the errors.

    Returns how far the units' weights and the gates' should move for each unit of input.
    """
    units, gates, spread = load(snapshot.units), load(snapshot.gates), load(net.spread)
    gate_power, spread_power = each(totals(gates * gates, spread * spread) + RIDGE)
    mean_error, spread_error = mean_score / gate_power, spread_score / spread_power
    # Each unit's target is its output plus its share of the two errors.
    shift = gates * mean_error + spread * spread_error
    targets = units + shift
    store(net.spread, spread + targets * (net.spread_rate * spread_error))
    net.spread_skip[INPUTS - 1] += net.bias_rate * spread_score
    return where_less(0, units, shift * net.hidden_rate, 0), targets * (net.gate_rate * mean_error)


@kernel
def adapt(net: Record, snapshots: Array, final: Record) -> None:
    """Take one EM step for every fourth sample of a batch: more would cost time and gain nothing."""
    for i in range(0, BATCH, 8):
        first, second = snapshots[final.slots[i]], snapshots[final.slots[i + 4]]
        first_units, first_gates = _pulls(net, first, final.scores[0, i], final.scores[1, i])
        second_units, second_gates = _pulls(net, second, final.scores[0, i + 4], final.scores[1, i + 4])
        # The M-step for the units (eq. 23), two samples to a pass over the weights.
        for j in range(INPUTS):
            change = first_units * first.inputs[j] + second_units * second.inputs[j]
            store_row(net.hidden, j, row(net.hidden, j) + change)
        for j in range(SIGNED_INPUTS):
            change = first_gates * first.signed[j] + second_gates * second.signed[j]
            store_row(net.gates, j, row(net.gates, j) + change)
    # The weights that skip the units are few, and so learn from every sample.
    mean_skip, spread_skip = load(net.mean_skip), load(net.spread_skip)
    for i in range(BATCH):
        snapshot = snapshots[final.slots[i]]
        mean_skip = mean_skip + load(snapshot.signed) * (net.skip_rates[0] * final.scores[0, i])
        spread_skip = spread_skip + load(snapshot.inputs) * (net.skip_rates[1] * final.scores[1, i])
    store(net.mean_skip, mean_skip)
    store(net.spread_skip, spread_skip)
