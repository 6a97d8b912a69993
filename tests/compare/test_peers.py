"""Other codecs through ffmpeg, and the removal of their delay."""

from contextlib import closing

import numpy as np
import pytest
from conftest import needs

from rnnadpcm.audio.source import CHUNK_FRAMES, Audio
from rnnadpcm.compare import peers
from rnnadpcm.compare.alignment import aligned, delay_of
from rnnadpcm.compare.metrics import measure_energies
from rnnadpcm.compare.recording import Recording


def recording(*channels, rate=8000):
    return Recording(Audio(rate, len(channels), "FLOAT"), [np.stack(channels, axis=1)])


@pytest.mark.parametrize("delay", [0, 22, -3, 0.5, -7.25])
def test_a_delay_is_found_and_removed(delay):
    def chord(times):
        swell = np.sin(np.pi * times / len(times)) ** 2
        return swell * sum(np.sin(pitch * times) for pitch in (0.11, 0.37, 1.3, 2.6))

    times = np.arange(CHUNK_FRAMES + 30000.0)
    original, late = recording(chord(times)), recording(chord(times - delay)[:-9])
    assert delay_of(original, late) == delay
    assert np.abs(aligned(original, late).read(0, len(times) + 1)[:, 0] - chord(times)).max() < 1e-3


@needs("ffmpeg")
@pytest.mark.parametrize(("wanted_kbps", "kbps"), [(5, 48), (49, 72), (500, 120)])
def test_g726_gets_no_fewer_bits_than_we_do_and_keeps_each_channel(speech, wanted_kbps, kbps):
    original = recording(*(speech[start : start + 4000] / 32768 for start in (0, 4000, 8000)))
    with closing(peers.g726(original, wanted_kbps, 1).decoded) as decoded:
        energies = measure_energies(original, decoded)
        assert decoded.coded_bytes == kbps * 1000 / 8 / 2
        assert np.all(energies.signal.sum(axis=1) > 5 * energies.noise.sum(axis=1))


@needs("ffmpeg")
def test_opus_takes_stereo_floats_of_any_scale_at_any_rate(speech):
    samples = np.repeat(speech[:4000].astype(float), 3)
    original = recording(samples, -0.5 * samples, rate=22050)
    with closing(peers.opus(original, 64, 1 / 32768).decoded) as decoded:
        assert decoded.coded_bytes * 8 / 1000 / (12000 / 22050) == pytest.approx(64, rel=0.05)
        assert measure_energies(original, decoded).snr_db() > 12
