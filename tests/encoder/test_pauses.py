"""Pauses cost next to nothing and keep their colour. Whatever stands out of them keeps its waveform."""

import numpy as np
import pytest
from conftest import SAMPLES, read16
from test_quality import round_trip, snr

RATE = 8000


def rms(samples):
    return np.sqrt(np.mean(np.square(samples, dtype=float)))


def at_db(samples, reference, db):
    return samples * (rms(reference) / rms(samples) * 10 ** (db / 20))


def filtered(samples, response):
    return np.fft.irfft(np.fft.rfft(samples) * response(np.fft.rfftfreq(len(samples), 1 / RATE)), len(samples))


def room(count, kind="brown"):
    hiss, time = np.random.default_rng(1).normal(size=count), np.arange(count) / RATE
    if kind == "hum":
        return hiss + 20 * np.sin(2 * np.pi * 50 * time) + 8 * np.sin(2 * np.pi * 150 * time)
    return hiss if kind == "white" else filtered(hiss, lambda hz: 1 / (1 + hz / 300))


def band_db(samples):
    powers = np.abs(np.fft.rfft(samples)) ** 2
    return 10 * np.log10(np.add.reduceat(powers, np.array([100, 300, 600, 1200, 2400]) * len(samples) // RATE))


def whispered(voice):
    """The voice's changing spectrum, with its phases drawn at random."""
    size, rng, result = 128, np.random.default_rng(2), np.zeros(len(voice))
    window = np.sin(np.pi * np.arange(size) / size)
    for start in range(0, len(voice) - size, size // 2):
        magnitudes = np.abs(np.fft.rfft(voice[start : start + size] * window))
        result[start : start + size] += window * np.fft.irfft(magnitudes * np.exp(2j * np.pi * rng.random(65)))
    return filtered(result, lambda hz: np.minimum(hz / 1000, 1))


def tones(frequencies, seconds):
    return np.sin(2 * np.pi * np.outer(np.arange(round(seconds * RATE)) / RATE, frequencies)).sum(axis=1)


def tune():
    """Sustained chords with overtones, as on hold."""
    notes = [(262, 330, 392), (220, 262, 330), (175, 220, 262), (196, 247, 294)]
    return np.concatenate([sum(tones(np.multiply(chord, k), 1.5) / k for k in range(1, 6)) for chord in notes])


def faint_sound(name):
    voice = np.float64(read16(SAMPLES / "asterisk_ruivr_01.wav")[4000:28000])
    return {
        "far voice": lambda: voice,
        "whisper": lambda: whispered(voice),
        "one word": lambda: voice[2000:4400],
        "keypad tone": lambda: tones([770, 1336], 0.05),
        "long tone": lambda: tones([425], 6),
        "hold music": tune,
    }[name]()


def call_with(speech, sound, start, kind="brown"):
    """The talker, and a room 50 dB under that. From `start` on, the sound is 10 dB over the room."""
    call = at_db(room(20 * RATE, kind), speech, -50)
    call[3 * RATE :][:24000] += speech[:24000]
    call[start : start + len(sound)] += at_db(sound, speech, -40)
    return np.rint(call)


@pytest.mark.parametrize("kind", ["brown", "white", "hum"])
@pytest.mark.parametrize("name", ["far voice", "whisper", "one word", "keypad tone", "long tone", "hold music"])
@pytest.mark.parametrize("start", [7 * RATE + 77, 2 * 65536 - 200 - 3 * RATE])
def test_a_faint_sound_in_a_pause_keeps_its_waveform(speech, name, kind, start):
    sound = faint_sound(name)
    call = call_with(speech, sound, start, kind)
    before, after = (each[start : start + len(sound)] for each in (call, round_trip(call)[0]))
    # The error may be about as large as the room's own noise, which the envelope replaces in some bands.
    assert snr(before, after) > 9
    # Noise in place of the waveform would give a negative SNR.
    size, least = 400, 3 * rms(call[:RATE]) ** 2
    pieces = zip(*(each[: len(each) // size * size].reshape(-1, size) for each in (before, after)), strict=True)
    assert min(snr(own, copy) for own, copy in pieces if rms(own) ** 2 > least) > 4


@pytest.mark.parametrize("start", [0, 65536 - 200, 20 * RATE - 400])
def test_a_keypad_tone_at_the_edge_of_a_block(speech, start):
    call = call_with(speech, faint_sound("keypad tone"), start)
    assert snr(call[start : start + 400], round_trip(call)[0][start : start + 400]) > 9


@pytest.mark.parametrize("kind", ["brown", "white"])
def test_a_pause_is_cheap_and_keeps_its_level_and_colour(speech, kind):
    call = np.rint(at_db(room(40 * RATE, kind), speech, -45))
    call[:24000] += speech[:24000]
    decoded, kbps = round_trip(call)
    assert 40 * kbps - 4 * round_trip(call[: 4 * RATE])[1] < 36 * 0.4
    assert np.abs(band_db(decoded[5 * RATE :]) - band_db(call[5 * RATE :])).max() < 1
    # No holes or bursts at its start or at the seams of blocks.
    before, after = (np.diff(each[24400:-399]).reshape(-1, 400).std(axis=1) for each in (call, decoded))
    assert np.abs(20 * np.log10(after / before.mean())).max() < 2.5


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
@pytest.mark.parametrize("share", [0.5, 0.05])
def test_a_dead_channel_with_one_bit_of_hiss_is_nearly_free(speech, rate, share):
    hiss = np.random.default_rng(0).choice([-1, 0, 1], len(speech), p=[share / 2, 1 - share, share / 2])
    assert round_trip(np.stack([speech, hiss], 1), rate)[1] - round_trip(speech, rate)[1] < 1


def test_two_channels_get_different_noise():
    decoded = round_trip(np.random.default_rng(0).normal(0, 5, (4 * RATE, 2)))[0]
    assert abs(np.corrcoef(decoded.T)[0, 1]) < 0.05


@pytest.mark.parametrize("rate", [8000, 44100])
def test_digital_silence_in_a_pause_stays_zero(speech, rate):
    call = np.rint(at_db(room(6 * rate), speech, -45)) + 30
    silent = np.r_[: rate // 3, 2 * rate : 2 * rate + rate // 40, 3 * rate : 5 * rate]
    call[silent] = 0
    assert not round_trip(call, rate)[0][silent].any()


@pytest.mark.parametrize("rate", [8000, 48000])
def test_a_lone_faint_sample_in_digital_silence_stays_faint(speech, rate):
    """Its window is nearly all silence, but the noise at that one sample is heard."""
    call = np.concatenate([speech[:8000], np.zeros(7 * rate)])
    call[rate + 8000 :: rate // 2 + 37] = 2
    assert np.abs(round_trip(call, rate)[0][rate + 4000 :]).max() <= 20


def test_a_loud_sounds_mean_makes_no_rumble_in_a_pause():
    call = np.rint(np.random.default_rng(0).normal(0, 1.5, 8 * RATE))
    call[4 * RATE :] = call[4 * RATE :] * 2000 + 60
    assert rms(round_trip(call)[0][: 3 * RATE]) < 2 * rms(call[: 3 * RATE])


@pytest.mark.parametrize("options", [{"tune": "snr", "quality": 10}, {"snr": 70, "tune": "perceptual"}, {"bits": 3}])
def test_the_modes_for_the_waveform_keep_it_in_pauses(speech, options):
    call = np.rint(at_db(room(12 * RATE), speech, -30))
    call[:24000] += speech[:24000]
    assert snr(call[-RATE:], round_trip(call, **options)[0][-RATE:]) > 5


@pytest.mark.parametrize("options", [{"quality": 10}, {"bitrate": 64}])
def test_a_call_is_never_larger_than_lossless(speech, options):
    call = np.rint(np.concatenate([speech[:12000], at_db(room(40000), speech, -55)]) / 64) * 64
    assert round_trip(call, **options)[1] <= round_trip(call, lossless=True)[1] + 0.02
