"""Where to split the spectrum: the waveform is coded under the split, and only the envelope above it."""

import functools

import numpy as np

from rnnadpcm.encoder.bands.tones import tones_in
from rnnadpcm.encoder.waveform.noise_plan import SEGMENTS_A_SECOND
from rnnadpcm.format.tiles import SIZES, Spectra
from rnnadpcm.settings import DEFAULT_EFFORT, Layout, Settings

UNSPLIT_UP_TO_HZ = 24000
SPLITS = ((5.5, 34, 320), (6.5, 44, 384), (7.5, 60, 512), (8.5, 84, 640), (9.5, 130, 832))
"""Up to this quality, or these kbit/s a channel, a segment has so many samples: the split is at 25 times as many Hz."""
QUICK_QUALITIES, QUICK_BITS = (2.5, 7), (0.9, 2.5)
"""A quick model serves these, or these bits a sample. With fewer its loss is a larger share of the stream, and with
more a quiet channel would come out larger than in a lossless one."""
TONE_RATIO = 300
"""Over the bins around it. A whistling "s" in the training speech stays under this."""
TONE_SHARE, UPPER_SHARE = 1e-4, 0.5
"""A block is not split if more of its energy than this lies above the split: in tones, or at all."""


def has_envelope(settings: Settings) -> bool:
    """The other modes are for the waveform's sake, so they add no noise and drop no band. Packets cannot wait."""
    return settings.tune == "perceptual" and settings.mode in ("quality", "bitrate") and not settings.latency


@functools.lru_cache(8)
def sizes_for(layout: Layout, settings: Settings) -> tuple[int, int]:
    """A segment's frames, and its samples under the split."""
    full = min(SIZES, key=lambda size: abs(size - layout.rate / SEGMENTS_A_SECOND))
    if has_envelope(settings) and layout.rate > UNSPLIT_UP_TO_HZ:
        for quality, kbps, low in SPLITS:
            if settings.value <= (quality if settings.mode == "quality" else kbps * layout.channels):
                return full, min(low, full)
    return full, full


def model_needs(layout: Layout, settings: Settings) -> tuple[int, bool]:
    """The rate at which the predictor runs, and whether a quick one will do, for `choose_model`."""
    full, low = sizes_for(layout, settings)
    rate = layout.rate * low // full
    if not has_envelope(settings) or settings.effort > DEFAULT_EFFORT:
        return rate, False
    if settings.mode == "quality":
        return rate, QUICK_QUALITIES[0] <= settings.value <= QUICK_QUALITIES[1]
    return rate, QUICK_BITS[0] <= 1000 * settings.value / (rate * layout.channels) <= QUICK_BITS[1]


def suits_a_split(spectra: Spectra, low_size: int) -> bool:
    """Whether noise can stand in for what lies above the split."""
    size, energy = spectra.bins.shape[2], float(np.einsum("gpkt,gpkt->", spectra.bins, spectra.bins))
    upper = spectra.bins[:, :, low_size // 2 : size - low_size // 2]
    energies = np.einsum("gpkt,gpkt->gtk", upper, upper)
    totals = energies.sum(axis=-1)
    # Tiles that could not add up to enough between them are not worth the search.
    peaks, _ = tones_in(energies[totals > TONE_SHARE * energy / totals.size], TONE_RATIO)
    return float(totals.sum()) <= UPPER_SHARE * energy and float(peaks.sum()) <= TONE_SHARE * energy
