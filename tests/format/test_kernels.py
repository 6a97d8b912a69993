"""The kernels against their equations. test_reference_decoder.py checks the same arithmetic bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.waveform.noise_plan import fit_filters
from rnnadpcm.encoder.waveform.search import Beam, Search
from rnnadpcm.format.grids import Quantizer
from rnnadpcm.format.kernels.memory import HIGH, LATER_TERM, LOW, MEAN, OWN_TERM, SCALE, TRACE_ROWS, UNIFORM, VALUE
from rnnadpcm.format.kernels.smoother_memory import SMOOTHER_WEIGHTS
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import TRACE_LAG, Replay
from rnnadpcm.format.smoother import estimate_errors
from rnnadpcm.training import em

RNN = choose_model("rnn", 8000)
FROZEN = {"hidden_rate": 0, "gate_rate": 0, "spread_rate": 0, "bias_rate": 0, "skip_rates": (0, 0)}


def changed(**parameters):
    return Model.from_parameters(RNN.architecture, RNN.parameters | parameters)


def code(samples, step, model=RNN, width=4, rate_weight=0.08):
    quantizer = Quantizer(UNIFORM, 65536, np.float32([step]), 1, 1)
    flat = np.zeros((1, SHAPING_TAPS), np.float32)
    path = Search(
        model, quantizer, np.float32(samples), Beam(width, rate_weight, 1), flat, quantizer.steps**-2, True
    ).advance()
    writer = RangeWriter()
    path.write(writer)
    return quantizer, path, writer.finish()


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize(("step", "width"), [(1, 1), (30, 1), (300, 3), (3000, 4), (300, 32)])
def test_both_ends_agree(speech, rate, step, width):
    model = choose_model("rnn", rate)
    quantizer, path, data = code(speech[:5003], step, model, width)
    assert np.array_equal(Replay(model, quantizer, 5003).advance(RangeReader(data)), path.trace)


@pytest.mark.parametrize("pause_every", [1, 16, 40, 160])
@pytest.mark.parametrize("width", [1, 4])
def test_both_ends_can_pause_anywhere(speech, width, pause_every):
    samples, flat = np.float32(speech[:1003]), np.zeros((26, SHAPING_TAPS), np.float32)
    quantizer = Quantizer(UNIFORM, 40, np.linspace(100, 900, 26, dtype="f4"), 1, 1)
    paused, whole = (Search(RNN, quantizer, samples, Beam(width, 0.08, 1), flat, quantizer.steps**-2) for _ in "ab")
    replay = Replay(RNN, quantizer, len(samples))
    for stop in [*range(pause_every, len(samples), pause_every), len(samples)]:
        writer = RangeWriter()
        paused.advance(stop).write(writer)
        replay.advance(RangeReader(writer.finish()), stop)
        assert np.array_equal(replay.trace[VALUE, :stop], paused.trace[VALUE, :stop])
    assert np.array_equal(replay.trace, paused.trace)
    assert np.abs(replay.trace[VALUE, :1003] - samples).max() < 1800
    assert width > 1 or np.array_equal(whole.advance().trace, paused.trace)


@pytest.mark.parametrize("rate", [8000, 16000, 24000, 48000])
@pytest.mark.parametrize("width", [1, 4])
def test_strands_are_coded_as_channels_of_their_own(speech, rate, width):
    model, flat, samples = choose_model("rnn", rate), np.zeros((1, SHAPING_TAPS), "f4"), np.float32(speech[:3001])
    quantizer, writer = Quantizer(UNIFORM, 65536, np.float32([200]), 1, 1), RangeWriter()
    both = Search(model, quantizer, samples, Beam(width, 0.08, 1), flat, quantizer.steps**-2, strands=2).advance()
    apart = [code(part, 200, model, width)[1].trace for part in np.split(samples, [1472])]
    assert np.array_equal(both.trace, np.hstack(apart))
    both.write(writer)
    replay, reader = Replay(model, quantizer, 3001, strands=2), RangeReader(writer.finish())
    for stop in 700, 2000, 3001:
        assert np.array_equal(replay.advance(reader, stop)[VALUE, :stop], both.trace[VALUE, :stop])
    assert np.array_equal(replay.trace, both.trace)


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 24000, 44100, 48000])
def test_pitch_reaches_a_low_voice_at_every_rate(rate):
    noise, model = np.random.default_rng(0).integers(-3000, 3000, rate // 2), choose_model("rnn", rate)
    assert len(code(np.tile(noise[: rate // 60], 30), 30, model, 1)[2]) < len(code(noise, 30, model, 1)[2]) / 2


def test_the_smoothers_terms_are_finished_soon_after_a_pause(speech):
    quantizer, path, data = code(speech[:1000], 200, choose_model("rnn", 16000))
    for stop in range(500, 516):
        trace = Replay(choose_model("rnn", 16000), quantizer, 1000).advance(RangeReader(data), stop + TRACE_LAG)
        assert np.array_equal(trace[:, :stop], path.trace[:, :stop])


def test_the_network_and_the_code_length_follow_the_training_equations(speech):
    _, path, data = code(speech[:16000], 100, changed(**FROZEN))
    snapshots, trace, weights = path.snapshots, path.trace, RNN.parameters
    units = np.maximum(snapshots["inputs"] @ weights["hidden"], 0)
    correction = (units * (snapshots["signed"] @ weights["gates"])).sum(1) + snapshots["signed"] @ weights["mean_skip"]
    stretch = units @ weights["spread"] + snapshots["inputs"] @ weights["spread_skip"]
    np.testing.assert_allclose(trace[MEAN], snapshots["linear"] + snapshots["base"] * correction, atol=0.05)
    np.testing.assert_allclose(trace[SCALE], snapshots["base"] * np.exp(np.arcsinh(stretch)) / 2, rtol=1e-3)

    rows = np.zeros(16000, em.ROW)
    rows["inputs"], rows["signed"] = snapshots["inputs"], snapshots["signed"]
    rows["low"], rows["high"] = (trace[[LOW, HIGH]] + trace[MEAN] - snapshots["linear"]) / snapshots["base"]
    assert 8 * len(data) == pytest.approx(em.run(weights, rows).bits.sum(), rel=0.002)


def test_the_linear_unit_finds_a_resonance():
    noise, samples = np.random.default_rng(0).normal(0, 100, 8000), np.zeros(8000)
    for t in range(2, 8000):
        samples[t] = 1.6 * samples[t - 1] - 0.9 * samples[t - 2] + noise[t]
    taps = code(np.rint(samples), 1)[1].snapshots["taps"][1000:].mean(axis=0)
    np.testing.assert_allclose(taps[:4], [1.6, -0.9, 0, 0], atol=0.07)


def test_pitch_predicts_what_the_taps_cannot_reach():
    period = np.random.default_rng(0).integers(-3000, 3000, 400)
    assert len(code(np.tile(period[:100], 40), 30)[2]) < len(code(np.tile(period, 10), 30)[2]) / 3


def test_online_em_learns_what_a_blank_network_lacks(speech):
    blank = em.random_weights(np.random.default_rng(0))
    assert len(code(speech, 1, changed(**blank))[2]) < len(code(speech, 1, changed(**blank, **FROZEN))[2]) - 100


def test_a_wider_beam_finds_a_cheaper_path(speech):
    def cost(width):
        _, path, data = code(speech[:16000], 200, width=width)
        return np.square((path.trace[VALUE] - speech[:16000]) / 200).sum() + 0.08 * 8 * len(data)

    assert cost(1) > cost(2) > cost(4) > cost(32)


def test_the_later_term_weighs_later_errors_by_their_taps(speech):
    _, path, _ = code(speech[:2000], 200)
    own, taps = path.trace[OWN_TERM], path.snapshots["taps"]
    expected = sum(taps[1 + k : 1901 + k, k] * own[1 + k : 1901 + k] for k in range(15))
    np.testing.assert_allclose(path.trace[LATER_TERM, :1900], expected, atol=1e-6)


@pytest.mark.parametrize("size", [256, 512])
def test_the_smoothers_transforms_match_numpys(size):
    trace = np.random.default_rng(0).normal(size=(TRACE_ROWS, 3008)).astype(np.float32)
    quantizer = Quantizer(UNIFORM, 160, np.ones(19, np.float32))
    signal = np.pad(trace[OWN_TERM, :3000], (size // 2, size))
    weights = np.zeros(1, SMOOTHER_WEIGHTS)
    weights["offsets"] = 0, 1, 0
    window, expected = np.sin(np.pi * np.arange(size) / size), np.zeros(len(signal))
    for start in range(0, len(expected) - size + 1, size // 2):
        spectrum = np.fft.rfft(signal[start : start + size] * window)
        shrunk = spectrum / 16 / np.sqrt(abs(spectrum) ** 2 * 32 / size + 0.25)
        expected[start : start + size] += 8 * np.fft.irfft(shrunk) * window
    estimate = estimate_errors(size, weights, trace, quantizer, 3000)[0]
    np.testing.assert_allclose(estimate, expected[size // 2 : -size], atol=1e-5)


def test_levinson_solves_the_normal_equations(speech):
    samples, lags = np.float64(speech[:400]), np.arange(SHAPING_TAPS)
    r = np.correlate(samples, samples, "full")[399:][: SHAPING_TAPS + 1].copy()
    r[0] *= 1.01
    (taps,), (residual,) = fit_filters(r[None])
    np.testing.assert_allclose(taps, -np.linalg.solve(r[abs(lags[:, None] - lags)], r[1:]), atol=1e-3)
    assert residual == pytest.approx(r[0] + taps @ r[1:], rel=1e-3)


@given(st.lists(st.lists(st.integers(1, 5) | st.integers(1, 2**31 - 1), max_size=200), max_size=4))
def test_numbers_survive_the_range_coder(lists):
    writer = RangeWriter()
    for numbers in lists:
        writer.numbers(numbers)
    reader = RangeReader(writer.finish())
    assert [reader.numbers(len(numbers)).tolist() for numbers in lists] == lists
