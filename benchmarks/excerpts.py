"""Random crops and reading in pieces, in one process, beside Opus and FLAC through soundfile."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import rnnadpcm
from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import MAIN_SETS, Speech, joined
from benchmarks.tools import OPUS_KBPS, shell

SECONDS = 300
CROPS = 100
CROP_SECONDS = 1, 4
SHORT_BLOCK = 16384
ROUNDS = 3


def _least_cpu(tasks: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a busy spell on the machine falls on all alike."""

    def cpu(task: Callable[[], object]) -> float:
        before = time.process_time()
        task()
        return time.process_time() - before

    return dict(zip(tasks, np.min([list(map(cpu, tasks.values())) for _ in range(ROUNDS)], axis=0), strict=True))


def _rows(band: str, clips: list[Clip], work: Path) -> Iterator[tuple[str, ...]]:
    samples, rate = joined(clips, SECONDS)
    soundfile.write(work / "crops.flac", samples, rate)
    shell(f"opusenc --speech --bitrate {OPUS_KBPS[band]} crops.flac crops.opus", work)
    streams = {"default": work / "crops.rna", f"`--block-size {SHORT_BLOCK}`": work / "short_blocks.rna"}
    for path, size in zip(streams.values(), (None, SHORT_BLOCK), strict=True):
        rnnadpcm.write(path, samples, rate, block_size=size)
    rng = np.random.default_rng(0)
    lengths = (rng.uniform(*CROP_SECONDS, CROPS) * rate).astype(int)
    places = list(zip(rng.integers(len(samples) - lengths).tolist(), lengths.tolist(), strict=True))

    def crops(read: Callable[..., object], path: Path) -> None:
        for start, length in places:
            read(path, start=start, stop=start + length, dtype="float32")

    def in_pieces() -> None:
        with rnnadpcm.open(streams["default"]) as file:
            for _ in file.blocks(rate // 2, dtype="float32"):
                pass

    read = partial(rnnadpcm.read, jobs=1)
    tasks = {name: partial(crops, read, path) for name, path in streams.items()}
    tasks |= {name: partial(crops, soundfile.read, work / f"crops.{name.lower()}") for name in ("Opus", "FLAC")}
    tasks |= {"pieces": in_pieces, "whole": partial(read, streams["default"], dtype="float32")}
    ms = {name: seconds * 1000 for name, seconds in _least_cpu(tasks).items()}
    usual_size = streams["default"].stat().st_size
    for name, path in streams.items():
        ratios = (f"{ms[name] / ms[other]:.2f}" for other in ("Opus", "FLAC"))
        pieces = f"{ms['pieces'] / ms['whole']:.2f}" if name == "default" else ""
        size = f"{rnnadpcm.info(path).kbps:.2f} ({path.stat().st_size / usual_size - 1:+.1%})"
        yield band, name, size, f"{ms[name] / CROPS:.1f} ms", *ratios, pieces


def excerpts(speech: Speech, work: Path) -> Figures:
    heads = "Speech", "Blocks", "kbit/s", "A crop", "Over Opus's", "Over FLAC's", "Pieces over whole"
    yield "excerpts", table(heads, (row for band in MAIN_SETS for row in _rows(band, speech[band], work)))
