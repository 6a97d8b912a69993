"""Finding tones, for which the envelope's noise cannot stand in."""

import numpy as np

from rnnadpcm.runtime.arrays import Floats

GROUP_BINS = 32


def tones_in(powers: Floats, least_ratio: float) -> tuple[Floats, Floats]:
    """For each row of bins and each group of them: its strongest tone's power or 0, and the power of the noise.

    A tone's bin is at least `least_ratio` times the median around it.
    """
    groups = powers.shape[1] // GROUP_BINS
    ordered = np.sort(powers[:, : groups * GROUP_BINS].reshape(len(powers), groups, GROUP_BINS))
    # Taking in the neighbouring groups keeps a filter's steep edge from passing for a tone.
    medians = ordered[..., GROUP_BINS // 2].take(np.arange(-1, groups + 1), axis=1, mode="clip")
    noise = np.maximum(np.maximum(medians[:, :-2], medians[:, 1:-1]), medians[:, 2:])
    return ordered[..., -1] * (ordered[..., -1] > least_ratio * noise), noise
