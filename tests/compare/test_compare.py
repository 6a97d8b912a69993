"""rnnadpcm compare: its figures, its reports, and files that cannot be scored."""

import csv
import importlib.util
import json
import shutil
import sys
import tracemalloc
import types
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import contents

import rnnadpcm
from rnnadpcm.compare.intervals import student_t
from rnnadpcm.encoder.waveform import fixed_rate
from rnnadpcm.format.model import Model, choose_model

QUICK = ("--model", "paper", "--effort", "1")


@pytest.fixture
def report(cli):
    def refuse(word):
        raise AssertionError(word)

    return lambda *given, status=0: json.loads(
        cli("compare", "--json", *given, status=status).stdout, parse_constant=refuse
    )


def write(name, samples, rate=8000):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, samples, rate, subtype="FLOAT" if samples.dtype == float else None)


def db(signal, noise):
    return 10 * np.log10(np.square(signal, dtype=float).sum() / np.square(noise, dtype=float).sum())


def test_the_predictors_rank_as_documented(report, speech):
    write("talk.wav", speech[:24000])
    result = report("talk.wav")
    rows = {row["model"]: row for row in result["files"]}
    assert list(rows) == ["rnn", "paper", "lms18", "rls18"]
    assert all(15.6 < row["kbps"] <= 16 and row["file"] == "talk.wav" for row in rows.values())
    for figure in "snr_db", "segsnr_db", "prediction_gain_db":
        rnn, paper, lms, rls = (row[figure] for row in rows.values())
        assert rnn > rls + 1 > lms + 2 and lms > paper > lms - 2.5
        assert result["differences"][0][figure] == pytest.approx(rnn - lms)
    assert rows["lms18"]["snr_db"] > 24 and 4 < rows["lms18"]["prediction_gain_db"] < 12


def test_the_figures_are_those_of_a_real_stream(cli, report, talk):
    cli("encode", "talk.wav", "talk.rna", "--bits", 3, "--tune", "snr", *QUICK)
    coded, stream = report("talk.wav", "--bits", 3, "--against", "talk.rna", *QUICK)["files"]
    assert coded["kbps"] == stream["kbps"] == pytest.approx(Path("talk.rna").stat().st_size * 64 / len(talk))
    decoded = rnnadpcm.read("talk.rna")[0] * 32768
    assert coded["snr_db"] == stream["snr_db"] == pytest.approx(db(talk, talk - decoded))
    assert report("talk.rna", *QUICK)["files"][0]["snr_db"] > 10


def test_baselines_pay_the_same_container_and_a_model_file_pays_for_itself(report, talk, monkeypatch):
    monkeypatch.setattr(fixed_rate, "STRETCHES", (fixed_rate.PLAIN_STRETCH,))  # The others take a byte or two to name.
    paper = choose_model("paper", 8000)
    own = Model.from_parameters(paper.architecture, paper.parameters | {"hidden_rate": 0.2}).to_bytes()
    Path("own.rnam").write_bytes(own)
    rows = report("talk.wav", "--bits", 4, "--model", "lms18", "--model", "own.rnam", *QUICK)["files"]
    lms, custom, builtin = (row["kbps"] * len(talk) / 64 for row in rows)
    assert (lms, custom) == pytest.approx((builtin, builtin + len(own)), abs=2)


def test_the_definitions_of_snr(report):
    def segments(*heights):
        return np.outer(heights, [1, -1] * 80).ravel()[:-80]

    # 20 dB, exact (60), drowned (-10), a pause, and half a segment. The second channel is silent.
    signal, noise = segments(0.5, 0.5, 0.01, 0.001, 0.25), segments(0.05, 0, 0.25, 0.001, 0.25)
    write("a.wav", np.c_[signal, 0 * signal, signal])
    write("b.wav", np.c_[signal + noise, noise, signal * 0.99])
    (row,) = report("a.wav", "--against", "b.wav")["files"]
    assert row["snr_db"] == pytest.approx((db(signal, noise) + 40) / 2, abs=1e-3)
    assert row["segsnr_db"] == pytest.approx(((20 + 60 - 10) / 3 + 40) / 2, abs=1e-3)
    assert row["kbps"] is row["prediction_gain_db"] is None


