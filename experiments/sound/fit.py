"""Fits a group of the encoder's constants to PESQ, Zimtohrli and SNR. Never to ViSQOL.

`python -m experiments.sound.fit TRAIN GROUP` prints the constants after each round, to be copied into the source.
TRAIN has the folders nb, wb, fb and tel. Each round codes other clips with every constant nudged up or down, in the
pattern of a Hadamard matrix and its opposite, and then steps uphill.
"""

import math
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from unittest import mock

import click
import numpy as np

from benchmarks import judges
from rnnadpcm.encoder.bands import envelope, pauses
from rnnadpcm.encoder.waveform import noise_plan, trellis
from rnnadpcm.runtime.arrays import Doubles

WEIGHTS = np.array([0.15, 0.3, 0.55])
"""Of SNR, PESQ and Zimtohrli. Each is counted as the change in rate that would buy as much of it."""
QUALITIES = (2.7, 5)
CLIP_SECONDS = {"nb": 4, "wb": 4, "fb": 4, "tel": 20}
SLOPE_QUALITIES = 1.5
"""What a change in rate buys is measured over so much quality on either side."""
GAIN_A_NUDGE = 0.008
"""A constant moves by a whole nudge in the first round if that gains this share of the rate."""


Nudges = Sequence[tuple[str, float | tuple[float, ...]]]


class Group(NamedTuple):
    module: ModuleType
    name: str
    clips: Mapping[str, int]
    nudges: Nudges


_MASKING: Nudges = (
    *{"across_bands": 0.05, "across_time": 0.04, "bend": 0.005, "loud_bias": 0.04, "widening": 0.03}.items(),
    ("tilt_db", (-1.5, -1.5, -1, -0.3, 0.3, 1, 1.5)),
    ("tilt_db", (-1, -0.5, 0.5, 1.5, 1, -0.5, -1.5)),
    ("tilt_db", (2.5, 1, -1, -0.5, 0.5, 0.5, -1)),
)
_DETAIL = {"lower_spacing": 0.25, "upper_spacing": 0.25, "slack": 0.1, "upper_bias": 0.15}
_RULE = {"stands_out_db": 1.5, "near_tiles": 6, "near_db": 5, "faint_db": 5}
GROUPS = {
    "narrow": Group(noise_plan, "NARROW", {"nb": 20}, _MASKING),
    "wide": Group(noise_plan, "WIDE", {"wb": 20}, _MASKING),
    "pricing": Group(trellis, "PRICING", {"nb": 12, "wb": 12}, [("weight", 0.02), ("noise", 0.03), ("floor", 0.05)]),
    "detail": Group(envelope, "DETAIL", {"nb": 8, "wb": 8, "fb": 6}, list(_DETAIL.items())),
    "pauses": Group(pauses, "NARROW_RULE", {"tel": 8}, list(_RULE.items())),
}


def _nudged(constants: Any, group: Group, moves: Doubles) -> Any:
    for (name, nudge), move in zip(group.nudges, moves, strict=True):
        new = np.round(np.add(getattr(constants, name), np.multiply(nudge, move)), 4).tolist()
        constants = constants._replace(**{name: tuple(new) if isinstance(nudge, tuple) else new})
    return constants


def _measure(clips: list[judges.Clip], shift: float = 0) -> Doubles:
    """The log of the rate, and each judge on a scale that rises about evenly with that."""
    rows = []
    for number, clip in enumerate(clips):
        codec = judges.ours(quality=QUALITIES[number % len(QUALITIES)] + shift)
        scores = judges.score([clip], codec, (judges.snr, judges.pesq, judges.zimtohrli))
        rows.append([math.log(scores.kbps), *scores.pieces.mean(axis=0), 4.55 if clip.rate == 8000 else 4.645])
    rate, snr, pesq, zimtohrli, best_pesq = np.mean(rows, axis=0)
    return np.array([rate, snr, -math.log(best_pesq - pesq), -math.log(5 - zimtohrli)])


def _loudest(clip: judges.Clip, seconds: int) -> judges.Clip:
    pieces = np.array_split(clip.samples, max(len(clip.samples) // (seconds * clip.rate), 1))
    return clip._replace(samples=max(pieces, key=np.std)[: seconds * clip.rate])


@click.command()
@click.argument("train", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("group_name", metavar="GROUP", type=click.Choice(list(GROUPS)))
@click.option("--rounds", default=5, show_default=True)
def main(train: Path, group_name: str, rounds: int) -> None:
    module, name, counts, nudges = group = GROUPS[group_name]
    sets = {key: [_loudest(clip, CLIP_SECONDS[key]) for clip in judges.load(train / key)] for key in counts}
    constants, rng = getattr(module, name), random.Random(0)
    size, design = len(nudges), np.ones((1, 1))
    while len(design) < size:
        design = np.block([[design, design], [design, -design]])
    design = design[:, :size]

    for number in range(rounds):
        clips = [clip for key, count in counts.items() for clip in rng.sample(sets[key], count)]
        rise, gains = _measure(clips, SLOPE_QUALITIES) - _measure(clips, -SLOPE_QUALITIES), np.zeros(size)
        for moves in *design, *-design:
            with mock.patch.object(module, name, _nudged(constants, group, moves)):
                measures = _measure(clips)
            gains += moves * (WEIGHTS @ (measures * rise[0] / rise)[1:] - measures[0]) / (2 * len(design))
        constants = _nudged(constants, group, np.clip(gains / GAIN_A_NUDGE, -1.5, 1.5) / math.sqrt(number + 1))
        setattr(module, name, constants)
        print(f"{constants}\n  a nudge gained, in % of the rate: {(100 * gains).round(1).tolist()}", flush=True)


if __name__ == "__main__":
    # The same noise in every trial, or its luck would hide small gains.
    with mock.patch("rnnadpcm.format.banded.zlib", crc32=lambda _: 0):
        main()
