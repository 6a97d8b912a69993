"""The envelope, the split and the noise plan do their jobs."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from conftest import SAMPLES
from test_quality import round_trip, snr

import rnnadpcm
from benchmarks import judges
from rnnadpcm.encoder import spans
from rnnadpcm.encoder.waveform import noise_plan


@pytest.fixture(scope="module")
def wide():
    return np.float64(soundfile.read(SAMPLES / "pocketsphinx_cards_01.wav", dtype="int16", frames=72000)[0])


def full_band(wide, rate):
    """Speech, with hiss above 8 kHz that follows its loudness."""
    low = soxr.resample(wide, 16000, rate)
    hiss = np.fft.rfft(np.random.default_rng(0).normal(size=len(low)))
    hiss[: 8500 * len(low) // rate] = 0
    loudness = np.convolve(np.abs(low), np.hanning(rate // 50), "same") * (100 / rate)
    return np.rint(0.7 * low + 0.05 * loudness * np.fft.irfft(hiss, len(low)))


def between(samples, rate, low_hz, high_hz):
    spectrum, hz = np.fft.rfft(samples), np.fft.rfftfreq(len(samples), 1 / rate)
    return np.fft.irfft(spectrum * ((low_hz <= hz) & (hz < high_hz)), len(samples))


def test_the_envelope_and_the_shaping_each_improve_the_sound(wide, monkeypatch):
    def opinion():
        return judges.zimtohrli(wide / 32768, round_trip(wide, 16000, bitrate=13.2)[0] / 32768, 16000)

    default = opinion()
    assert default > 4.4
    with monkeypatch.context() as patch:
        patch.setattr(spans, "has_envelope", lambda settings: False)
        assert opinion() < default - 0.15
    flat = noise_plan.WIDE._replace(across_bands=0, tilt_db=(0,) * len(noise_plan.TILT_KNOTS_HZ))
    monkeypatch.setattr(noise_plan, "WIDE", flat)
    assert opinion() < default - 0.1


@pytest.mark.parametrize("rate", [32000, 44100, 48000, 96000])
def test_the_split_keeps_the_waveform_under_it_and_the_levels_above(wide, rate):
    samples = full_band(wide[:32000], rate)
    decoded, kbps = round_trip(samples, rate)
    assert kbps < 1.3 * round_trip(wide[:32000], 16000)[1]
    assert snr(*(between(each, rate, 0, 7500) for each in (samples, decoded))) > 23
    before, after = (
        between(each, rate, 9000, 15000)[: 2 * rate].reshape(50, -1).std(axis=1) for each in (samples, decoded)
    )
    assert np.abs(20 * np.log10(after / before))[before > 3].mean() < 1


def test_the_split_rises_with_the_quality_and_is_gone_at_the_top(wide):
    samples = full_band(wide[8000:24000], 48000)

    def kept_up_to(**options):
        decoded = round_trip(samples, 48000, **options)[0]
        kept = (partial(between, rate=48000, low_hz=hz - 2000, high_hz=hz) for hz in range(2000, 24001, 2000))
        return 2000 * sum(snr(band(samples), band(decoded)) > 2 for band in kept)

    reaches = [kept_up_to(quality=quality) for quality in (5, 7, 8, 9, 10)]
    assert reaches == sorted(set(reaches)) and reaches[-1] == 24000
    assert kept_up_to(snr=45) == kept_up_to(bits=5) == kept_up_to(tune="snr", quality=9) == 24000


@pytest.mark.parametrize("hz", [440, 7900, 8000, 10000, 19000])
def test_a_tone_is_kept_on_either_side_of_the_split(hz):
    tone = np.rint(8000 * np.sin(2 * np.pi * (hz + 0.3) * np.arange(48000) / 48000))
    assert snr(tone, round_trip(tone, 48000)[0]) > 30


def test_the_split_leaves_no_seam_between_blocks():
    time = np.arange(4 * 16384) / 48000
    chord = np.rint(sum(4000 * np.sin(2 * np.pi * hz * time + hz) for hz in (217, 631, 1490)))
    errors = round_trip(chord, 48000, block_size=16384)[0] - chord
    seams = np.add.outer([16384, 32768, 49152], np.arange(-100, 100))
    assert snr(chord[seams], (chord + errors)[seams]) > 30
    assert np.abs(between(errors, 48000, 9000, 24001)[seams]).max() < np.abs(errors).max() / 2


@pytest.mark.parametrize("rate", [1000, 8000, 11025, 22050, 48000, 768000])
@pytest.mark.parametrize("frames", [2, 19, 150, 161, 1000, 15361])
def test_any_length_at_any_rate(wide, rate, frames):
    samples = np.int16(wide[9000 : 9000 + frames])
    decoded = rnnadpcm.decode(rnnadpcm.encode(samples, rate, verify=True), dtype="int16")[0]
    assert len(decoded) == frames and np.abs(decoded - np.float64(samples)).max() < np.abs(samples).max()


@pytest.mark.parametrize("rate", [16000, 48000])
def test_an_excerpt_is_the_same_as_that_part_of_the_whole(wide, rate):
    samples = np.concatenate([wide[:20000], np.random.default_rng(0).normal(0, 4, 30000), wide[20000:40000]])
    stream = rnnadpcm.encode(np.int16(full_band(samples, rate)), rate)
    whole = rnnadpcm.decode(stream)[0]
    for stop in np.random.default_rng(0).integers(1, len(whole), 12).tolist():
        assert np.array_equal(rnnadpcm.decode(stream, stop=stop)[0], whole[:stop])


@pytest.mark.parametrize("hz", [700, 4100, 5930, 6800])
def test_a_pure_tone_beside_noise_does_not_run_away(hz):
    """The noise makes the block worth a trellis, whose feedback could be unstable on the tone."""
    tone = 15790 * np.sin(2 * np.pi * hz / 48000 * np.arange(40000))
    samples = np.rint(np.concatenate([tone, np.random.default_rng(0).normal(0, 300, 100000)]))
    assert snr(samples[:39000], round_trip(samples, 48000)[0][:39000]) > 50


def test_an_excerpt_may_end_among_held_tiles_that_the_waveform_follows():
    """A sweep of random signals and settings made this stream."""
    path = Path(__file__).with_name("held-before-waveform.rna")
    whole = rnnadpcm.read(path)[0]
    for stop in range(500, len(whole), 700):
        assert np.array_equal(rnnadpcm.read(path, stop=stop)[0], whole[:stop])
