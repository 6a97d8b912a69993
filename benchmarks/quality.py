"""Rate and quality of every codec on each band, scored by `rnnadpcm compare`."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks import libopus
from benchmarks.tools import BANDS, print_table, shell
from rnnadpcm.compare import peers
from rnnadpcm.compare.alignment import aligned
from rnnadpcm.compare.recording import Recording, open_recording
from rnnadpcm.format.pcm import to_integers

OURS = {
    "nb": [("", None), *(("", kbps) for kbps in (6, 8, 12, 16, 24)), ("--effort 1", 12), ("--effort 5", 8),
           ("--tune snr", 16), ("--tune snr --effort 5", 16), ("--quality 0", None), ("--quality 10", None),
           *((f"--bits {bits}", None) for bits in (2, 3, 4, 5))],
    "wb": [("", None), *(("", kbps) for kbps in (12, 16, 24, 32, 48))],
}  # fmt: skip
"""Options of `encode`, and the mean rate for which one --quality is sought, if any."""
OPUS_KBPS = {"nb": (6, 8, 10, 12, 16, 24, 32), "wb": (12, 16, 20, 24, 32, 48)}
Peer = Callable[[Path], tuple[int, np.ndarray]]


class Score(NamedTuple):
    family: str
    setting: str
    kbps: float
    snr_db: float
    segsnr_db: float
    pesq: float
    stoi: float
    worst_pesq: float


class Band:
    def __init__(self, name: str, files: list[Path]) -> None:
        self.name, self.files, self.work, self.rate = name, files, files[0].parents[1], BANDS[name]
        self.frames = sum(soundfile.info(path).frames for path in files)

    def kbps(self, size: int) -> float:
        return size * 8 * self.rate / self.frames / 1000

    def encode(self, options: str, folder: str = "") -> int:
        shutil.rmtree(self.work / "out", ignore_errors=True)
        shell(f"rnnadpcm encode {options} {folder or self.name} out", self.work)
        return sum(path.stat().st_size for path in (self.work / "out").iterdir())

    def score(self, family: str, setting: str, size: int) -> Score:
        report = json.loads(shell(f"rnnadpcm compare {self.name} --against out --pesq --stoi --json", self.work))
        means = [report["summary"][0][key] for key in ("snr_db", "segsnr_db", "pesq", "stoi")]
        return Score(family, setting, self.kbps(size), *means, min(row["pesq"] or 5 for row in report["files"]))

    def ours(self, options: str, kbps: float | None) -> Score:
        if kbps is None:
            return self.score("rnnadpcm", options or "(default)", self.encode(options))
        quality = 5 + 5.3 * math.log(kbps / (1.5e-3 * self.rate))
        for _ in range(20):
            quality = round(min(max(quality, 0), 10), 3)
            setting = f"{options} --quality {quality:g}".strip()
            size = self.encode(setting)
            if 0.998 * kbps <= self.kbps(size) <= kbps:
                break
            quality += 5 * math.log(0.999 * kbps / self.kbps(size))
        return self.score("rnnadpcm", setting, size)

    def peer(self, family: str, setting: str, code: Peer) -> Score:
        shutil.rmtree(self.work / "out")
        (self.work / "out").mkdir()
        total = 0
        for path in self.files:
            size, decoded = code(path)
            soundfile.write(self.work / "out" / path.name, decoded, self.rate)
            total += size
        return self.score(family, setting, total)

    def _command(self, command: str, path: Path) -> tuple[int, np.ndarray]:
        shutil.copy(path, self.work / "in.wav")
        shell(command, self.work)
        with open_recording(path) as original, open_recording(self.work / "back.wav") as delayed:
            return (self.work / "coded").stat().st_size, _samples(aligned(original, delayed))

    def _libopus(self, kbps: float, path: Path) -> tuple[int, np.ndarray]:
        size, decoded, *_ = libopus.round_trip(soundfile.read(path, dtype="int16")[0], self.rate, kbps)
        with (
            open_recording(path) as original,
            closing(Recording(original.audio, [decoded[:, None] / 32768])) as delayed,
        ):
            return size, _samples(aligned(original, delayed))

    def _ffmpeg(self, codec: peers.Codec, path: Path) -> tuple[int, np.ndarray]:
        with open_recording(path) as original:
            decoded = peers.round_trip(original, codec)
        return decoded.coded_bytes, _samples(decoded)

    def scores(self) -> Iterator[Score]:
        yield from (self.ours(*row) for row in OURS[self.name])
        if self.name == "wb":
            yield self.peer("G.722", "64", partial(self._ffmpeg, peers.G722))
        for kbps in peers.G726_KBPS if self.name == "nb" else ():
            yield self.peer("G.726", str(kbps), partial(self._ffmpeg, peers.g726_codec(kbps)))
        for kbps in OPUS_KBPS[self.name]:
            yield self.peer("libopus", str(kbps), partial(self._libopus, kbps))
        for kbps in OPUS_KBPS[self.name][1:5:2]:
            encode = f"opusenc --speech --vbr --bitrate {kbps} --padding 0 --discard-comments in.wav coded"
            command = f"{encode} && opusdec --no-dither --rate {self.rate} coded back.wav"
            yield self.peer("opusenc", str(kbps), partial(self._command, command))


def _samples(recording: Recording) -> np.ndarray:
    with closing(recording):
        return to_integers(recording.read(0, recording.frames), 16)


def report(band: Band) -> list[Score]:
    scores = list(band.scores())
    rows = (
        (
            f"{s.family} `{s.setting}`",
            *(f"{x:.2f}" for x in s[2:5]),
            f"{s.pesq:.3f}",
            f"{s.stoi:.4f}",
            f"{s.worst_pesq:.2f}",
        )
        for s in scores
    )
    heads = "Codec", "kbit/s", "SNR", "segSNR", "PESQ", "STOI", "Worst PESQ"
    print_table(f"Lossy, {band.rate // 1000} kHz", heads, rows)
    return scores


def draw(scores: dict[str, list[Score]], picture: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.6 * len(scores), 6.4), layout="constrained")
    for column, (band, rows) in zip(figure.subplots(2, len(scores), squeeze=False).T, scores.items(), strict=True):
        for axes, field, label in zip(column, ("snr_db", "pesq"), ("SNR, dB", "PESQ"), strict=True):
            for colour, family in enumerate(("rnnadpcm", "libopus", "opusenc", "G.726", "G.722")):
                own = [s for s in rows if s.family == family and (colour or s.setting.startswith("--quality"))]
                if points := sorted((s.kbps, getattr(s, field)) for s in own):
                    axes.plot(*zip(*points, strict=True), "o-", color=f"C{colour}", markersize=4, label=family)
            axes.set(xlabel="kbit/s", ylabel=label, title=f"{BANDS[band] // 1000} kHz", xlim=(0, None))
            axes.grid(alpha=0.3)
        column[1].set_ylim(3.4, 4.7)
        column[1].legend(loc="lower right")
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture, dpi=90)
