"""The paper's network and its linear rivals: against their equations, and at both ends of a stream."""

import numpy as np
import pytest

import rnnadpcm
from experiments.paper import online
from rnnadpcm.compare.baselines import BASELINES, choose_predictor
from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.waveform.search import Beam, Search
from rnnadpcm.format.grids import ExactGrid, FixedGrid
from rnnadpcm.format.kernels.memory import MEAN, SCALE, VALUE
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.format.predictors.paper.architecture import PAPER
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import Replay

EXACT = ExactGrid(0, 0).quantizer()


def searched(model, samples, quantizer=EXACT, width=1):
    shaping, weights = np.zeros((1, SHAPING_TAPS), "f4"), np.full(1, 1e-3, "f4")
    return Search(model, quantizer, samples.astype("f4"), Beam(width, 0.09, 1), shaping, weights, False).advance()


def test_the_kernel_follows_the_papers_equations(speech):
    model, samples = choose_model("paper", 8000), speech[:800].astype("f4")
    trace = searched(model, samples).trace
    network = online.Network(*(model.parameters[name][..., None] for name in ("start_hidden", "start_output")), {}, 13)
    means = online.predict(network, online.em_step, samples[:, None], scales=trace[SCALE, :, None])
    np.testing.assert_allclose(trace[MEAN], means[:, 0], atol=1e-3 * samples.std())
    assert np.abs(network.hidden[..., 0] - model.parameters["start_hidden"]).max() > 0.1


def test_lms18_is_normalised_lms_on_18_taps(speech):
    constants, samples = BASELINES["lms18"].parameters, speech[:800].astype(float)
    trace = searched(BASELINES["lms18"], samples).trace
    weights, past, level, means = np.eye(18)[0], np.zeros(18), 10000, []
    for sample, scale in zip(samples, trace[SCALE], strict=True):
        means.append(weights @ past)
        energy = past @ past + constants["damping"] * level + constants["noise_damping"] * scale**2
        weights = weights * (1 - constants["leak"]) + constants["rate"] * (sample - means[-1]) * past / energy
        past, level = np.r_[sample, past[:-1]], level + constants["level_rate"] * (sample**2 + 1 - level)
    np.testing.assert_allclose(trace[MEAN], means, atol=1e-3 * samples.std())


@pytest.mark.parametrize(("lag", "predictable"), [(18, True), (19, False)])
def test_rls18_reaches_back_18_samples(lag, predictable):
    samples = np.random.default_rng(0).normal(0, 300, 4000)
    for t in range(lag, len(samples)):
        samples[t] += 0.95 * samples[t - lag]
    trace = searched(BASELINES["rls18"], samples.round()).trace
    assert (np.std(trace[VALUE, 2000:] - trace[MEAN, 2000:]) < 0.5 * samples.std()) == predictable


@pytest.mark.parametrize("name", ["paper", "lms18", "rls18"])
@pytest.mark.parametrize(
    "quantizer", [EXACT._replace(steps=np.float32([200]), exact_up_to=0), FixedGrid(3).quantizer()]
)
def test_both_ends_agree_through_speech_and_silence(speech, name, quantizer):
    model, samples = choose_predictor(name, 8000), np.r_[speech[:2000], np.zeros(20000), speech[:2000]]
    path, writer = searched(model, samples, quantizer, width=4), RangeWriter()
    path.write(writer)
    trace = Replay(model, quantizer, len(samples)).advance(RangeReader(writer.finish()))
    np.testing.assert_array_equal(trace, path.trace)
    assert np.std(trace[VALUE, -1000:] - samples[-1000:]) < 0.3 * samples[-1000:].std()


@pytest.mark.parametrize("seed", range(12))
def test_paper_stays_finite_on_any_bytes_with_any_parameters(seed):
    rng, sizes = np.random.default_rng(seed), choose_model("paper", 8000).parameters
    corner = {name: rng.choice([low, high], sizes[name].shape) for name, low, high in PAPER.parameters}
    quantizer = (EXACT._replace(steps=np.float32([2**18])), ExactGrid(-9, 0).quantizer(), FixedGrid(2).quantizer())
    reader = RangeReader(rng.bytes(1000))
    trace = Replay(Model.from_parameters(PAPER, corner), quantizer[seed % 3], 20000).advance(reader)
    assert np.isfinite(trace).all()
    assert np.abs(trace[MEAN]).max() <= 32768 and 2**-12 <= trace[SCALE].min() <= trace[SCALE].max() <= 2**17


@pytest.mark.parametrize("mode", [{"lossless": True}, {"bits": 4}, {}])
def test_paper_makes_real_streams(speech, mode):
    stream = rnnadpcm.encode(speech[:8000], 8000, model="paper", **mode)
    error = rnnadpcm.decode(stream, dtype="int16")[0] - speech[:8000].astype(float)
    assert error.std() <= (0 if "lossless" in mode else 0.15 * speech[:8000].std())


@pytest.mark.parametrize("name", BASELINES)
def test_the_baselines_stay_out_of_streams(speech, name):
    with pytest.raises(rnnadpcm.SettingsError):
        rnnadpcm.encode(speech, 8000, model=name)
