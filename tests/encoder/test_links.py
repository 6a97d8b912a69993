"""Prediction across channels."""

import numpy as np
import pytest

import rnnadpcm
from rnnadpcm.format import pcm

MODES = [{}, {"lossless": True}, {"bitrate": 24}]


def pair(*channels):
    return np.rint(np.stack(channels, axis=1)).astype(np.int16)


def snr(source, decoded):
    return 10 * np.log10(np.square(source, dtype=float).sum() / (np.square(source - np.float64(decoded)).sum() + 1e-12))


@pytest.fixture(scope="module")
def room(speech):
    """Three microphones that hear one voice through different echoes, each with its own hiss."""
    rng = np.random.default_rng(0)
    echoes = rng.normal(0, 0.05, (3, 60)) * 0.9 ** np.arange(60) + 0.4 * np.eye(60)[[0, 5, 9]]
    return pair(*(np.convolve(speech, echo)[:30000] + rng.normal(0, 3, 30000) for echo in echoes))


@pytest.mark.parametrize("mode", MODES[:2], ids=str)
@pytest.mark.parametrize("gain", [0.37, -1, -0.8])
def test_a_panned_or_inverted_copy_costs_little(speech, mode, gain):
    stereo = pair(0.9 * speech, 0.9 * gain * speech)
    mono, data = rnnadpcm.encode(stereo[:, 0], 8000, **mode), rnnadpcm.encode(stereo, 8000, verify=True, **mode)
    decoded = rnnadpcm.decode(data, dtype="int16")[0]
    assert len(data) < 1.2 * len(mono)
    assert np.array_equal(decoded, stereo) or snr(stereo[:, 1], decoded[:, 1]) > snr(stereo[:, 0], decoded[:, 0]) - 0.5


@pytest.mark.parametrize("scale", [1, 2.0**-15, 2.0**-90, 2.0**60])
def test_microphones_share_their_bits_without_loss(room, scale):
    samples = room if scale == 1 else np.float32(room * scale)
    data = rnnadpcm.encode(samples, 8000, lossless=True)
    assert np.array_equal(rnnadpcm.decode(data, dtype=samples.dtype)[0], samples)
    assert len(data) < 0.85 * sum(len(rnnadpcm.encode(channel, 8000, lossless=True)) for channel in samples.T)


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_a_linked_channel_decodes_alone_and_in_part(room, mode):
    data = rnnadpcm.encode(room, 8000, verify=True, **mode)
    whole = rnnadpcm.decode(data)[0]
    assert snr(room / 32768, whole) > 12
    for stop in 1, 5000, 29990:
        assert np.array_equal(rnnadpcm.decode(data, channel=2, stop=stop)[0], whole[:stop, 2])


@pytest.mark.parametrize("mode", MODES[:2], ids=str)
@pytest.mark.parametrize("echo", [0, 0.05])
def test_the_sides_of_a_call_lose_nothing(speech, mode, echo):
    mu_law = pcm.Encoding("ULAW")
    sides = np.stack([speech, 0.5 * speech[::-1] + echo * np.roll(speech, 80)], axis=1) / 32768
    call = np.int16(pcm.unpack(pcm.pack(sides, mu_law), mu_law).reshape(-1, 2) * 32768)
    assert len(rnnadpcm.encode(call, 8000, **mode)) < sum(len(rnnadpcm.encode(side, 8000, **mode)) for side in call.T)


def test_a_muted_stretch_stays_silent_beside_its_source(speech):
    stereo = pair(speech, 0.5 * speech)
    stereo[20000:20400, 1] = 0
    assert not rnnadpcm.decode(rnnadpcm.encode(stereo, 8000))[0][20000:20400, 1].any()
