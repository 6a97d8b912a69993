"""Fuzzes the reading and repair of WAV headers, from a file and from a pipe."""

import contextlib
import io

import numpy as np
import soundfile
from fuzzing import assert_finite, fuzz, rnnadpcm

from rnnadpcm.audio.containers import wav
from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.audio.reading import open_audio
from rnnadpcm.system.inputs import open_input


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def test_one(data):
    if not wav.is_wav(data[:12]):
        return
    for file in io.BytesIO(data), Pipe(data):
        with contextlib.suppress(rnnadpcm.AudioError), open_input(file) as source, open_audio(source) as audio:
            for samples in audio.samples():
                assert_finite(samples)


def seeds():
    tone = np.sin(np.arange(40)).reshape(-1, 2) / 2
    for container, endian in ("WAV", "LITTLE"), ("WAV", "BIG"), ("WAVEX", "FILE"), ("RF64", "FILE"), ("W64", "FILE"):
        for subtype in (*wav.SAMPLE_FORMATS, "IMA_ADPCM", "MS_ADPCM"):
            if soundfile.check_format(container, subtype, endian):
                file = io.BytesIO()
                soundfile.write(file, tone, 8000, subtype, endian, container)
                yield file.getvalue()
    for frames in None, 0, 20:
        header = wav.pack_header(Shape(8000, 1, "PCM_16"), frames, Metadata(tags={"title": "odd", "speaker": "Ada"}))
        yield header + bytes(40) + b"LIST\16\0\0\0INFOICRD\2\0\0\0001\0"


if __name__ == "__main__":
    fuzz(test_one, seeds())
