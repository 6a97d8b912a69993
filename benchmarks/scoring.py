"""Coding and judging a set of speech on all cores, without judging the same audio twice."""

import inspect
import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import joblib
import numpy as np

import rnnadpcm
from benchmarks import judges, libopus
from benchmarks.conditions import judge_versions
from benchmarks.judges import Clip, Codec, Pcm, Scores, Signal, recording, samples_of
from benchmarks.pages import ROOT
from benchmarks.speech import channel_seconds
from rnnadpcm.compare import perception
from rnnadpcm.compare.alignment import aligned
from rnnadpcm.settings import DEFAULT_QUALITY

OPINIONS = "PESQ", "Zimtohrli", "ViSQOL"
COLUMNS = {"SNR": ".2f", "segSNR": ".2f", **dict.fromkeys(OPINIONS, ".3f"), "STOI": ".4f"}
"""Those of `Scores.pieces`, with their formats."""
QUALITIES_AN_E_FOLD = 5
"""About how much more --quality multiplies the rate by e."""
MOST_TRIES, NEAR_ENOUGH = 20, 0.002
_cache = joblib.Memory(ROOT / "build" / "bench" / "cache", verbose=0)


def _on_all_cores(work: Any, clips: Sequence[Clip]) -> list[Any]:
    return joblib.Parallel(n_jobs=-1)(map(joblib.delayed(work), clips))


@_cache.cache
def _opinions(samples: Pcm, decoded: Pcm, rate: int, judges_identity: str) -> Signal:
    """Kept by content, so a peer is judged once, and we are judged again only where our output has changed."""
    panel = judges.pesq, judges.zimtohrli, judges.visqol, judges.stoi
    return judges.score([Clip("", samples, rate)], lambda *_: (0, decoded), panel).pieces


def _score_one(codec: Codec, judges_identity: str, clip: Clip) -> tuple[int, Signal]:
    size, decoded = codec(clip.samples, clip.rate)
    ratios = judges.score([clip], lambda *_: (size, decoded), (judges.snr, judges.segmental_snr)).pieces
    pair = map(np.ascontiguousarray, (clip.samples, decoded))
    return size, np.hstack([ratios, _opinions(*pair, clip.rate, judges_identity)]).reshape(-1, len(COLUMNS))


def score(clips: Sequence[Clip], codec: Codec) -> Scores:
    identity = judge_versions() + inspect.getsource(judges) + inspect.getsource(perception)
    sizes, pieces = zip(*_on_all_cores(partial(_score_one, codec, identity), clips), strict=True)
    names = [clip.name for clip, own in zip(clips, pieces, strict=True) for _ in own]
    return Scores(sum(sizes) / 125 / channel_seconds(clips), names, np.concatenate(pieces))


def ours(clips: Sequence[Clip], options: dict[str, Any], mean_kbps: float | None = None) -> tuple[str, Scores]:
    """The options as the command takes them, and their scores. A `mean_kbps` chooses one --quality for the set."""
    if mean_kbps:
        options = options | {"quality": _quality_for(mean_kbps, clips, options)}
    words = " ".join(f"--{name} {value}" for name, value in options.items())
    return f"`{words}`" if words else "default", score(clips, judges.ours(jobs=1, **options))


def opus(clips: Sequence[Clip], setting_kbps: float, **options: bool) -> Scores:
    """Without the fraction of a sample by which libopus is late, which would lower its SNR."""

    def code(samples: Pcm, rate: int) -> tuple[int, Pcm]:
        size, late = libopus.code(samples, rate, setting_kbps, **options)
        with closing(recording(samples / 32768, rate)) as original, closing(recording(late / 32768, rate)) as copy:
            return size, samples_of(aligned(original, copy))

    return score(clips, code)


def opus_like(clips: Sequence[Clip], kbps: float, dtx: bool = False) -> Scores:
    """libopus at the one setting that gives this mean rate."""
    return opus(clips, libopus.setting_for(kbps, [clip[1:] for clip in clips], dtx), dtx=dtx)


def _quality_for(kbps: float, clips: Sequence[Clip], options: dict[str, Any]) -> float:
    """One at which the set's mean rate is just under `kbps`."""
    quality = DEFAULT_QUALITY
    for _ in range(MOST_TRIES):
        encode = partial(rnnadpcm.encode, jobs=1, quality=quality, **options)
        size = sum(map(len, _on_all_cores(lambda clip, encode=encode: encode(clip.samples, clip.rate), clips)))
        share = size / 125 / channel_seconds(clips) / kbps
        if 1 - NEAR_ENOUGH <= share <= 1:
            break
        quality = round(min(max(quality + QUALITIES_AN_E_FOLD * math.log((1 - NEAR_ENOUGH / 2) / share), 0), 10), 3)
    return quality


def means(scores: Scores) -> dict[str, float]:
    return dict(zip(COLUMNS, np.nanmean(scores.pieces, axis=0), strict=True))


def cells(scores: Scores, columns: Iterable[str]) -> list[str]:
    """The rate, and then the means of these columns."""
    return [f"{scores.kbps:.2f}", *(format(means(scores)[name], COLUMNS[name]) for name in columns)]
