"""Fits the constants of the live encoder, and prints them.

    python -m experiments.live plan FOLDER KBPS SNR_WEIGHT    # planning.NARROW or WIDE, by the folder's rate
    python -m experiments.live pace FOLDER KBPS SNR_WEIGHT    # pacing.PACE

Each clip is coded with all the constants moved at random, and again with them moved the other way. The difference in
PESQ, Zimtohrli and SNR, less a price for the bits, says which way to go. ViSQOL is never consulted.
A run starts from the present constants. They were fitted on the training speech with 13 and 0.03 at 8 kHz, 24 and
0.004 at 16 kHz, and for the pace 13.2 and 0.02 at 8 kHz.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import judges
from rnnadpcm.encoder.packets import pacing, planning
from rnnadpcm.encoder.waveform.noise_plan import Masking
from rnnadpcm.format.model import WIDE_FROM_HZ
from rnnadpcm.runtime.arrays import Doubles

LATENCY_MS = 20
CLIP_SECONDS = 6
CLIPS_A_ROUND = 24
ZIMTOHRLI_WEIGHT = 0.4
FIRST_STRIDE = 1.0
"""How far a constant moves in the first round if it alone matters, in its own nudges. Later rounds move less."""
OCTAVES_A_LOG_RATE = 2.2
"""About how much coarser makes a stream e times smaller."""


class Family(NamedTuple):
    """Some constants as a vector, how far each is nudged, and its least value."""

    start: Doubles
    nudges: Doubles
    lowest: Doubles
    install: Callable[[Doubles], Any]


def plan_family(rate: int) -> Family:
    name = "WIDE" if rate >= WIDE_FROM_HZ else "NARROW"
    now = planning.foresight_at(rate)
    *scalars, tilt = now.masking

    def install(vector: Doubles) -> planning.Foresight:
        values = vector.round(3).tolist()
        masking = Masking._make([*values[: len(scalars)], tuple(values[len(scalars) :][: len(tilt)])])
        setattr(planning, name, foresight := planning.Foresight._make([masking, *values[len(scalars) + len(tilt) :]]))
        return foresight

    nudges = [0.06, 0.05, 0.004, 0.03, 4, 0.03, *[1.5] * len(tilt), 2, 0.06, 0.12, 1, 0.03, 3, 0]
    lowest = [0, 0, 0, 0, -90, 0, *[-30] * len(tilt), 0, 0.02, 0, 1, 0.002, 1, -9]
    return Family(np.array([*scalars, *tilt, *now[1:]]), np.array(nudges), np.array(lowest), install)


def pace_family() -> Family:
    def install(vector: Doubles) -> pacing.Pace:
        pacing.PACE = pacing.Pace._make(vector.round(3).tolist())
        return pacing.PACE

    return Family(
        np.array(pacing.PACE),
        np.array([0.04, 0.05, 0.01, 0.12, 1, 0.2]),
        np.array([0.2, 0.02, 0.005, 0.05, 0.5, -9]),
        install,
    )


def fit(family: Family, clips: Sequence[judges.Clip], kbps: float, snr_weight: float, rounds: int, paced: bool) -> None:
    codec = judges.ours(latency=LATENCY_MS, bitrate=kbps if paced else None)
    weights, random, vector = np.array([snr_weight, 1, ZIMTOHRLI_WEIGHT]), np.random.default_rng(0), family.start

    def trial(clip: judges.Clip, vector: Doubles) -> Doubles:
        family.install(np.maximum(vector, family.lowest))
        scores = judges.score([clip], codec, (judges.snr, judges.pesq, judges.zimtohrli))
        return np.append(scores.pieces.mean(axis=0), scores.kbps)

    def pairs(moves: Doubles) -> tuple[Doubles, Doubles]:
        """The mean of the scores and the rate, and each clip's difference."""
        chosen = random.choice(len(clips), len(moves), replace=False)
        both = np.array(
            [
                [trial(clips[at], vector + sign * move) for sign in (1, -1)]
                for at, move in zip(chosen, moves, strict=True)
            ]
        )
        return both.mean(axis=(0, 1)), both[:, 0] - both[:, 1]

    coarser, price = np.eye(len(vector))[-1], 0.0
    if not paced:
        slopes = pairs(np.tile(coarser / 4, (CLIPS_A_ROUND, 1)))[1].mean(axis=0)
        price = float(slopes[:-1] @ weights / slopes[-1])
    for done in range(rounds):
        signs = random.choice([-1.0, 1.0], (CLIPS_A_ROUND, len(vector)))
        means, differences = pairs(signs * family.nudges)
        gains = differences @ np.append(weights, -price)
        stride = FIRST_STRIDE * (1 - done / rounds)
        vector = vector + stride * family.nudges * (gains @ signs) / np.abs(gains).sum()
        if not paced:
            vector += coarser * OCTAVES_A_LOG_RATE * np.log(means[-1] / kbps) * stride / 2
        vector = np.maximum(vector, family.lowest)
        print(means.round(3), family.install(vector), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["plan", "pace"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("kbps", type=float)
    parser.add_argument("snr_weight", type=float, help="What a dB is worth, in points of PESQ.")
    parser.add_argument("--rounds", type=int, default=16)
    given = parser.parse_args()
    clips = judges.load(given.folder, CLIP_SECONDS)
    family = pace_family() if given.what == "pace" else plan_family(clips[0].rate)
    fit(family, clips, given.kbps, given.snr_weight, given.rounds, given.what == "pace")


if __name__ == "__main__":
    main()
