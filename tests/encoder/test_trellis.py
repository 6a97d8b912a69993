"""The trellis's search, against the decoder's reading of its points."""

import numpy as np
import pytest

from rnnadpcm.encoder.kernels.memory import COMMIT_EVERY, SHAPING_TAPS
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.waveform import trellis
from rnnadpcm.encoder.waveform.search import Path
from rnnadpcm.format.grids import TRELLISES, Quantizer
from rnnadpcm.format.kernels.memory import UNIFORM, VALUE
from rnnadpcm.format.model import choose_model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import Replay, strand_edges

MODEL = choose_model("quick-8k", 0)
SIZE = 160


def chosen(samples, steps, checks, strands=1, first_tap=0):
    samples = np.float32(samples)
    steps = np.resize(np.float32(steps), -(-len(samples) // SIZE))
    quantizer, shaping = (
        Quantizer(UNIFORM, SIZE, steps, 1, 1, checks=checks),
        np.zeros((len(steps), SHAPING_TAPS), "f4"),
    )
    shaping[:, 0] = first_tap
    outlook = trellis.Outlook(samples, SIZE)
    return quantizer, trellis.nearest_path(samples, quantizer, shaping, outlook, strand_edges(len(samples), strands))


@pytest.mark.parametrize("checks", TRELLISES[1:])
@pytest.mark.parametrize(
    ("count", "strands"),
    [(1, 1), (COMMIT_EVERY, 1), (COMMIT_EVERY + 1, 1), (2 * COMMIT_EVERY, 1), (3001, 1), (3001, 3)],
)
def test_the_decoder_gets_the_very_points_that_were_chosen(speech, checks, count, strands):
    quantizer, points = chosen(speech[:count], [300, 1, 2.5, 9000, 40], checks, strands, first_tap=-0.8)
    writer = RangeWriter()
    Path(MODEL, quantizer, points, strands=strands).advance().write(writer)
    trace = Replay(MODEL, quantizer, count, strands).advance(RangeReader(writer.finish()))
    assert np.array_equal(trace[VALUE, :count], points)
    exact = quantizer.sample_steps(count) == 1
    assert np.array_equal(points[exact], speech[:count][exact])


def test_more_states_leave_less_error_than_rounding_does():
    noise = np.random.default_rng(0).uniform(-30000, 30000, 40000)
    gains_db = [
        10 * np.log10(100**2 / 12 / np.mean((chosen(noise, 100, checks)[1] - noise) ** 2)) for checks in TRELLISES[1:]
    ]
    # These codes are known to gain from 1.05 to 1.33 dB, and none can gain over 1.53.
    assert gains_db == sorted(gains_db)
    assert gains_db[0] > 0.95
    assert 1.25 < gains_db[-1] < 1.53


def test_the_error_takes_the_planned_shape():
    noise = np.random.default_rng(0).uniform(-30000, 30000, 20000)
    errors = chosen(noise, 100, TRELLISES[3], first_tap=-0.8)[1] - noise
    assert np.corrcoef(errors[1:], errors[:-1])[0, 1] == pytest.approx(0.8, abs=0.03)


def test_the_finest_step_keeps_to_the_trellis_at_full_scale():
    samples = np.random.default_rng(0).uniform(-65000, 65000, 2000).astype("f4")
    quantizer = Quantizer(UNIFORM, SIZE, np.full(13, trellis.FINEST_STEP, "f4"), 2**-8, 2**-8, checks=TRELLISES[3])
    outlook = trellis.Outlook(samples, SIZE)
    points = trellis.nearest_path(samples, quantizer, np.zeros((13, SHAPING_TAPS), "f4"), outlook, [0, 2000])
    assert np.array_equal(Path(MODEL, quantizer, points).advance().trace[VALUE, :2000], points)
    assert np.std(points - samples) < trellis.FINEST_STEP / 12**0.5
