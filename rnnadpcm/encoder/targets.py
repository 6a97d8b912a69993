"""Meeting a bit rate or an SNR: a forecast gives each block's share, and each makes up for those before it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rnnadpcm.encoder.rate import Goal, coarseness_for, home_in
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.encoder.waveform.channel_writer import CodedChannel
from rnnadpcm.errors import SettingsError
from rnnadpcm.measures import centred_energy, energy
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.settings import DEFAULT_QUALITY, Exact, Settings

RATE_TOLERANCE = 0.019
SNR_TOLERANCE_DB = 0.29
LEAST_MARGIN_BYTES = 3
"""The header holds the rate, so the one that a refusal suggests can make it longer."""

# The rest only choose where to start and how far to move: if they are off, a target costs more passes. They are
# round figures from the training speech, as `experiments.sound.scale` prints them.
BITS = (0.1, 0.5, 1, 1.5, 2, 3, 5, 16)
"""Bits for each coded sample. For each of these:"""
OCTAVES_FROM_DEFAULT = (4, 2.3, 1.1, 0.25, -0.5, -1.65, -3.8, -15)
BITS_AN_OCTAVE = (0.1, 0.3, 0.5, 0.65, 0.75, 0.9, 1, 1)
DEFAULT_SNR_DB = {"snr": 32, "perceptual": 28}
MEAN_DB_AN_OCTAVE = 5.5
SNRS_DB, DB_AN_OCTAVE = (0, 45), (4.4, 5.9)
"""The SNR rises more slowly where most indices are zero."""
ROUGH_OCTAVES = 1 / 3
"""The forecast need only come this near."""
STEERED_ROUNDS = 4
MOST_STEERING = 0.3
"""Octaves by which a block may stray from the plan to make up for those before it."""


class _Target(NamedTuple):
    """Bytes and the noise's energy are both costs that add up over the channels of all blocks."""

    cost: Callable[[int, CodedChannel], float]
    """Of what the encoder with this number made."""
    forecast: Callable[[ChannelEncoder, float], float]
    """Of the cost at a coarseness."""
    measure: Callable[[float], float]
    """From the total cost to what the `goal` is for."""
    goal: Goal
    aim: float
    """The total in the middle of the goal."""
    growth: float
    """About how much the logarithm of a cost rises in an octave of coarseness."""

    def measure_of(self, coded: Sequence[CodedChannel]) -> float:
        return self.measure(sum(map(self.cost, range(len(coded)), coded)))


def bytes_at(kbps: float, frames: int, rate: int) -> float:
    return kbps * (125 * frames / rate)


def meet_bit_rate(
    encoders: Sequence[ChannelEncoder], settings: Settings, rate: int, frames: int, overhead_bytes: int
) -> list[CodedChannel]:
    budget = math.floor(bytes_at(settings.value, frames, rate))
    room, coded = budget - overhead_bytes, []
    if encoders:
        count = max(sum(encoder.lossy_count for encoder in encoders), 1)
        start, slope = (
            float(np.interp(8 * budget / count, BITS, row)) for row in (OCTAVES_FROM_DEFAULT, BITS_AN_OCTAVE)
        )
        # Where there are pauses, finer steps turn them into samples too.
        bytes_an_octave = max(count / 8 * slope, budget / BITS[-1], 1)
        goal = Goal(0, RATE_TOLERANCE * budget, bytes_an_octave, must_be_high=True)
        aim = max(room - goal.high / 2, 1)
        target = _Target(
            cost=lambda _, each: len(each.data),
            forecast=lambda encoder, coarseness: encoder.expected_bytes(coarseness),
            measure=lambda size: room - size,
            goal=goal,
            aim=aim,
            growth=-bytes_an_octave / max(budget, 1),
        )
        coded = _meet(encoders, target, settings.effort, _default(settings, rate) + start)
    if (excess := sum(len(each.data) for each in coded) - room) > 0:
        least = math.ceil(100 * (budget + excess + LEAST_MARGIN_BYTES) / bytes_at(1, frames, rate)) / 100
        raise SettingsError(
            f"{settings.value:g} kbit/s cannot be met: the least is {least:g} for this audio, its header and its tags"
        )
    return coded


