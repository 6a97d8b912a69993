"""The envelope's transforms and its exact stand-ins for log2 and exp2."""

import numpy as np
import pytest

from rnnadpcm.format import envelope, tiles
from rnnadpcm.format.kernels.levels_memory import ABSENT

SMALL_SIZES = [size for size in tiles.SIZES if size <= 1024]


def analysed(signal, size):
    return tiles.analyse(np.float32(signal), size, np.ones(tiles.tile_count(len(signal), size), bool))


@pytest.mark.parametrize("size", SMALL_SIZES)
def test_powers_agree_with_numpy_and_the_signal_comes_back(size):
    signal = np.random.default_rng(size).normal(0, 100, 20 * size)
    spectra, widths = analysed(signal, size), tiles.band_widths(size)
    powers = np.abs(np.fft.rfft(signal[17 * size : 18 * size] * np.sin(np.pi * np.arange(size) / size))) ** 2
    expected = np.add.reduceat(powers, np.cumsum(widths) - widths) / widths / (size / 2)
    assert np.allclose(spectra.window_powers[17, 1], expected, rtol=1e-4)
    assert np.abs(tiles.resample(spectra, size)[: len(signal)] - signal).max() < 1e-3


@pytest.mark.parametrize(("size", "other"), [(320, 960), (896, 320)])
def test_another_size_changes_the_sample_rate(size, other):
    first, second = (np.sin(2 * np.pi * 31.3 * np.arange(8 * each) / each) for each in (size, other))
    assert np.abs(tiles.resample(analysed(first, size), other)[: len(second)] - second)[other:-other].max() < 1e-3


def test_noise_has_the_power_of_its_fill():
    spectra = analysed(np.zeros(400 * 160), 160)
    gains, fills = np.zeros_like(spectra.powers), np.zeros_like(spectra.window_powers)
    fills[:] = 100
    powers = analysed(tiles.synthesise(spectra, 160, gains, fills, 7)[: 400 * 160], 160).powers
    assert np.allclose(powers.mean(axis=0), 100, rtol=0.15)


def test_levels_and_powers_follow_log2():
    levels = np.linspace(-20, 40, 6001, dtype=np.float32)
    assert np.abs(envelope.level_of(2**levels) - levels).max() < 0.01
    powers = envelope.mending(levels, np.full_like(levels, ABSENT))[1]
    assert np.abs(np.log2(powers) - levels).max() < 0.01
