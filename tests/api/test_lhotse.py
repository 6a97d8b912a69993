"""The real lhotse on streams."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import rnnadpcm

lhotse = pytest.importorskip("lhotse")


@pytest.fixture
def call(talk, monkeypatch):
    from rnnadpcm.api.lhotse import StreamBackend

    samples = np.stack([talk, talk[::-1]])
    rnnadpcm.write("call.rna", samples.T, 8000, lossless=True)
    rnnadpcm.read("call.rna")
    monkeypatch.delattr(subprocess, "Popen")
    with lhotse.audio_backend(StreamBackend()):
        yield samples / 32768


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_cut_of_one_side_is_read_in_this_process(call, in_memory):
    data = Path("call.rna").read_bytes()
    recording = lhotse.Recording.from_bytes(data, "call") if in_memory else lhotse.Recording.from_file("call.rna")
    assert np.array_equal(recording.load_audio(), call)
    cut = recording.to_cut().truncate(offset=0.1, duration=0.25).to_mono()[1]
    assert np.array_equal(cut.load_audio(), call[1:, 800:2800])


def test_other_files_are_still_read_and_saved(call):
    cut = lhotse.Recording.from_file("talk.wav").to_cut().save_audio("saved.flac")
    assert np.array_equal(cut.load_audio(), call[:1])
