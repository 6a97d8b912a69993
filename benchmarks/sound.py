"""The default's sound at every sample rate, beside libopus at the same rate, by three models of hearing."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import judges, libopus
from benchmarks.tools import print_table


class Trial(NamedTuple):
    name: str
    rates: range
    channels: int
    kbps: float | None = None
    """Without one, the default quality."""
    seconds: float | None = None
    """Only so much of each file is used."""


TRIALS = (
    Trial("8 kHz", range(8000, 8001), 1, 8),
    Trial("8 kHz", range(8000, 8001), 1),
    Trial("16 kHz", range(16000, 16001), 1, 13.2),
    Trial("16 kHz", range(16000, 16001), 1),
    Trial("22 to 24 kHz", range(22050, 24001), 1),
    Trial("44.1 to 48 kHz", range(44100, 48001), 1, seconds=10),
    Trial("Calls", range(8000, 8001), 2),
)


def _cells(scores: judges.Scores) -> list[str]:
    snr, *opinions = np.nanmean(scores.pieces, axis=0)
    return [f"{scores.kbps:.2f}", f"{snr:.1f}", *(f"{opinion:.3f}" for opinion in opinions)]


def rows_for(trial: Trial, clips: list[judges.Clip]) -> Iterator[list[str]]:
    ours, dtx = judges.score(clips, judges.ours(bitrate=trial.kbps)), trial.channels > 1
    setting = libopus.setting_for(ours.kbps, [clip[1:] for clip in clips], dtx)
    opus = judges.score(clips, partial(libopus.code, kbps=setting, dtx=dtx))
    names, leads = np.array(ours.names), ours.pieces - opus.pieces
    least = np.nanmin([np.nanmean(leads[names == name, 1:], axis=0) for name in set(ours.names)], axis=0)
    option = f"`--bitrate {trial.kbps:g}`" if trial.kbps else "default"
    yield [trial.name, option, *_cells(ours), " / ".join(f"{lead:+.2f}" for lead in least)]
    yield ["", "libopus with DTX" if dtx else "libopus", *_cells(opus), ""]


def _rows(speech: Path) -> Iterator[list[str]]:
    for trial in TRIALS:
        clips = judges.load(speech, trial.seconds)
        if own := [clip for clip in clips if clip.rate in trial.rates and clip.samples.shape[1] == trial.channels]:
            yield from rows_for(trial, own)


def report(speech: Path) -> None:
    heads = "Speech", "Codec", "kbit/s a channel", "SNR", "PESQ", "Zimtohrli", "ViSQOL", "Least lead on a file"
    print_table("Sound", heads, _rows(speech))
