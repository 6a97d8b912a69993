"""What the default does to speech, and to the other things that calls hold."""

import numpy as np
import pytest
import soundfile
from conftest import SAMPLES, read16

import rnnadpcm
from rnnadpcm.encoder.waveform import channel_writer


def snr(original, decoded):
    original = np.float64(original)
    return 10 * np.log10(np.square(original).sum() / max(np.square(original - decoded).sum(), 1e-99))


def round_trip(samples, rate=8000, **options):
    """The decoded 16-bit samples, and the kbit/s."""
    data = rnnadpcm.encode(np.rint(samples).astype(np.int16), rate, **options)
    return np.float64(rnnadpcm.decode(data, dtype="int16")[0]), len(data) * 8 * rate / len(samples) / 1000


@pytest.mark.parametrize(
    ("name", "most_kbps", "least_snr", "most_lossless_bits"),
    [
        ("asterisk_itcarlo_01", 13.6, 24.7, 10.08),
        ("asterisk_ruivr_01", 13.3, 25.0, 9.76),
        ("festvoxru_nsh_01", 20.6, 29.5, 7.22),
        ("pocketsphinx_cards_01", 24.9, 26.3, 9.23),
    ],
)
def test_the_samples_keep_their_rate_and_quality(name, most_kbps, least_snr, most_lossless_bits):
    samples, rate = soundfile.read(SAMPLES / f"{name}.wav", dtype="int16")
    decoded, kbps = round_trip(samples, rate)
    assert kbps < most_kbps
    assert snr(samples, decoded) > least_snr
    assert round_trip(samples, rate, lossless=True)[1] * 1000 / rate < most_lossless_bits


@pytest.mark.parametrize("tune", ["perceptual", "snr"])
@pytest.mark.parametrize("name", ["asterisk_ruivr_01", "festvoxru_nsh_01"])
def test_the_smoother_raises_the_snr(monkeypatch, name, tune):
    samples, rate = soundfile.read(SAMPLES / f"{name}.wav", dtype="int16", frames=40000)
    smoothed = snr(samples, round_trip(samples, rate, tune=tune)[0])
    monkeypatch.setattr(channel_writer, "fit_strength", lambda *_: 0)
    assert smoothed > snr(samples, round_trip(samples, rate, tune=tune)[0]) + 0.2


def signal(name, rate):
    t = np.arange(10 * rate) / rate

    def sine(hz):
        return 8000 * np.sin(2 * np.pi * hz * t)

    digit = np.int64(t * 5) % 4
    return {
        "low tone": sine(100.3),
        "high tone": sine(3107.1),
        "sweep": sine(100 + rate * t / 50),
        "dtmf": (sine(np.take([697, 770, 852, 941], digit)) + sine(np.take([1209, 1477, 1336, 1633], digit)))
        * (t * 5 % 1 < 0.5),
        "square": np.where(sine(123.4) > 0, 32767, -32768),
        "noisy square": np.sign(sine(123.4)) * 9000 + np.random.default_rng(0).normal(0, 3, len(t)),
    }[name]


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("name", ["low tone", "high tone", "sweep", "dtmf", "square", "noisy square"])
def test_tones_and_square_waves(name, rate):
    samples = signal(name, rate)
    assert snr(samples, round_trip(samples, rate)[0]) > (20 if "square" in name else 30)


def test_digital_silence_between_words_comes_back_as_zeros(speech):
    samples = np.concatenate([np.zeros(777), speech[:3001], np.zeros(803), speech[:3001], np.zeros(70000)])
    decoded = round_trip(samples)[0]
    assert not np.concatenate([decoded[:777], decoded[3778:4581], decoded[7582:]]).any()
    assert snr(samples, decoded) > 20


def test_a_dc_offset_costs_nothing(speech):
    half = speech // 2
    assert snr(half, round_trip(half + 8000)[0] - 8000) > snr(half, round_trip(half)[0]) - 0.5


@pytest.mark.parametrize("loud_frames", [30000, 60000, 66000])
def test_a_quiet_speaker_after_a_loud_one(speech, loud_frames):
    quiet = np.rint(read16(SAMPLES / "asterisk_ruivr_01.wav") / 31.6)
    after = round_trip(np.concatenate([np.resize(speech, loud_frames), quiet]))[0][loud_frames:]
    assert snr(quiet, after) > snr(quiet, round_trip(quiet)[0]) - 2


def test_a_click_does_not_coarsen_the_speech_around_it(speech):
    quiet = speech // 30
    clicked = quiet.copy()
    clicked[20000] = 32767
    others = np.r_[:19500, 20500 : len(quiet)]
    assert snr(quiet[others], round_trip(clicked)[0][others]) > snr(quiet[others], round_trip(quiet)[0][others]) - 1


def test_a_long_pause_stays_cheap(speech):
    call = np.concatenate([speech, np.random.default_rng(0).normal(0, 10, 60 * 8000)])
    assert round_trip(call)[1] < 4
