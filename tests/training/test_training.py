"""Batch EM, the smoother's fit, model files, and the train command."""

import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile

import rnnadpcm
from rnnadpcm.format.kernels.smoother_memory import SMOOTHER_WEIGHTS
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.training import em, pieces, smoother
from rnnadpcm.training.rows import gather

RNN = choose_model("rnn", 8000)


@pytest.fixture(scope="module")
def rows(speech):
    rng = np.random.default_rng(0)
    return rng.permutation(np.concatenate([gather(np.float32(speech / 32768), 8000, RNN, 0.2, rng) for _ in range(4)]))


def loss(weights, rows):
    return em.run(weights, rows).bits.mean(dtype=np.float64)


def test_an_em_step_lowers_the_loss(rows):
    weights = em.random_weights(np.random.default_rng(0))
    changes = em.MStep(weights, rows).solve(em.gradients(weights, rows, em.run(weights, rows)))
    assert loss({name: weights[name] + 0.3 * changes[name] for name in weights}, rows) < loss(weights, rows) - 0.02


@pytest.mark.parametrize("name", ["hidden", "gates", "mean_skip", "spread", "spread_skip"])
def test_the_scores_are_the_slopes_of_the_loss(rows, name):
    weights = {key: 0.8 * array for key, array in RNN.parameters.items()}
    slope = em.gradients(weights, rows, em.run(weights, rows))[name]
    step = 0.002 * slope / np.linalg.norm(slope)
    down, up = (loss(weights | {name: weights[name] + sign * step}, rows) for sign in (-1, 1))
    assert (down - up) * np.log(2) / 2 == pytest.approx((slope * step).sum(), rel=0.05)


def test_fitting_from_scratch_nears_the_built_in_model(rows):
    rng = np.random.default_rng(0)
    blank = em.random_weights(rng)
    fitted = em.fit(blank, rows, 400, rng, lambda _: None)
    assert loss(blank, rows) - loss(fitted, rows) > 0.8 * (loss(blank, rows) - loss(RNN.parameters, rows)) > 0


def test_the_smoothers_fit_replaces_no_weights(here):
    (here / "released.f16").write_bytes(b"weights")
    with pytest.raises(rnnadpcm.FileError, match="exists"):
        smoother.main(".", "snr", "released.f16")
    assert (here / "released.f16").read_bytes() == b"weights"


def test_the_smoothers_fit_flattens_its_gradient(speech):
    rng = np.random.default_rng(0)
    groups = smoother.gather(np.float32(speech[:16000] / 32768), 8000, "perceptual", rng)

    def steepness(weights):
        slopes = sum(smoother.gradient(weights, group) for group in groups)
        return np.abs(slopes.view(SMOOTHER_WEIGHTS)["offsets"]).sum()

    fitted = smoother.fit(groups, 200, rng)
    assert steepness(fitted) < steepness(0 * fitted) / 5


def test_a_model_file_is_checked():
    data = RNN.to_bytes()

    def sealed(body):
        return body + zlib.crc32(body).to_bytes(4, "little")

    assert Model.from_bytes(data) == RNN
    for bad, cause in [
        (b"\x80\x04pickle", "not an rnnadpcm model"),
        (data[:-1], "cut or damaged"),
        (sealed(data[:4] + b"\x02" + data[5:-4]), "version 2"),
        (sealed(data[:-6]), "wrong size"),
        (sealed(data[:-6] + np.float16("nan").tobytes()), "out of bounds"),
    ]:
        with pytest.raises(rnnadpcm.StreamError, match=cause):
            Model.from_bytes(bad)


@pytest.fixture
def corpus(here, speech):
    Path("corpus").mkdir()
    soundfile.write("corpus/a.wav", speech[:20000], 8000)
    soundfile.write("corpus/b.flac", speech[20000:36000], 8000)
    rnnadpcm.write("corpus/c.rna", speech[36000:], 8000, lossless=True)
    Path("corpus/notes.txt").write_text("not audio")


def test_a_trained_model_travels_in_its_streams(cli, corpus, speech):
    # Long enough to shrink with the model in it. A shorter file would be stored.
    soundfile.write("talk.wav", speech[:24000], 8000)
    Path("corpus/broken.wav").write_text("not audio")
    said = cli("train", "corpus", "-o", "own.rnam").stderr
    assert "no gain" in said and "warning: corpus/broken.wav" in said and "notes" not in said
    cli("encode", "--model", "own.rnam", "--lossless", "talk.wav", "talk.rna")
    Path("own.rnam").unlink()
    assert rnnadpcm.info("talk.rna").model == "custom"
    assert np.array_equal(rnnadpcm.read("talk.rna", dtype="int16")[0], speech[:24000])


def test_the_seed_decides_the_model_and_the_threads_do_not(cli, corpus):
    for name, seed, jobs in ("a", 1, 1), ("b", 1, 2), ("c", 2, 1):
        cli("train", "corpus", "-o", name, "--seed", seed, "-j", jobs, "--from-scratch")
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


@pytest.mark.parametrize("factor", [100, np.nan])
def test_a_round_that_diverges_is_dropped(cli, corpus, monkeypatch, caplog, factor):
    fit, fitted = em.fit, []

    def diverging_at_last(*arguments):
        fitted.append(fit(*arguments))
        return fitted[-1] | {"mean_skip": fitted[-1]["mean_skip"] * factor ** (len(fitted) - 1)}

    monkeypatch.setattr(em, "fit", diverging_at_last)
    cli("train", "corpus", "-o", "own.rnam")
    assert (
        Path("own.rnam").read_bytes() == Model.from_parameters(RNN.architecture, RNN.parameters | fitted[0]).to_bytes()
    )
    assert "round 2 made the model worse" in caplog.text


def test_train_loses_no_file(cli, corpus, talk):
    assert "already exists" in cli("train", "corpus", "-o", "talk.wav", status=1).stderr
    assert "is an input" in cli("train", "corpus", "-f", "-o", "corpus/a.wav", status=1).stderr
    assert "too little speech" in cli("train", "talk.wav", "-o", "own.rnam", status=1).stderr
    assert not Path("own.rnam").exists()


def test_the_sample_of_a_corpus_is_bounded(here, speech, monkeypatch):
    monkeypatch.setattr(pieces, "KEPT_PIECES", 3)
    soundfile.write("long.wav", np.resize(speech, 20 * pieces.PIECE_SAMPLES), 8000)
    sample = pieces.sample_corpus(["long.wav"], np.random.default_rng(0), pytest.fail)
    assert (len(sample.training), len(sample.held_back)) == (3, 3)


def test_train_reads_headerless_audio(cli, speech):
    Path("talk.raw").write_bytes(speech[:40000].tobytes())
    assert "warning" not in cli("train", "talk.raw", "--raw", "s16le", "--rate", 8000, "-o", "own.rnam").stderr
