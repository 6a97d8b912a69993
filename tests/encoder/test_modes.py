"""Each mode of the encoder keeps its promise."""

import re

import numpy as np
import pytest
import soundfile
from conftest import SAMPLES
from test_quality import round_trip, snr

import rnnadpcm
from rnnadpcm.encoder.bands.channel import BandedEncoder
from rnnadpcm.encoder.waveform.channel import ChannelEncoder
from rnnadpcm.format import pcm


def size(samples, rate=8000, **options):
    return len(rnnadpcm.encode(samples, rate, **options))


def mu_law(samples):
    encoding = pcm.parse_encoding("mulaw")
    return np.int16(pcm.unpack(pcm.pack(np.float32(samples / 32768), encoding), encoding) * 32768)


def test_rate_and_snr_rise_with_quality(speech):
    trips = [round_trip(speech, quality=quality) for quality in (0, 2.5, 4.9, 5, 7.5, 10)]
    rates, snrs = [kbps for _, kbps in trips], [snr(speech, decoded) for decoded, _ in trips]
    assert rates == sorted(rates) and snrs == sorted(snrs)
    assert 3.5 < rates[0] < 7 and 26 < rates[-1] < 38


@pytest.mark.parametrize("tune", ["perceptual", "snr"])
@pytest.mark.parametrize("kbps", [1, 4, 12, 30, 55])
def test_a_bit_rate_is_met_from_below(speech, kbps, tune):
    assert 0.98 * kbps <= round_trip(speech[:40000], bitrate=kbps, tune=tune)[1] <= kbps


@pytest.mark.parametrize("start", [4000, 12000, 20000])
def test_a_clip_with_too_few_bytes_for_an_envelope_keeps_its_waveform(speech, start):
    clip = speech[start : start + 2000]
    decoded, kbps = round_trip(clip, bitrate=4)
    assert kbps <= 4 and snr(clip, decoded) > 1


@pytest.mark.parametrize("target", [{"bitrate": 7}, {"snr": 20}])
def test_a_target_is_met_without_coding_a_span_twice(speech, target, monkeypatch):
    coded = []
    for kind in ChannelEncoder, BandedEncoder:
        monkeypatch.setattr(kind, "lossy", lambda *given, code=kind.lossy: coded.append(given) or code(*given))
    size(np.resize(speech, 4 * 65536), jobs=1, **target)
    assert 4 <= len(coded) <= 6


def test_short_runs_of_zeros_count_in_the_offset():
    clicks = np.int16((np.arange(144000) % 480 == 5) * 10000)
    assert snr(clicks, round_trip(clicks, 48000)[0]) > 10


