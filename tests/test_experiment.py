"""The learners that docs/paper.md sets against each other, and its measures."""

import numpy as np
import pytest
from conftest import ROOT, SAMPLES

from experiments import baselines
from experiments.paper import batch, curves, online, parts
from experiments.paper.tables import Experiment
from rnnadpcm.compare.baselines import BASELINES
from rnnadpcm.compare.results import Rate
from rnnadpcm.corpus.walk import find_recordings
from rnnadpcm.training import em


def test_rtrl_has_the_true_gradient(speech):
    samples, rng = speech[:40, None].astype("f4"), np.random.default_rng(0)
    weights, gradients = rng.uniform(-1, 1, (online.WEIGHTS, 1)).astype("f4"), []

    def last_output(weights):
        def observe(network, now):
            gradients.append(online.output_gradient(network, now) * now.full_scale)

        network = online.Network(weights[:15].reshape(3, 5, 1), weights[15:], {}, None)
        return online.predict(network, observe, samples)[-1, 0]

    nudges = 0.003 * np.eye(online.WEIGHTS, dtype="f4")[..., None]
    slopes = [(last_output(weights + nudge) - last_output(weights - nudge)) / 0.006 for nudge in nudges]
    last_output(weights)
    np.testing.assert_allclose(gradients[-1][:, 0], slopes, atol=2e-3 * np.abs(slopes).max())


def test_more_tangents_come_nearer_to_the_sigmoid():
    v = np.linspace(-3, 3, 101, dtype="f4")[None]
    errors = [np.abs(online.mixture(v, count)[0] - v / np.sqrt(1 + v * v)).max() for count in (1, 3, 5, 13, 49)]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.005


@pytest.mark.parametrize("name", curves.METHODS)
def test_each_method_learns(speech, name):
    method, runs = curves.METHODS[name], curves.draw_runs([speech.astype("f4")], 0.5, np.random.default_rng(0))
    middle = {constant: values[len(values) // 2] for constant, values in method.grid.items()}
    (curve,) = curves.curves_db(runs, method.learn, middle, method.tangents)
    (idle,) = curves.curves_db(runs, lambda *_: None, {}, None)
    assert curve[750:].mean() < idle[750:].mean() - 6


def test_one_lucky_moment_is_not_convergence():
    trained, curve = np.zeros(300, "f4"), np.r_[np.full(100, 50), np.zeros(200)]
    curve[40] = 0
    assert curves.samples_to_converge(curve, trained) == 100
    assert curves.samples_to_converge(curve + 2, trained) is None


@pytest.mark.parametrize("name", batch.TRAINERS)
def test_each_batch_method_lowers_the_loss(speech, name):
    rng, (trainer, size) = np.random.default_rng(0), batch.TRAINERS[name]
    rows, start = batch.gather_rows([(speech[:8000] / np.float32(32768), 8000)], rng), em.random_weights(rng)
    assert em.run(trainer(start, rows, 60, size), rows).bits.mean() < em.run(start, rows).bits.mean() - 0.02


def test_a_cost_is_interpolated_and_never_extrapolated():
    course = batch.Course([batch.Training(100, 1, 0.1, 1), batch.Training(400, 4, 0.2, 1)])
    assert course.cost_of(0.15) == pytest.approx((200, 2))
    assert course.cost_of(0.21) is None


def test_each_stage_of_rnn_differs():
    assert len(set(parts.stages(8000).values())) == 5


def test_the_pages_last_table_is_what_the_experiment_prints(tmp_path):
    """After a change to the codec: python -m experiments.paper --update-docs --table parts_of_rnn"""
    lines = (ROOT / "docs" / "paper.md").read_text("utf-8").partition("<!-- parts_of_rnn -->\n")[2].split("\n\n")[0]
    stated = [line.strip("| ").split(" | ") for line in lines.splitlines()[2:]]
    _, *printed = Experiment(find_recordings([str(SAMPLES)]), tmp_path).parts_of_rnn()
    assert [row[0] for row in stated] == [row[0] for row in printed]
    # The encoder's choices round differently from one machine to the next.
    np.testing.assert_allclose(*(np.array([row[2:] for row in rows], float) for rows in (stated, printed)), atol=0.15)


def test_the_baselines_fit_mends_a_bad_constant(monkeypatch):
    monkeypatch.setattr(baselines, "RATES", [Rate("bits", 4)])
    monkeypatch.setattr(baselines, "FACTORS", [4])
    good = BASELINES["lms18"]
    slow = type(good).from_parameters(good.architecture, good.parameters | {"rate": 0.001})
    constants, before, after = baselines.fit(slow, baselines.draw_pieces([str(SAMPLES)], 1))
    assert constants["rate"] > 0.01 and after > before + 1
