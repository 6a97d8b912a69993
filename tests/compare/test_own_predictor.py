"""compare --model FILE.py"""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import ROOT, contents

from rnnadpcm.compare.baselines import load_predictor, running
from rnnadpcm.compare.learning import exact_path
from rnnadpcm.format.kernels.memory import MEAN

EXAMPLE = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "own-predictor.md").read_text("utf-8"))[1]
LAST_SAMPLE = """import numpy as np
def start(): return np.zeros(2)
def predict(state): return state[0]
def learn(state, sample, prediction, scale): state[0] = sample
"""


def test_the_manuals_nlms_predicts_each_sample_as_lms18_does(here, speech):
    Path("mine.py").write_text(EXAMPLE)
    samples, means = speech[:2000].astype("f4"), []
    for name in "mine.py", "lms18":
        with running(load_predictor(name), 8000) as model:
            means.append(exact_path(model, samples).advance().trace[MEAN])
    np.testing.assert_allclose(*means, atol=0.01 * samples.std())


def test_the_manuals_nlms_scores_as_lms18_does(cli, speech, here):
    soundfile.write("talk.wav", speech[:48000], 8000)
    Path("mine.py").write_text(EXAMPLE)
    before = contents(here)
    result = cli("compare", "talk.wav", "--model=mine.py", "--model=lms18", "--bitrate=24", "--bits=4", "--json")
    leads = json.loads(result.stdout)["differences"]
    assert [lead["model"] for lead in leads] == ["mine.py"] * 2
    for lead in leads:
        # The two round differently, after which their searches take different paths.
        assert abs(lead["prediction_gain_db"]) < 0.1 and abs(lead["segsnr_db"]) < 0.3 and abs(lead["kbps"]) < 0.3
    assert contents(here) == before


def test_functions_may_call_others_and_taps_may_be_left_out(cli, talk):
    Path("mine.py").write_text(LAST_SAMPLE + "def most(x): return 0.9 * x\ndef predict(state): return most(state[0])")
    report = json.loads(cli("compare", "talk.wav", "--model=mine.py", "--model=lms18", "--json").stdout)
    assert 1 < report["files"][0]["prediction_gain_db"] < report["files"][1]["prediction_gain_db"] - 1


LEARN = "def learn(state, sample, prediction, scale): "
MISTAKES = {
    "def predict(state) return 0": "mine.py, line 5: expected ':'",
    "import nowhere": "line 5: ModuleNotFoundError",
    "raise SystemExit(3)": "line 5: SystemExit",
    "del predict": "must define predict(state)",
    "def learn(state, sample): pass": "must define learn(state, sample, prediction, scale)",
    "def start(): return [0.0]": "flat array of float64",
    "def start(): return np.zeros(2, int)": "flat array of float64",
    "def start(): return np.zeros(20000)": "20000 numbers",
    "def predict(state): state[0]": "finite number, not None",
    "def predict(state): return state[:1]": "finite number, not [0.]",
    "def predict(state): return 1 / state[1]": "finite number, not inf",
    "def predict(state): return state[2]": "line 5: IndexError",
    "def taps(state): return 1": "flat array",
    LEARN + "return state + sample": "in place",
    "import statistics\ndef predict(state): return statistics.fmean(state)": "line 6: Numba cannot compile",
    "PAST = np.zeros(1)\n" + LEARN + "PAST[0] = sample": "line 6: Numba cannot compile",
    "def predict(state): return state[0] + np.random.rand()": "differently in the decoder",
    LEARN + "state[1] += 1; state[int(state[1]) // 100] = state[1]": "talk.wav: mine.py raised an exception",
    LEARN + "state[0] = 2 * state[0] + 1": "talk.wav: mine.py gave NaN or infinity",
}


@pytest.mark.parametrize(("change", "words"), MISTAKES.items())
def test_a_mistake_is_one_line(cli, talk, change, words):
    Path("mine.py").write_text(LAST_SAMPLE + change)
    result = cli("compare", "talk.wav", "--model", "mine.py", status=1)
    assert words in result.stderr.splitlines()[-1] and result.stderr.count("error:") == 1 and not result.stdout


def test_without_numba_the_extra_is_named(cli, talk, monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert "rnnadpcm[numba]" in cli("compare", "talk.wav", "--model", "mine.py", status=1).stderr


def test_nothing_else_runs_a_file(cli, talk):
    for name in "mine.py", "lms18.py", "mine.rnam":
        Path(name).write_text("open('ran', 'w')")
    assert "not an rnnadpcm model" in cli("encode", "talk.wav", "talk.rna", "--model", "mine.py", status=1).stderr
    cli("compare", "talk.wav", "--model", "mine.rnam", status=1)
    cli("compare", ".", "--model", "lms18")
    assert not Path("ran").exists()
