"""From a segment's spectrum to the noise that it can hide. Only the encoder runs it."""

import math

from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.runtime.lanes import Array, kernel

MIDDLE_LOUDNESS = 0.03
"""A middling segment's power, as a share of the speaker's level."""
LOUDER_LIMIT = 7.0
"""The bend and the bias of a segment's loudness go no further than this many nepers of power from the middle."""
TONAL_DB = 36
"""A spectrum's mean is this far above its geometric mean only in tones. Those cost few bits, so they get more."""
TONAL_BONUS_DB = 24
DB_A_NEPER = 10 / math.log(10)


@kernel
def want_noise(
    maskings: Array,
    shares: Array,
    speech_shares: Array,
    cosines: Array,
    powers: Array,
    levels: Array,
    correlations: Array,
    gains: Array,
    loud_biases: Array,
) -> None:
    """From each segment's band powers: the correlations of the noise's shape, and the power that multiplies them."""
    masking, bands, lags = maskings[0], len(shares), SHAPING_TAPS + 1
    for segment in range(len(levels)):
        at, level, loudness = segment * bands, levels[segment], 0.0
        for band in range(bands):
            loudness += powers[at + band] / level + masking.floor * shares[band]
        peakedness = math.log(masking.surplus)
        for band in range(bands):
            shape = math.log((powers[at + band] / (shares[band] * level) + masking.floor) / loudness)
            peakedness -= shape * speech_shares[band]
            density = math.exp(masking.across_bands * shape)
            for lag in range(lags):
                correlations[segment * lags + lag] += density * cosines[band * lags + lag]
        louder = math.log(loudness / MIDDLE_LOUDNESS)
        limited = min(max(louder, -LOUDER_LIMIT), LOUDER_LIMIT)
        bonus = min(max(2 * (DB_A_NEPER * peakedness - TONAL_DB), 0.0), TONAL_BONUS_DB) / DB_A_NEPER
        gains[segment] = level * math.exp(masking.across_time * louder - masking.bend * limited * limited - bonus)
        loud_biases[segment] = -masking.loud_bias * limited
