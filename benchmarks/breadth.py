"""The time of every mode and command, through each interface and on awkward input."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import rnnadpcm
from benchmarks.tools import joined, print_table, shell, timed, write_whole_and_cut

SAMPLES = 1 << 20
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
    return min(timeit.repeat(work, number=1, repeat=runs))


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


def _interfaces(files: list[Path], rate: int, work: Path) -> Iterator[tuple[str, str]]:
    hour = joined(files, 3600)
    write_whole_and_cut(hour, rate, work / "hour.wav", work / "words", piece_seconds=1)
    for task, command in {
        "encode an hour": "rnnadpcm encode -f hour.wav hour.rna",
        "encode it through pipes": "cat hour.wav | rnnadpcm encode - - | cat > piped.rna",
        "encode it in 3,600 files": "rnnadpcm encode -f words coded_words",
        "decode an hour": "rnnadpcm decode -f hour.rna back.wav",
        "decode it through pipes": "cat hour.rna | rnnadpcm decode - - | cat > back.wav",
        "decode it in 3,600 files": "rnnadpcm decode -f coded_words back_words",
        "test an hour": "rnnadpcm test hour.rna",
        "info on 3,600 files": "rnnadpcm info coded_words",
        "decode one second of an hour": "rnnadpcm decode -f --start 1800 --duration 1 hour.rna back.wav",
    }.items():
        yield task, f"{timed(command, work).wall:.2f} s"
    middle = partial(rnnadpcm.read, work / "hour.rna", start=1800 * rate, stop=1801 * rate)
    yield "the same in Python", f"{_least(middle, 9) * 1000:.1f} ms"
    for name, samples in ("0.3 s", hour[rate : rate + 3 * rate // 10]), ("16 samples", hour[rate : rate + 16]):
        encode = partial(rnnadpcm.encode, samples, rate)
        times = [_least(work, 200) * 1000 for work in (encode, partial(rnnadpcm.decode, encode()))]
        yield f"encode and decode {name} in Python", "{:.2f} and {:.2f} ms".format(*times)
    shell(f"rnnadpcm compare {files[0]}", work)
    yield "compare all the speech", f"{timed(f'rnnadpcm compare {files[0].parent}', work).wall:.1f} s"


def report(files: list[Path], work: Path) -> None:
    rate = soundfile.info(files[0]).samplerate
    speech = joined(files, SAMPLES / rate)
    rows = ((name, *_costs(speech, rate, **options)) for name, options in MODES.items())
    print_table("Modes, ns a sample", ("Mode", "Encode", "Decode"), rows)
    rows = ((name, *_costs(*audio), *_costs(*audio, lossless=True)) for name, audio in _inputs(speech, rate).items())
    print_table("Inputs, ns a sample", ("Input", "Encode", "Decode", "Encode lossless", "Decode lossless"), rows)
    print_table("Interfaces, wall time on all cores", ("Task", "Time"), _interfaces(files, rate, work))
