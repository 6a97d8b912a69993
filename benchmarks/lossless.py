"""Lossless sizes: of 16-bit and mu-law speech, of wider samples, and of live streams."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import rnnadpcm
from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import MAIN_SETS, NARROW, WIDE, Speech, joined, write_each
from benchmarks.tools import shell

CODERS = {
    "rnnadpcm": "rnnadpcm encode -j1 --lossless --verify {0} {0}.rna && wc -c < {0}.rna",
    "flac -8": "flac -8 --no-padding --no-seektable -o {0}.flac {0}.linear.wav"
    " && metaflac --remove-all --dont-use-padding {0}.flac && wc -c < {0}.flac",
    "wavpack -hh -x6": "wavpack -r -hh -x6 {0}.linear.wav -o {0}.wv && wc -c < {0}.wv",
    "xz -9e": "xz -9e -c {0} | wc -c",
}
"""FLAC and WavPack do not read mu-law, so they get its 16-bit values."""
WIDE_SECONDS = 60
NOISE = 2e-5
"""A recorder's own noise, 94 dB under full scale, which fills the bits that 16-bit speech lacks."""
WIDE_SAMPLES: dict[str, tuple[str, Callable[[np.ndarray, np.ndarray], np.ndarray]]] = {
    "float32, every bit in use": ("FLOAT", lambda _, noisy: np.float32(noisy)),
    "32-bit PCM, every bit in use": ("PCM_32", lambda _, noisy: np.int32(noisy * 2**31)),
    "float32 from 32-bit PCM": ("FLOAT", lambda _, noisy: np.float32(np.rint(noisy * 2**31) / 2**31)),
    "float32, 24-bit PCM times a gain": ("FLOAT", lambda _, noisy: np.float32(np.rint(noisy * 2**23) * 1.2e-7)),
    "float32, 16-bit PCM over 32767": ("FLOAT", lambda clean, _: np.float32(clean * 32768 / 32767)),
}
LIVE_MS = 20


def _sizes(path: Path) -> list[int]:
    soundfile.write(f"{path}.linear.wav", *soundfile.read(path, dtype="int16"))
    return [int(shell(command.format(path.name), path.parent)) for command in CODERS.values()]


def _bits_a_sample(clips: list[Clip], folder: Path, subtype: str) -> dict[str, float]:
    with ThreadPoolExecutor() as pool:
        sizes = np.sum(list(pool.map(_sizes, write_each(clips, folder, subtype))), axis=0)
    return dict(zip(CODERS, 8 * sizes / sum(clip.samples.size for clip in clips), strict=True))


def _wide_row(clips: list[Clip], work: Path, name: str) -> list[str]:
    (samples, rate), (subtype, make) = joined(clips, WIDE_SECONDS), WIDE_SAMPLES[name]
    clean, stem = samples / 32768, f"wide{list(WIDE_SAMPLES).index(name)}"
    noisy = clean / 2 + np.random.default_rng(0).normal(0, NOISE, len(clean))
    soundfile.write(work / f"{stem}.wav", make(clean, noisy), rate, subtype)
    shell(f"rnnadpcm encode --lossless --verify {stem}.wav {stem}.rna && wavpack -hh -x6 {stem}.wav", work)
    return [name, *(f"{8 * (work / f'{stem}.{kind}').stat().st_size / len(clean):.2f}" for kind in ("rna", "wv"))]


def _live_rows(speech: Speech, work: Path) -> Iterator[list[str]]:
    for name in (name for name in (NARROW, "Calls") if name in speech):
        paths = write_each(speech[name], work / f"live {name}", "ULAW")
        audio = [soundfile.read(path, dtype="int16") for path in paths]
        whole, live = (
            sum(len(rnnadpcm.encode(*each, lossless=True, latency=latency)) for each in audio)
            for latency in (None, LIVE_MS)
        )
        yield [name, f"{live / whole - 1:+.1%}"]


def lossless(speech: Speech, work: Path) -> Figures:
    bits = {name: _bits_a_sample(speech[name], work / name, "PCM_16") for name in MAIN_SETS}
    bits[f"{NARROW} mu-law"] = _bits_a_sample(speech[NARROW], work / "mu-law", "ULAW")
    rows = ([name, *(f"{each:.3f}" for each in row.values())] for name, row in bits.items())
    yield "lossless", table(("Bits a sample", *CODERS), rows)
    savings = " and ".join(f"{1 - bits[name]['rnnadpcm'] / bits[name]['flac -8']:.0%} at {name}" for name in MAIN_SETS)
    yield "headline-lossless", f"**Size.** Lossless streams are smaller than those of `flac -8` by {savings}."
    with ThreadPoolExecutor() as pool:
        rows = pool.map(partial(_wide_row, speech[WIDE], work), WIDE_SAMPLES)
        yield "wide-samples", table(("Bits a sample", "rnnadpcm", "wavpack -hh -x6"), rows)
    yield "live-lossless", table(("Mu-law speech", f"Size with `--latency {LIVE_MS}`"), _live_rows(speech, work))
