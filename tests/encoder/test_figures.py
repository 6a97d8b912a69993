"""Every SNR that is promised or printed is against the source's own samples, without their DC offset."""

import json

import numpy as np
import pytest
import soundfile

import rnnadpcm
from rnnadpcm.measures import Moments

SOURCES = {
    "quiet 32-bit PCM": ("PCM_32", lambda x: np.int32(x // 40)),
    "24-bit PCM on an offset": ("PCM_24", lambda x: np.int32(x // 4 + 3_000_000) << 8),
    "16-bit PCM on an offset": ("PCM_16", lambda x: np.int16(x // 30 + 20000)),
    "floats on an offset": ("FLOAT", lambda x: np.float32(x / 3e7 + 0.5)),
    "doubles that float32 rounds": ("DOUBLE", lambda x: x / 3e9 + 1),
}


def true_snr(source, decoded):
    source = np.float64(source)
    return 10 * np.log10(source.var() / np.mean(np.square(source - decoded)))


def printed_snr(cli, *options):
    return json.loads(cli("encode", "--json", *options, "in.wav", "a.rna").stdout)["snr_db"]


@pytest.mark.parametrize("name", SOURCES)
def test_an_snr_is_met_and_printed_truly(cli, speech, name):
    subtype, make = SOURCES[name]
    soundfile.write("in.wav", make(np.int64(speech[:8000])), 8000, subtype)
    printed = printed_snr(cli, "--snr", 30)
    cli("decode", "a.rna", "out.wav")
    true = true_snr(soundfile.read("in.wav")[0], soundfile.read("out.wav")[0])
    assert 30 <= true < 31
    assert printed == pytest.approx(true, abs=1e-6)
    compared = json.loads(cli("compare", "--json", "--against", "out.wav", "in.wav").stdout)
    assert compared["files"][0]["snr_db"] == pytest.approx(true, abs=0.01)


def test_an_snr_that_rounding_forbids_is_refused(speech):
    with pytest.raises(rnnadpcm.SettingsError, match="cannot be met"):
        rnnadpcm.encode(speech[:4000] / 3e8, 8000, snr=30, sample_format="PCM_16")


def test_the_rounding_of_a_bounded_error_counts(cli, speech):
    soundfile.write("in.wav", np.int32(speech[:4000] // 10), 8000, "PCM_32")
    printed = printed_snr(cli, "--max-error", 0)
    assert printed == pytest.approx(true_snr(soundfile.read("in.wav")[0], rnnadpcm.read("a.rna")[0]))


def test_the_jump_from_digital_silence_to_an_offset_is_not_signal(speech):
    samples = np.concatenate([np.zeros(4000, np.int16), speech[:8000] // 30 + 20000])
    decoded = rnnadpcm.decode(rnnadpcm.encode(samples, 8000, snr=20), dtype="int16")[0]
    assert true_snr(samples[4000:], decoded[4000:]) >= 20


def test_full_scale_32_bit_pcm_stays_within_full_scale():
    square = np.int32(np.tile([2**31 - 1] * 9 + [-(2**31)] * 9, 99))
    decoded = rnnadpcm.decode(rnnadpcm.encode(square, 8000))[0]
    assert -1 <= decoded.min() < -0.9 and 0.9 < decoded.max() < 1


@pytest.mark.parametrize("options", [{}, {"snr": 25}, {"bitrate": 16}, {"bits": 4}])
@pytest.mark.parametrize(
    ("places", "values"),
    [([3000], [1e9]), ([0, 1, 7999], [-3e38, 1e5, 1e20]), (range(500, 520), np.geomspace(1e3, 1e30, 20))],
)
def test_speech_survives_wild_floats(speech, places, values, options):
    samples = np.float32(speech[:8000] / 32768)
    samples[places] = values
    data = rnnadpcm.encode(np.stack([samples, samples], 1), 8000, verify=True, **options)
    decoded = rnnadpcm.decode(data, channel=1)[0]
    assert np.array_equal(decoded[places], samples[places])
    assert true_snr(np.delete(samples, places), np.delete(decoded, places)) > options.get("snr", 20) - 0.1
    assert np.array_equal(rnnadpcm.decode(data, channel=0, stop=510)[0], decoded[:510])
    assert len(data) <= 125 * options.get("bitrate", 36)


@pytest.mark.parametrize("size", [3, 10, 25, 100, 1e3, 2e4])
def test_speech_survives_a_lesser_glitch(speech, size):
    samples = np.float32(speech[:16000] / 32768)
    samples[3000] = size
    decoded = rnnadpcm.decode(rnnadpcm.encode(samples, 8000))[0]
    assert true_snr(np.delete(samples, 3000), np.delete(decoded, 3000)) > 18


def test_quiet_32_bit_speech_survives_a_click(speech):
    samples = np.int32(speech[:8000] // 40)
    samples[100] = -(2**31)
    decoded = rnnadpcm.decode(rnnadpcm.encode(samples, 8000), dtype="int32")[0]
    assert true_snr(np.delete(samples, 100), np.delete(decoded, 100)) > 20


def test_the_energy_of_pieces_is_that_of_the_whole():
    whole = np.random.default_rng(0).normal(size=(900, 2)).cumsum(axis=0) + np.array([1e6, -3])
    joined = Moments().then(Moments.of(whole[:7])).then(Moments.of(whole[:0])).then(Moments.of(whole[7:]))
    assert joined.energy == pytest.approx(900 * whole.var(axis=0).sum())
