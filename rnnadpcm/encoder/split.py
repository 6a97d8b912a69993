"""Where to split the spectrum: the waveform is coded under the split, and only the envelope above it."""

import numpy as np

from rnnadpcm.format.tiles import SIZES, Spectra
from rnnadpcm.settings import Layout, Settings

SEGMENTS_A_SECOND = 50
UNSPLIT_UP_TO_HZ = 24000
SPLITS = ((5.5, 34, 320), (6.5, 44, 384), (7.5, 60, 512), (8.5, 84, 640), (9.5, 130, 832))
"""Up to this quality, or these kbit/s a channel, a segment has so many samples: the split is at 25 times as many Hz."""
TONE_RATIO = 100
"""A bin this many times the median of its neighbours is a tone's. In noise, one in a million reaches 20 times."""
TONE_NEIGHBOURS = 32
TONE_SHARE = 1e-4
"""A block is not split if tones above the split hold this share of its energy."""


def has_envelope(settings: Settings) -> bool:
    """The other modes are for the waveform's sake, so they add no noise and drop no band. Packets cannot wait."""
    return settings.tune == "perceptual" and settings.mode in ("quality", "bitrate") and not settings.latency


def sizes_for(layout: Layout, settings: Settings) -> tuple[int, int]:
    """A segment's frames, and its samples under the split."""
    full = min(SIZES, key=lambda size: abs(size - layout.rate / SEGMENTS_A_SECOND))
    if has_envelope(settings) and layout.rate > UNSPLIT_UP_TO_HZ:
        for quality, kbps, low in SPLITS:
            if settings.value <= (quality if settings.mode == "quality" else kbps * layout.channels):
                return full, min(low, full)
    return full, full


def coded_rate(layout: Layout, settings: Settings) -> int:
    """The rate at which the predictor runs, and for which its model is chosen."""
    full, low = sizes_for(layout, settings)
    return layout.rate * low // full


def has_tones_above(spectra: Spectra, low_size: int) -> bool:
    """Whether there is something above the split for which noise could not stand in."""
    groups, _, size, tiles = spectra.bins.shape
    least = TONE_SHARE * float(np.einsum("gpkt,gpkt->", spectra.bins, spectra.bins))
    upper = spectra.bins[:, :, low_size // 2 : size - low_size // 2]
    energies = np.einsum("gpkt,gpkt->gkt", upper, upper).reshape(groups, -1, TONE_NEIGHBOURS, tiles)
    peaks = energies.max(axis=2)
    # Peaks that could not add up to enough between them are not worth the medians.
    strong = peaks > least / peaks.size
    medians = np.sort(energies.transpose(0, 1, 3, 2)[strong])[:, TONE_NEIGHBOURS // 2]
    return float(peaks[strong][peaks[strong] > TONE_RATIO * medians].sum()) > least
