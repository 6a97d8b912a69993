"""From a segment's spectrum to the noise that it can hide. Only the encoder runs it."""

import math

from numpy import float32 as f32

from rnnadpcm.encoder.kernels.memory import PLAN_BANDS, SHAPING_TAPS
from rnnadpcm.format.kernels.fourier import transform
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.kernels.mending import level_of, power_of
from rnnadpcm.format.kernels.rows import lanes_at, store_at, take_windows
from rnnadpcm.format.kernels.tiles import add_up_bands, give_cells
from rnnadpcm.runtime.lanes import Array, batch, kernel, load, mix, store_window, total, window

MIDDLE_LOUDNESS = 0.03
"""A middling segment's power, as a share of the speaker's level."""
LOUDER_LIMIT = 7.0
"""The bend and the bias of a segment's loudness go no further than this many nepers of power from the middle."""
TONAL_DB = 36
"""A spectrum's mean is this far above its geometric mean only in tones. Those cost few bits, so they get more."""
TONAL_BONUS_DB = 24
DB_A_NEPER = 10 / math.log(10)


@kernel
def measure_bands(
    cosines: Array,
    sines: Array,
    order: Array,
    taper: Array,
    widths: Array,
    work: Array,
    signal: Array,
    hops: Array,
    energies: Array,
) -> None:
    """Four times the energy in each band of each window, less its mean. They go through 32 at a time."""
    size, hop, cells = len(taper), hops[0], 2 * len(widths)
    real, imaginary = work[2 * size * BATCH :], work[3 * size * BATCH :]
    for group in range(len(energies) // (BATCH * cells)):
        for second in range(2):
            take_windows(signal, (2 * group * BATCH + second) * hop, 2 * hop, size, work, second * size)
            mean = batch(0)
            for n in range(size):
                mean = mean + lanes_at(work, second * size + n)
            mean = mean / f32(size)
            for n in range(size):
                store_at(work, second * size + n, (lanes_at(work, second * size + n) - mean) * taper[n])
        transform(work, real, imaginary, cosines, sines, order)
        add_up_bands(real, imaginary, size, widths, work)
        give_cells(work, BATCH, cells, energies[group * BATCH * cells :])


@kernel
def want_noise(maskings: Array, ratios: Array, correlations: Array, gains: Array, loud_biases: Array) -> None:
    """The correlations of each segment's noise, and the share of the speaker's level that multiplies them.

    `ratios` are the bands' powers over that level, and get spoiled.
    """
    masking, lags = maskings[0], SHAPING_TAPS + 1
    for segment in range(len(gains)):
        own, inverse_shares = ratios[segment * PLAN_BANDS :], load(masking.inverse_shares)
        powers = window(own, 0, inverse_shares)
        loudness = total(powers) + masking.floor
        shape = level_of(powers * inverse_shares + masking.floor) - math.log2(loudness)
        peakedness = math.log(masking.surplus) - total(shape * load(masking.speech_shares)) * math.log(2)
        store_window(own, 0, power_of(shape * masking.across_bands))
        store_window(own, 0, mix(masking.cosines, own))
        for lag in range(lags):
            correlations[segment * lags + lag] = own[lag]
        louder = math.log(loudness / MIDDLE_LOUDNESS)
        limited = min(max(louder, -LOUDER_LIMIT), LOUDER_LIMIT)
        bonus = min(max(2 * (DB_A_NEPER * peakedness - TONAL_DB), 0.0), TONAL_BONUS_DB) / DB_A_NEPER
        gains[segment] = math.exp(masking.across_time * louder - masking.bend * limited * limited - bonus)
        loud_biases[segment] = -masking.loud_bias * limited
