"""The time of every mode and command, through each interface and on awkward input."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np

import rnnadpcm
from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import NARROW, Speech, joined, write_each, write_whole_and_cut
from benchmarks.tools import shell, timed

SAMPLES = 1 << 19
INTERFACE_SECONDS = 1200
MODES = {
    "default": {},
    **{f"effort {effort}": {"effort": effort} for effort in (1, 2, 4, 5)},
    "quality 0": {"quality": 0},
    "quality 10": {"quality": 10},
    "bitrate 12": {"bitrate": 12},
    "snr 30": {"snr": 30},
    "max-error 8": {"max_error": 8},
    "lossless": {"lossless": True},
    "bits 4": {"bits": 4},
    "model paper": {"model": "paper"},
}


def _least(work: Callable[[], object], runs: int = 2) -> float:
    return min(timeit.repeat(work, timer=process_time, number=1, repeat=runs))


def _costs(samples: np.ndarray, rate: int, **options: object) -> list[str]:
    encode = partial(rnnadpcm.encode, samples, rate, jobs=1, **options)
    return [
        f"{_least(work) / samples.size * 1e9:,.0f}" for work in (encode, partial(rnnadpcm.decode, encode(), jobs=1))
    ]


def _inputs(speech: np.ndarray, rate: int) -> dict[str, tuple[np.ndarray, int]]:
    rng, time = np.random.default_rng(0), np.arange(SAMPLES)
    tone = 20000 * np.sin(0.3 * time)
    upsampled = np.fft.irfft(np.fft.rfft(speech[: SAMPLES // 12]), SAMPLES // 12 * 6) * 4
    return {
        "speech": (speech, rate),
        "24-bit speech": (speech.astype(np.int32) << 16 | rng.integers(256, size=SAMPLES, dtype=np.int32) << 8, rate),
        "digital silence": (np.zeros(SAMPLES, np.int16), rate),
        "clicks in faint noise": ((rng.integers(2, size=SAMPLES) + 30000 * (time % 5000 == 0)).astype(np.int16), rate),
        "white noise": (rng.integers(-32768, 32768, SAMPLES, np.int16), rate),
        "tone": (tone.astype(np.int16), rate),
        "fading tones": ((tone * 0.999 ** (time % 20000) + 1).astype(np.int16), rate),
        "upsampled speech, 48 kHz stereo": (np.stack([upsampled, upsampled[::-1]], 1).astype(np.int16), 48000),
    }


def _interfaces(clips: list[Clip], work: Path) -> Iterator[tuple[str, str]]:
    (long, rate), middle = joined(clips, INTERFACE_SECONDS), INTERFACE_SECONDS // 2
    write_whole_and_cut(long, rate, work, piece_seconds=1)
    for task, command in {
        f"encode {INTERFACE_SECONDS // 60} minutes": "rnnadpcm encode long.wav long.rna",
        "encode them through pipes": "cat long.wav | rnnadpcm encode - - | cat > piped.rna",
        "encode them as one-second files": "rnnadpcm encode tree coded",
        "decode them": "rnnadpcm decode long.rna back.wav",
        "decode them through pipes": "cat long.rna | rnnadpcm decode - - | cat > back.wav",
        "decode them as one-second files": "rnnadpcm decode coded back",
        "test them": "rnnadpcm test long.rna",
        "info on the one-second files": "rnnadpcm info coded",
        "decode one second from the middle": f"rnnadpcm decode --start {middle} --duration 1 long.rna part.wav",
    }.items():
        yield task, f"{timed(command, work).wall:.2f} s"
    excerpt = partial(rnnadpcm.read, work / "long.rna", start=middle * rate, stop=(middle + 1) * rate)
    yield "the same in Python", f"{_least(excerpt, 9) * 1000:.1f} ms"
    for name, samples in ("0.3 s", long[rate : rate + 3 * rate // 10]), ("16 samples", long[rate : rate + 16]):
        encode = partial(rnnadpcm.encode, samples, rate)
        times = [_least(work, 200) * 1000 for work in (encode, partial(rnnadpcm.decode, encode()))]
        yield f"encode and decode {name} in Python", "{:.2f} and {:.2f} ms".format(*times)
    shell(f"rnnadpcm compare set/{write_each(clips, work / 'set')[0].name}", work)
    yield "compare the set", f"{timed('rnnadpcm compare set', work).wall:.1f} s"


def modes(speech: Speech, work: Path) -> Figures:
    clips = speech[NARROW]
    samples, rate = joined(clips, SAMPLES / clips[0].rate)
    rows = ((name, *_costs(samples, rate, **options)) for name, options in MODES.items())
    yield "modes", table(("Mode", "Encode", "Decode"), rows)
    rows = ((name, *_costs(*audio), *_costs(*audio, lossless=True)) for name, audio in _inputs(samples, rate).items())
    yield "inputs", table(("Input", "Encode", "Decode", "Encode lossless", "Decode lossless"), rows)
    yield "interfaces", table(("Task", "Time"), _interfaces(clips, work))
