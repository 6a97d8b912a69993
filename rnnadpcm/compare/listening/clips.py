"""The stretch of a recording that a page plays, and each version of it as sound and as a picture."""

import math
import tempfile
from typing import NamedTuple

import numpy as np

from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.compare.listening.spectrogram import draw_spectrogram, measure_levels
from rnnadpcm.compare.recording import Recording
from rnnadpcm.errors import SettingsError
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.system.inputs import file_errors

LONGEST_CLIP_S = 30
PAGE_SECONDS = 300
"""The clips of all files share this much, which keeps a page small enough to open."""
MOST_FILES = 100
PLAYED_HZ = 8000, 48000
"""Every browser plays the rates between these."""
_MOST_CHANNELS = 2
_SHORTEST_SOUND_S = 0.1
"""Silence is added up to this, since browsers refuse a file of a few samples."""
_LOUD_QUANTILE = 0.999
"""A level is judged without the few largest samples, which may be wild."""
_FAINT_LEVEL, _GOOD_LEVEL = 1 / 16, 1 / 8


def clip_seconds(files: int) -> int:
    if files > MOST_FILES:
        raise SettingsError(f"a page holds at most {MOST_FILES} files, and these are {files:,}; name fewer")
    return min(LONGEST_CLIP_S, PAGE_SECONDS // files)


class Clip(NamedTuple):
    flac: bytes
    png: bytes


class Excerpt:
    """The loudest stretch of an original's loudest channels. All its versions are cut, scaled and drawn alike."""

    def __init__(self, original: Recording, seconds: int) -> None:
        self.rate, self.all_frames, self.all_channels = original.rate, original.frames, original.channels
        self.played_rate = min(max(self.rate, PLAYED_HZ[0]), PLAYED_HZ[1])
        # The energy of each second, shaped (seconds, channels).
        energies = np.array([len(piece) * piece.var(axis=0) for piece in original.pieces(self.rate)])
        self.channels = sorted(np.argsort(-energies.sum(axis=0), kind="stable")[:_MOST_CHANNELS].tolist())
        self.frames = min(seconds * self.rate, original.frames)
        stretches = np.convolve(energies[:, self.channels].sum(axis=1), np.ones(seconds), "valid")
        self.start = min(int(stretches.argmax()) * self.rate, original.frames - self.frames)
        self.gain = _gain_for(samples := self._cut(original))
        self._top_db = float(measure_levels(self._played(samples), self.played_rate).max())
        self.source = self.clip(original)

    def clip(self, version: Recording) -> Clip:
        from rnnadpcm.audio.compressed import flac

        samples = self._played(self._cut(version))
        silence = np.zeros((max(round(_SHORTEST_SOUND_S * self.played_rate) - len(samples), 0), len(self.channels)))
        with file_errors("temporary file"), tempfile.TemporaryFile() as file:
            shape = Shape(self.played_rate, len(self.channels), "PCM_16")
            flac.write(file, shape, [np.vstack([samples, silence], dtype=np.float32)])
            return Clip(file.read(), draw_spectrogram(measure_levels(samples, self.played_rate), self._top_db))

    def _cut(self, version: Recording) -> Doubles:
        end = self.start + self.frames
        pieces = (version.read(start, min(self.rate, end - start)) for start in range(self.start, end, self.rate))
        return np.concatenate([piece[:, self.channels] for piece in pieces])

    def _played(self, samples: Doubles) -> Doubles:
        samples = np.clip(samples * self.gain, -1, 1)
        if self.played_rate == self.rate:
            return samples
        frames = math.ceil(self.frames * self.played_rate / self.rate)
        return np.fft.irfft(np.fft.rfft(samples, axis=0, norm="forward"), frames, axis=0, norm="forward")


def _gain_for(samples: Doubles) -> float:
    """A power of two that makes faint audio audible, and brings floats of any scale within full scale."""
    sizes = np.abs(samples)
    level = float(np.quantile(sizes, _LOUD_QUANTILE).astype(np.float32))
    if not 0 < level < math.inf or (level >= _FAINT_LEVEL and sizes.max() <= 1):
        return 1.0
    return math.ldexp(1, math.ceil(math.log2(_GOOD_LEVEL / level)))