def test_a_bit_rate_counts_all_channels_and_spans_whatever_the_threads(speech):
    call = np.stack([np.resize(speech, 420000), np.resize(speech[::-1] // 9, 420000)], 1)
    data = rnnadpcm.encode(call, 8000, bitrate=20, effort=1, jobs=1)
    assert 19.6 <= len(data) / 125 / 52.5 <= 20
    assert data == rnnadpcm.encode(call, 8000, bitrate=20, effort=1, jobs=3)


@pytest.mark.parametrize("silent_frames", [0, 270000])
def test_long_tags_are_paid_for_over_several_spans(speech, silent_frames):
    samples = np.concatenate([np.zeros(silent_frames, np.int16), np.resize(speech, 800000 - silent_frames)])
    data = rnnadpcm.encode(samples, 8000, bitrate=8, effort=1, tune="snr", tags={"comment": "x" * 40000})
    assert len(data) <= 100000
    assert snr(samples, rnnadpcm.decode(data, dtype="int16")[0]) > 12.5


@pytest.mark.parametrize(("frames", "kbps"), [(4000, 0.5), (4000, 0.001), (2, 8), (50, 1)])
def test_a_rate_that_cannot_be_met_says_what_can(speech, frames, kbps):
    with pytest.raises(rnnadpcm.SettingsError, match="cannot be met") as refusal:
        size(speech[:frames], bitrate=kbps)
    least = float(re.search(r"least is ([\d.]+)", str(refusal.value))[1])
    assert size(speech[:frames], bitrate=least) <= least * frames / 64 < 125


def test_a_rate_above_lossless_gives_lossless(speech):
    decoded, kbps = round_trip(speech, bitrate=200)
    assert np.array_equal(decoded, speech) and kbps < 90


@pytest.mark.parametrize("target", [3, 20, 35, 60])
def test_an_snr_is_met_in_each_channel(speech, target):
    call = np.stack([speech, speech[::-1] // 3], 1)
    decoded = round_trip(call, snr=target)[0]
    assert all(target <= snr(call[:, i], decoded[:, i]) <= target + 0.3 for i in (0, 1))


def test_an_snr_past_the_grid_gives_lossless(speech):
    assert np.array_equal(round_trip(speech[:9000], snr=120)[0], speech[:9000])


@pytest.mark.parametrize("error", [0, 1, 7, 500, 40000])
def test_the_error_is_bounded(speech, error):
    loud = np.clip(speech * 2.0 + speech % 2, -32768, 32767)
    worst = np.abs(round_trip(loud, max_error=error)[0] - loud).max()
    assert min(error, 500) <= worst <= error


def test_the_error_is_bounded_at_24_bits(speech):
    fine = (np.int32(speech) << 8) + np.random.default_rng(0).integers(256, size=len(speech), dtype=np.int32)
    data = rnnadpcm.encode(fine << 8, 8000, max_error=5, sample_format="PCM_24")
    assert np.abs((rnnadpcm.decode(data, dtype="int32")[0] >> 8) - fine).max() == 5


@pytest.mark.parametrize("bits", [2, 3, 4, 5])
def test_a_fixed_rate_spends_exactly_its_bits(speech, bits):
    decoded, kbps = round_trip(speech, bits=bits)
    assert 0 < kbps - 8 * bits < 0.15
    assert snr(speech, decoded) > 6 * bits + 1


@pytest.mark.parametrize("factor", [2, 6])
@pytest.mark.parametrize("effort", [1, 3])
def test_two_bits_keep_upsampled_speech(speech, factor, effort):
    spectrum = np.fft.rfft(speech[: 24000 // factor] * 0.9)
    upsampled = np.rint(factor * np.fft.irfft(spectrum, 24000)).astype(np.int16)
    decoded, _ = rnnadpcm.decode(rnnadpcm.encode(upsampled, 8000 * factor, bits=2, effort=effort), dtype="int16")
    assert snr(upsampled, decoded) > 15


def test_more_effort_gives_a_smaller_file_at_the_same_snr(speech):
    sizes = [size(speech[:24000], snr=25, effort=effort) for effort in (1, 3, 5)]
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize(
    "coarsen", [mu_law, lambda x: x & -256, lambda x: x // 2000, lambda x: np.int16(np.rint(x // 40 * 3.7))]
)
@pytest.mark.parametrize("options", [{"quality": 10}, {"max_error": 1}, {"snr": 50}, {"bitrate": 60}])
def test_lossy_is_never_much_larger_than_lossless(speech, coarsen, options):
    samples = coarsen(speech[:20000])
    assert size(samples, **options) <= 1.02 * size(samples, lossless=True)


def test_audio_made_louder_costs_little_more_without_loss(speech):
    quiet = speech // 40
    louder = np.int16(np.rint(quiet * 3.7))
    assert np.array_equal(round_trip(louder, lossless=True)[0], louder)
    assert size(louder, lossless=True) < 1.03 * size(quiet, lossless=True)


def test_mu_law_takes_far_fewer_than_its_eight_bits(speech):
    assert round_trip(mu_law(speech), lossless=True)[1] < 8 * 5


@pytest.mark.parametrize("options", [{}, {"lossless": True}])
def test_a_silent_or_repeated_channel_is_nearly_free(speech, options):
    assert size(np.stack([speech, 0 * speech, speech], 1), **options) < size(speech, **options) + 16


@pytest.mark.parametrize("scale", [1e-20, 1e-3, 7, 1e20])
def test_floats_come_back_at_their_own_scale(speech, scale):
    samples = np.float32(speech[:16000] / 32768 * scale)
    assert snr(samples, rnnadpcm.decode(rnnadpcm.encode(samples, 8000))[0]) > 20


@pytest.mark.parametrize("factor", [3, 12])
def test_upsampled_speech_stays_stable_and_cheap(factor):
    samples, rate = soundfile.read(SAMPLES / "festvoxru_nsh_01.wav", dtype="int16", start=16000, frames=32000)
    upsampled = np.fft.irfft(np.fft.rfft(samples), factor * len(samples)) * factor
    decoded, kbps = round_trip(upsampled, factor * rate)
    assert snr(upsampled, decoded) > 22
    assert kbps < factor**0.6 * round_trip(samples, rate)[1]
