"""Fuzzes the reading and repair of WAV chunks, from a file and from a pipe, and their way through a stream."""

import contextlib
import io
import zlib

import numpy as np
import soundfile
from fuzzing import ONE_THREAD, Pipe, assert_comes_back, assert_finite, compile_for_every_rate, fuzz, rnnadpcm

from rnnadpcm.audio.containers import wav
from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.audio.metadata.model import Extra, Metadata
from rnnadpcm.audio.reading import open_audio
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import DecodeOptions, decode_file
from rnnadpcm.files.encoding import encode_file
from rnnadpcm.system.inputs import open_input

CODED_SHARE = 8
"""One input in so many takes each of the slower ways."""


def through_a_lossy_stream(data, container):
    with contextlib.suppress(rnnadpcm.AudioError):
        encode_file(io.BytesIO(data), stream := io.BytesIO(), EncodeOptions(), ONE_THREAD)
        decode_file(io.BytesIO(stream.getvalue()), io.BytesIO(), DecodeOptions(container), ONE_THREAD)


def test_one(data):
    if not wav.is_wav(data[:12]):
        return
    readings = set()
    for file in io.BytesIO(data), Pipe(data):
        with contextlib.suppress(rnnadpcm.AudioError), open_input(file) as source, open_audio(source) as audio:
            assert_finite(samples := np.concatenate([np.empty((0, audio.channels)), *audio.exact()]))
            if not audio.warnings:
                readings.add((audio.layout, samples.tobytes()))
    assert len(readings) < 2, "a file and a pipe give different audio"
    way, choice = divmod(zlib.crc32(data) % (2 * CODED_SHARE), 2)
    if way == 0:
        assert_comes_back((io.BytesIO, Pipe)[choice](data))
    elif way == 1:
        through_a_lossy_stream(data, ("wav", "flac")[choice])


def seeds():
    tone = np.sin(np.arange(40)).reshape(-1, 2) / 2
    for container, endian in ("WAV", "LITTLE"), ("WAV", "BIG"), ("WAVEX", "FILE"), ("RF64", "FILE"), ("W64", "FILE"):
        for subtype in (*wav.SAMPLE_FORMATS, "IMA_ADPCM", "MS_ADPCM"):
            if soundfile.check_format(container, subtype, endian):
                file = io.BytesIO()
                soundfile.write(file, tone, 8000, subtype, endian, container)
                yield file.getvalue()
    for frames in None, 0, 20:
        extras = [Extra("wav/bext", bytes(602)), Extra("wav/cue ", b"\1" + bytes(27))]
        metadata = Metadata(tags={"title": "odd", "speaker": "Ada"}, extras=extras)
        header = wav.pack_header(Shape(8000, 1, "PCM_16"), frames, metadata)
        yield header + bytes(40) + b"LIST\16\0\0\0INFOICRD\2\0\0\0001\0"


if __name__ == "__main__":
    compile_for_every_rate()
    fuzz(test_one, seeds())