def meet_snr(
    encoders: Sequence[ChannelEncoder], sources: Sequence[Exact], settings: Settings, rate: int
) -> list[CodedChannel]:
    """The SNR is against each encoder's source. Neither an offset nor a jump to it from digital silence is signal."""
    snr_db = settings.value
    signal = sum(centred_energy(own[encoder.sounding]) for encoder, own in zip(encoders, sources, strict=True))
    signal = signal or sum(map(centred_energy, sources)) or math.ulp(0)

    def noise_of(number: int, coded: CodedChannel) -> float:
        return energy(np.subtract(sources[number], coded.decoded, dtype=np.float64))

    def shortfall_db(noise: float) -> float:
        return snr_db + 10 * math.log10(min(max(noise / signal, 1e-14), 1e14))

    goal = Goal(-SNR_TOLERANCE_DB, -1e-3, float(np.interp(snr_db, SNRS_DB, DB_AN_OCTAVE)), must_be_high=False)
    aim = signal * 10 ** ((goal.low / 2 - snr_db) / 10)
    target = _Target(noise_of, ChannelEncoder.expected_noise, shortfall_db, goal, aim, goal.slope * math.log(10) / 10)
    start = _default(settings, rate) - (snr_db - DEFAULT_SNR_DB[settings.tune]) / MEAN_DB_AN_OCTAVE
    coded = _meet(encoders, target, settings.effort, start)
    if (shortfall := target.measure_of(coded)) > 0:
        most = math.floor(snr_db - shortfall)
        raise SettingsError(f"an SNR of {snr_db:g} dB cannot be met: the most is {most} for this audio")
    return coded


def _meet(encoders: Sequence[ChannelEncoder], target: _Target, effort: int, coarseness: float) -> list[CodedChannel]:
    def attempt(coarseness: float) -> tuple[float, list[CodedChannel]]:
        coded = [encoder.lossy(coarseness, effort) for encoder in encoders]
        return target.measure_of(coded), coded

    def forecast(coarseness: float) -> tuple[float, list[float]]:
        costs = [target.forecast(encoder, coarseness) for encoder in encoders]
        return target.measure(sum(costs)), costs

    goal = target.goal
    rough = goal._replace(low=goal.low - goal.slope * ROUGH_OCTAVES, high=goal.high + goal.slope * ROUGH_OCTAVES)
    better, costs = home_in(forecast, rough, coarseness)
    # A goal out of the forecast's reach may still be met, by a lossless channel for one.
    total = math.fsum(costs)
    if rough.holds(target.measure(total)):
        coarseness = better
        if len(encoders) > 1 and total:
            coarseness, coded = _steer(encoders, target, effort, coarseness, np.array(costs))
            if goal.holds(target.measure_of(coded)):
                return coded
    return home_in(attempt, goal, coarseness)[1]


def _steer(
    encoders: Sequence[ChannelEncoder], target: _Target, effort: int, coarseness: float, forecasts: Doubles
) -> tuple[float, list[CodedChannel]]:
    """Code the channels in turn, the cheapest last. After a miss, only as many of the last are coded again as need be.

    Also gives a better coarseness for all.
    """
    order, least = np.argsort(-forecasts).tolist(), target.aim * 1e-9
    expected = np.maximum(forecasts[order] * (target.aim / forecasts.sum()), least)
    coded, spent, first = {}, np.zeros(len(order)), 0

    def shift_from(place: int) -> float:
        """What would meet the goal, if the channels from this place on were coded with it."""
        return math.log(max(target.aim - spent[:place].sum(), least) / expected[place:].sum()) / target.growth

    for _ in range(STEERED_ROUNDS):
        for place, number in [*enumerate(order)][first:]:
            shift = min(max(shift_from(place), -MOST_STEERING), MOST_STEERING)
            coded[number] = encoders[number].lossy(coarseness + shift, effort)
            spent[place] = target.cost(number, coded[number])
            unsteered = max(spent[place] * math.exp(-target.growth * shift), least)
            # A forecast errs alike for one speaker.
            expected[place + 1 :] *= (unsteered / expected[place]) ** (1 / (place + 2))
            expected[place] = unsteered
        if target.goal.holds(target.measure(spent.sum())):
            break
        first = max((place for place in range(len(order)) if abs(shift_from(place)) < MOST_STEERING), default=0)
        if not first:
            move = min(max(shift_from(0), -1), 1)
            coarseness, expected = coarseness + move, expected * math.exp(target.growth * move)
            if abs(move) == 1:
                break
    return coarseness, [coded[number] for number in range(len(order))]


def _default(settings: Settings, rate: int) -> float:
    return coarseness_for(DEFAULT_QUALITY, settings.tune, rate)