def test_bad_files_and_silence_do_not_spoil_the_report(cli, report, talk):
    write("set/a.wav", talk)
    write("set/silent.wav", 0 * talk)
    Path("set/broken.wav").write_text("words")
    Path("set/notes.txt").write_text("words")
    result = report("set", "missing.wav", *QUICK, "-j", 2, status=1)
    spoken, silent = result["files"]
    assert silent["snr_db"] is silent["segsnr_db"] is silent["prediction_gain_db"] is None
    assert result["summary"][0]["snr_db"] == spoken["snr_db"]
    assert [error.split(":")[0] for error in result["errors"]] == ["set/broken.wav", "missing.wav"]
    assert result == report("set", "missing.wav", *QUICK, "-j", 1, status=1)
    table = cli("compare", "set", *QUICK, status=1)
    assert "nan" not in table.stdout and table.stderr.count("error: set/broken.wav") == 1


@pytest.mark.parametrize("frames", [0, 1, 170])
def test_tiny_files(report, talk, frames):
    write("tiny.wav", talk[:frames])
    (row,) = report("tiny.wav", "--bits", 2, *QUICK)["files"]
    assert (row["kbps"] is None, row["segsnr_db"] is None) == (frames == 0, frames < 160)


def test_a_rate_that_one_model_cannot_meet_is_dropped_for_all(report, talk):
    rnn = choose_model("rnn", 8000)
    Path("big.rnam").write_bytes(Model.from_parameters(rnn.architecture, rnn.parameters | {"bias_rate": 1}).to_bytes())
    result = report("talk.wav", "--model", "big.rnam", *QUICK, "--bitrate", 16, "--bits", 2, status=1)
    assert [row["rate"] for row in result["summary"]] == ["fixed 2 bits"] * 2
    assert "cannot be met" in result["errors"][0]


