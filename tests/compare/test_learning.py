"""What `compare --plot --learning` measures and draws."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from rnnadpcm.compare.learning import POINT_SAMPLES, RUN_SAMPLES, measure_learning


@pytest.fixture
def speakers(here):
    """Two steady resonances, a low one and a high one."""
    rng = np.random.default_rng(0)
    for name, angle in ("low.wav", 0.4), ("high.wav", 2.2):
        voice = np.convolve(rng.normal(0, 0.01, 16000), 0.97 ** np.arange(200) * np.sin(angle * np.arange(200)))
        soundfile.write(name, voice, 8000)
    return ["low.wav", "high.wav"]


def test_errors_fall_to_those_of_an_unbroken_run(speakers):
    learning = measure_learning(speakers, {"lms18": "lms18", "rls18": "rls18"}, None)
    early, middle, late = slice(0, 2), slice(8, 16), slice(-50, None)
    for cold, changed, warm in learning.curves.values():
        assert warm.mean() < -5
        for curve in cold, changed:
            at_first, at_last = (curve - warm)[early].mean(), (curve - warm)[late].mean()
            assert at_first > 3 and abs(at_last) < at_first / 10
    assert learning.curves["rls18"].cold[middle].mean() < learning.curves["lms18"].cold[middle].mean() - 1

    weights = np.c_[learning.hidden.reshape(len(learning.output), -1), learning.output]
    before, at, after = weights[RUN_SAMPLES // POINT_SAMPLES + np.array([-60, -1, 60])]
    assert len(at) == 18 and np.linalg.norm(after - at) > 2 * np.linalg.norm(at - before)


def test_the_picture_says_what_changed(cli, speakers):
    options = "--model", "paper", "--effort", 1, "--learning", "--plot", "p.svg", "-f"
    for files, words in (speakers, "change of speaker"), (speakers[:1], "another place"):
        cli("compare", *files, *options)
        assert words in Path("p.svg").read_text()


def test_too_little_speech_leaves_no_picture(cli, talk):
    assert "4096 samples" in cli("compare", "talk.wav", "--learning", "--plot", "p.svg", status=1).stderr
    assert not Path("p.svg").exists()
    assert "--plot" in cli("compare", "talk.wav", "--learning", status=2).stderr
