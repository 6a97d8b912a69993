"""Meeting a bit rate or an SNR: the quickest search gets close, and the full one finishes."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rnnadpcm.encoder.rate import Goal, coarseness_for, home_in
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel
from rnnadpcm.errors import SettingsError
from rnnadpcm.measures import centred_energy, energy
from rnnadpcm.settings import DEFAULT_QUALITY, Exact, Settings

RATE_TOLERANCE = 0.019
SNR_TOLERANCE_DB = 0.29
LEAST_MARGIN_BYTES = 3
"""The header holds the rate, so the one that a refusal suggests can make it longer."""

# The rest only choose where to start and how far to move: if they are off, a target costs more passes. They are
# round figures from the training speech, as `experiments.sound.scale` prints them.
SEARCH_GAINS = (0, 0.65, 1, 1.12, 1.2)
"""What each effort's search gains over effort 1, relative to the default's."""
BITS = (0.1, 0.5, 1, 1.5, 2, 3, 5, 16)
"""Bits for each coded sample. For each of these:"""
OCTAVES_FROM_DEFAULT = (4, 2.3, 1.1, 0.25, -0.5, -1.65, -3.8, -15)
BITS_AN_OCTAVE = (0.1, 0.3, 0.5, 0.65, 0.75, 0.9, 1, 1)
OCTAVES_SEARCHED = (0.2, 0.2, 0.25, 0.22, 0.18, 0.1, 0.04, 0.04)
"""How much finer the default search can be than the quickest, at the same size."""
WHITE_SEARCH_SHARE = 0.76
"""With white noise it gains only so much of that."""
DEFAULT_SNR_DB = {"snr": 32, "perceptual": 28}
OCTAVES_SEARCHED_AT_AN_SNR = {"snr": 0.05, "perceptual": 0.01}
MEAN_DB_AN_OCTAVE = 5.5
SNRS_DB, DB_AN_OCTAVE = (0, 45), (4.4, 5.9)
"""The SNR rises more slowly where most indices are zero."""
ROUGH_OCTAVES = 1 / 3
"""The quickest search need only come this near."""


def bytes_at(kbps: float, frames: int, rate: int) -> float:
    return kbps * (125 * frames / rate)


def meet_bit_rate(
    encoders: Sequence[ChannelEncoder], settings: Settings, rate: int, frames: int, overhead_bytes: int
) -> list[CodedChannel]:
    budget = math.floor(bytes_at(settings.value, frames, rate))

    def spare_bytes(coded: list[CodedChannel]) -> float:
        return budget - overhead_bytes - sum(len(channel.data) for channel in coded)

    coded = []
    if encoders:
        count = max(sum(encoder.lossy_count for encoder in encoders), 1)
        start, slope, saving = (
            float(np.interp(8 * budget / count, BITS, row))
            for row in (OCTAVES_FROM_DEFAULT, BITS_AN_OCTAVE, OCTAVES_SEARCHED)
        )
        # Where there are pauses, finer steps turn them into samples too.
        bytes_an_octave = max(count / 8 * slope, budget / BITS[-1], 1)
        goal = Goal(0, RATE_TOLERANCE * budget, bytes_an_octave, must_be_high=True)
        saving *= WHITE_SEARCH_SHARE if settings.tune == "snr" else 1
        coded = _meet(encoders, spare_bytes, goal, settings.effort, _default(settings, rate) + start, -saving)
    if spare_bytes(coded) < 0:
        least = math.ceil(100 * (budget - spare_bytes(coded) + LEAST_MARGIN_BYTES) / bytes_at(1, frames, rate)) / 100
        raise SettingsError(
            f"{settings.value:g} kbit/s cannot be met: the least is {least:g} for this audio, its header and its tags"
        )
    return coded


def meet_snr(
    encoders: Sequence[ChannelEncoder], sources: Sequence[Exact], settings: Settings, rate: int
) -> list[CodedChannel]:
    """The SNR is against each encoder's source. Neither an offset nor a jump to it from digital silence is signal."""
    target = settings.value
    signal = sum(centred_energy(own[encoder.sounding]) for encoder, own in zip(encoders, sources, strict=True))
    signal = signal or sum(map(centred_energy, sources)) or math.ulp(0)

    def shortfall_db(coded: list[CodedChannel]) -> float:
        pairs = zip(sources, coded, strict=True)
        noise = sum(energy(own.astype(np.float64) - channel.decoded) for own, channel in pairs)
        return target + 10 * math.log10(min(max(noise / signal, 1e-14), 1e14))

    goal = Goal(-SNR_TOLERANCE_DB, -1e-3, float(np.interp(target, SNRS_DB, DB_AN_OCTAVE)), must_be_high=False)
    start = _default(settings, rate) - (target - DEFAULT_SNR_DB[settings.tune]) / MEAN_DB_AN_OCTAVE
    coded = _meet(encoders, shortfall_db, goal, settings.effort, start, OCTAVES_SEARCHED_AT_AN_SNR[settings.tune])
    if shortfall_db(coded) > 0:
        most = math.floor(target - shortfall_db(coded))
        raise SettingsError(f"an SNR of {target:g} dB cannot be met: the most is {most} for this audio")
    return coded


def _meet(
    encoders: Sequence[ChannelEncoder],
    measure: Callable[[list[CodedChannel]], float],
    goal: Goal,
    effort: int,
    coarseness: float,
    search_shift: float,
) -> list[CodedChannel]:
    """`search_shift` is how much coarser the default search can be than the quickest, for the same measure."""

    def attempt(effort: int, coarseness: float) -> tuple[float, list[CodedChannel]]:
        coded = [encoder.lossy(coarseness, effort) for encoder in encoders]
        return measure(coded), coded

    if effort > 1:
        rough = goal._replace(low=goal.low - goal.slope * ROUGH_OCTAVES, high=goal.high + goal.slope * ROUGH_OCTAVES)
        coarseness = home_in(partial(attempt, 1), rough, coarseness)[0] + search_shift * SEARCH_GAINS[effort - 1]
    return home_in(partial(attempt, effort), goal, coarseness)[1]


def _default(settings: Settings, rate: int) -> float:
    return coarseness_for(DEFAULT_QUALITY, settings.tune, rate)
