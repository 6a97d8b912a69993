"""The recurrent network, which corrects the mean and the scale, and its online EM step (Dai 2000).

Each unit is a mixture of two linear experts, 0 and v, of which the nearer takes all the weight (eq. 2-6). The
units see only magnitudes, and gate sums of the signed inputs, so that speech and its negative are predicted alike.
"""

from numpy import float32 as f32

from rnnadpcm.kernels.lanes import (
    Array,
    Record,
    inline,
    kernel,
    lane,
    load,
    mix,
    row,
    store,
    store_row,
    total,
    totals,
    where_less,
)
from rnnadpcm.records import BATCH, INPUTS, OUTPUT_LIMIT, SIGNED_INPUTS

RIDGE = f32(0.3)
"""The r of eq. 16: the variance of the output's noise over that of the units' targets."""


@inline
def forward(net: Record, note: Record) -> tuple[f32, f32]:
    """The corrections to the mean and to the scale, for the inputs in `note`."""
    units, gates = max(mix(net.hidden, note.inputs), 0), mix(net.gates, note.signed)
    store(note.units, units)
    store(note.gates, gates)
    sums = totals(
        units * gates,
        units * load(net.spread),
        load(note.signed) * load(net.mean_skip),
        load(note.inputs) * load(net.spread_skip),
    )
    correction, stretch = lane(sums, 0) + lane(sums, 2), lane(sums, 1) + lane(sums, 3)
    return min(max(correction, -OUTPUT_LIMIT), OUTPUT_LIMIT), min(max(stretch, -OUTPUT_LIMIT), OUTPUT_LIMIT)


@kernel
def adapt(net: Record, notes: Array, settling: Record) -> None:
    """Take one EM step for each sample of a batch. The scores stand in for the two outputs' errors."""
    spread = load(net.spread)
    spread_share = f32(1) / (RIDGE + total(spread * spread))
    for i in range(BATCH):
        note = notes[settling.slots[i]]
        units, gates = load(note.units), load(note.gates)
        # E-step (eq. 16): each unit's target is its output plus its share of the two errors.
        mean_error = settling.scores[0, i] / (RIDGE + total(gates * gates))
        spread_error = settling.scores[1, i] * spread_share
        shift = gates * mean_error + spread * spread_error
        targets = units + shift
        # M-step: eq. 21 for the output weights, and eq. 23 for the units.
        store(net.spread, load(net.spread) + targets * (net.spread_rate * spread_error))
        net.spread_skip[INPUTS - 1] += net.bias_rate * settling.scores[1, i]
        store_row(net.gate_pulls, i, targets * (net.gate_rate * mean_error))
        store_row(net.unit_pulls, i, where_less(0, units, shift * net.hidden_rate, 0))

    for j in range(INPUTS):
        weights = row(net.hidden, j)
        for i in range(BATCH):
            weights = weights + row(net.unit_pulls, i) * notes[settling.slots[i]].inputs[j]
        store_row(net.hidden, j, weights)
    for j in range(SIGNED_INPUTS):
        weights = row(net.gates, j)
        for i in range(BATCH):
            weights = weights + row(net.gate_pulls, i) * notes[settling.slots[i]].signed[j]
        store_row(net.gates, j, weights)
