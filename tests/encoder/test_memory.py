"""Memory does not grow with the length of the audio, even at the largest rate and number of channels."""

import gc
import io
import tracemalloc

import numpy as np
import pytest

from rnnadpcm.audio.source import Audio
from rnnadpcm.encoder import spans, stream
from rnnadpcm.format.model import choose_model
from rnnadpcm.settings import make_settings

RATE, CHANNELS, CHUNK_FRAMES = 768_000, 256, 2048


def peak_bytes(chunks, coding):
    chunk = np.tile(np.sin(np.arange(CHUNK_FRAMES, dtype=np.float32) / 50)[:, None] // 0.01 / 256, CHANNELS)
    audio = Audio(RATE, CHANNELS, "PCM_16", chunks=(chunk.copy() for _ in range(chunks)))
    encoder = stream.Encoder(audio, make_settings(**coding), choose_model("rnn", RATE))
    # Arrays hardly count towards a collection, so a cycle that holds a block may live for hundreds more.
    gc.disable()
    tracemalloc.start()
    try:
        encoder.write(io.BytesIO(), threads=1)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("coding", [{}, {"lossless": True}, {"snr": 20}], ids=str)
def test_memory_is_bounded(monkeypatch, coding):
    for module in spans, stream:
        monkeypatch.setattr(module, "MAX_SPAN_SAMPLES", CHANNELS * CHUNK_FRAMES)
    assert peak_bytes(10, coding) < 1.2 * peak_bytes(4, coding)