def test_against_a_tree(report, talk):
    copies = {
        "alike": (talk // 2, 8000),
        "fast": (talk, 16000),
        "short": (talk[1:], 8000),
        "wide": (np.c_[talk, talk], 8000),
    }
    for name, (samples, rate) in copies.items():
        write(f"ours/s/{name}.flac", talk)
        write(f"theirs/s/{name}.flac.wav", samples, rate)
    for name in "ours/alone.wav", "ours/twice.wav", "theirs/twice.au", "theirs/twice.flac":
        write(name, talk)
    result = report("ours", "--against", "theirs", status=1)
    assert [(row["file"], round(row["snr_db"])) for row in result["files"]] == [("ours/s/alike.flac", 6)]
    causes = "no match", "rate is 16000", "frames is 4000", "channel count is 2", "both match"
    assert all(cause in error for cause, error in zip(causes, result["errors"], strict=True))


def test_long_files_are_not_held_in_memory(report):
    write("long.wav", np.tile(np.int16([900, -900]), 4_000_000))
    tracemalloc.start()
    (row,) = report("long.wav", "--against", "long.wav")["files"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (row["snr_db"], row["segsnr_db"]) == (None, 60) and peak < 24e6


def test_names_stay_text(cli, talk):
    names = ["=1+1.wav", "a\x1b[2J\n,b.wav", "語" * 60 + ".wav"]
    for name in names:
        shutil.copy("talk.wav", name)
    table = cli("compare", *names, "--model", "lms18", *QUICK).stdout
    assert "\x1b" not in table and max(len(line) + line.count("語") for line in table.splitlines()) <= 80
    assert rnnadpcm.__version__ in table and "mean of 3" in table and "lead over lms18" in table
    rows = list(csv.DictReader(cli("compare", *names, *QUICK, "--csv").stdout.splitlines()))
    assert [row["file"] for row in rows] == ["'=1+1.wav", r"a\x1b[2J\n,b.wav", names[2], ""]
    assert (rows[-1]["files"], rows[-1]["effort"], rows[-1]["version"]) == ("3", "1", rnnadpcm.__version__)


def test_pesq_and_stoi_are_kept_from_their_traps(report, speech, monkeypatch):
    def pesq(rate, original, decoded, mode):
        assert len(original) <= 15 * rate and original.any() and mode == "nb"
        if len(original) < rate / 4:
            raise RuntimeError
        return 4

    for name, members in ("pesq", {"pesq": pesq, "PesqError": RuntimeError}), ("pystoi", {"stoi": lambda *_: 1e-5}):
        spec = importlib.util.spec_from_loader(name, None)
        monkeypatch.setitem(sys.modules, name, types.SimpleNamespace(__spec__=spec, **members))
    write("a/long.wav", np.r_[speech, np.zeros(300000, "i2")])
    write("a/odd.wav", speech, 11025)
    write("a/short.wav", speech[:500])
    shutil.copytree("a", "b")
    result = report("a", "--against", "b", "--pesq", "--stoi")
    scores = [(row["pesq"], row["stoi"]) for row in result["files"] + result["summary"]]
    assert scores == [(4, None), (None, None), (None, None), (4, None)]


@pytest.mark.parametrize(("rates", "title"), [((), "Prediction errors"), (("--bits", 2, "--bits", 3), "Segmental SNR")])
def test_pictures(cli, talk, rates, title):
    pytest.importorskip("matplotlib")
    shutil.copy("talk.wav", r"_$\x$.wav")
    command = "compare", "talk.wav", *QUICK, *rates, "--against", r"_$\x$.wav", "--plot", "p.svg"
    Path("p.svg").write_text("mine")
    assert "already exists" in cli(*command, status=1).stderr and Path("p.svg").read_text() == "mine"
    cli(*command, "-f")
    assert title in Path("p.svg").read_text() and r"_$\x$.wav" in Path("p.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "name a file"),
        ("talk.wav --bits 9", 2, "bits must be"),
        ("talk.wav --bitrate nan", 2, "bitrate must be"),
        ("talk.wav --json --csv", 2, "contradict"),
        ("talk.wav --plot talk.wav -f", 2, ".png"),
        ("talk.wav talk2.wav --against talk.wav", 2, "takes a folder"),
        ("talk.wav --model talk.wav", 1, "not an rnnadpcm model"),
        ("talk.wav --against nowhere", 1, "nowhere"),
        ("talk.wav --pesq", 1, "rnnadpcm[pesq]"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(cli, talk, here, monkeypatch, arguments, status, words):
    monkeypatch.setitem(sys.modules, "pesq", None)
    before = contents(here)
    assert words in cli("compare", *arguments.split(), status=status).stderr
    assert contents(here) == before


def test_raw_describes_the_files_that_have_no_header(report, talk):
    Path("talk.raw").write_bytes(talk.tobytes())
    Path("half.raw").write_bytes((talk // 2).tobytes())
    raw = ("--raw", "s16le", "--rate", 8000)
    bare, headed = report("talk.raw", "talk.wav", *raw, *QUICK)["files"]
    assert bare["snr_db"] == headed["snr_db"] > 10
    assert report("talk.wav", "--against", "half.raw", *raw)["files"][0]["snr_db"] == pytest.approx(6.02, abs=0.01)


@pytest.mark.parametrize(("freedom", "tabled"), [(1, 12.706), (2, 4.303), (9, 2.262), (30, 2.042), (10**6, 1.960)])
def test_students_t(freedom, tabled):
    assert student_t(freedom) == pytest.approx(tabled, abs=1e-3)


def test_each_lead_has_an_interval_paired_over_files(cli, report, speech):
    for number in range(3):
        write(f"set/{number}.wav", speech[4000 * number :][:4000])
    arguments = "set", "--model", "lms18", *QUICK
    result = report(*arguments)
    snrs = np.reshape([row["snr_db"] for row in result["files"]], (3, 2))
    leads, (lead,) = snrs[:, 1] - snrs[:, 0], result["differences"]
    margin = 4.3027 * leads.std(ddof=1) / 3**0.5
    interval = pytest.approx([leads.mean() - margin, leads.mean() + margin], abs=1e-3)
    assert [lead["snr_db_low"], lead["snr_db_high"]] == interval
    row = list(csv.DictReader(cli("compare", *arguments, "--csv").stdout.splitlines()))[-1]
    assert [float(row["lead_snr_db_low"]), float(row["lead_snr_db_high"])] == interval and row["reference"] == "lms18"
    assert f"+-{margin:.2f}" in cli("compare", *arguments).stdout.splitlines()[-1]
    assert report("set/0.wav", *arguments[1:])["differences"][0]["snr_db_low"] is None


@pytest.mark.parametrize("judge", ["zimtohrli", "visqol"])
def test_a_judge_hears_noise_and_survives_short_clips(report, speech, judge):
    pytest.importorskip(judge)
    noise = np.random.default_rng(0).normal(0, 0.03, 16000)
    for name, count, share in ("clean", 16000, 0), ("noisy", 16000, 1), ("short", 400, 1):
        write(f"a/{name}.wav", speech[:count])
        write(f"b/{name}.wav", speech[:count] / 32768 + share * noise[:count])
    clean, noisy, short = (row[judge] for row in report("a", "--against", "b", f"--{judge}")["files"])
    assert clean > 4 and 1 <= noisy < clean - 0.5 and short is None
