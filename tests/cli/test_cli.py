"""The commands on single files."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import contents, read16

import rnnadpcm
from rnnadpcm.cli.program import COMMANDS, program
from rnnadpcm.settings import VALUE_RANGES


def test_the_closing_line_is_true(cli, talk):
    line = cli("encode", "talk.wav", "a.rna").stderr
    cli("decode", "a.rna", "back.wav")
    size, signal = Path("a.rna").stat().st_size, talk.astype(float)
    snr = 10 * np.log10(np.sum(signal**2) / np.sum((signal - read16("back.wav")) ** 2))
    sizes = f"8,046 -> {size:,} bytes ({1 - size / 8046:.1%} saved)"
    assert line == f"a.rna: {sizes}, {size * 8 * 8 / len(talk):.2f} kbit/s, lossy, SNR {snr:.1f} dB\n"
    assert cli("encode", "--lossless", "talk.wav", "c.rna").stderr.endswith("kbit/s, lossless\n")
    assert cli("encode", "-q", "talk.wav", "b.rna").output == ""
    assert Path("b.rna").read_bytes() == rnnadpcm.encode(talk, 8000)


def test_default_names_and_zstds_output_option(cli, talk, here):
    cli("encode", "talk.wav")
    cli("encode", "talk.wav", "-o", "x.rna")
    cli("encode", "talk.wav", "-o", "folder")
    cli("decode", "x.rna")
    cli("decode", "talk.wav.rna", "folder", "--format", "flac")
    assert set(contents(here)) == {
        *("talk.wav", "talk.wav.rna", "x.rna", "x.wav", "folder/talk.wav.rna", "folder/talk.wav.flac")
    }


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("encode missing.wav x.rna", "missing.wav: No such file"),
        ("encode talk.wav nowhere/x.rna", "nowhere/x.rna: No such file"),
        ("encode talk.wav a.rna", "a.rna: already exists"),
        ("encode -f talk.wav other.WAV", "other.WAV: a stream may not have an audio extension"),
        ("encode -f talk.wav link", "link: is the input"),
        ("encode --tag a=b a.rna x.rna", "a.rna: the audio is lossy already"),
        ("encode --model missing.model talk.wav x.rna", ".*missing.model"),
        ("decode talk.wav x.wav", "talk.wav: not an rnnadpcm stream"),
        ("decode a.rna talk.wav", "talk.wav: already exists"),
        ("decode -f a.rna b.rna", "b.rna: audio may not have a stream's extension"),
        ("decode a.rna x.mp3", "x.mp3: .mp3 files cannot be written"),
        ("decode a.rna x.flac --sample-format f32", "a.rna: flac files cannot hold FLOAT"),
        ("decode a.rna x.wav --channel 1", "a.rna: there is no channel 1"),
        ("decode nine.rna x.flac", "nine.rna: 9 channels .* cannot be written as FLAC"),
        ("info talk.wav", "talk.wav: not an rnnadpcm stream"),
        ("test missing.rna", "missing.rna: No such file"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(cli, talk, here, command, cause):
    rnnadpcm.write("a.rna", talk[:99], 8000)
    rnnadpcm.write("nine.rna", np.zeros((9, 9), np.int16), 8000)
    soundfile.write("talk.ogg", talk, 8000)
    os.link("talk.wav", "link")
    before = contents(here)
    assert re.fullmatch(f"error: {cause}.*\n", cli(*command.split(), status=1).output)
    assert contents(here) == before


@pytest.mark.parametrize(
    "command",
    [
        "encode",
        "encode a.wav b.wav c.wav",
        "encode .",
        "encode . -",
        "encode --quality 11 a.wav",
        "encode --quality nan a.wav",
        "encode --quality 3 --bitrate 8 a.wav",
        "encode --max-error 2 --tune snr a.wav",
        "encode --raw s16le a.wav",
        "encode --raw s16le --rate 8000 --channels 0 a.wav",
        "encode --rate 8000 a.wav",
        "encode --tag title a.wav",
        "encode --shard 2/2 . out",
        "encode --json a.wav -",
        "decode --start -1 a.rna",
        "decode --sample-format s17 a.rna",
        "info",
        "test",
    ],
)
def test_usage_errors(cli, command):
    assert "Usage:" in cli(*command.split(), status=2).stderr


def test_an_empty_name_is_not_taken_for_none(cli, talk):
    assert "empty" in cli("encode", "talk.wav", "", status=2).stderr


def test_force_replaces(cli, talk):
    Path("a.rna").write_text("old")
    cli("encode", "-f", "talk.wav", "a.rna")
    assert ": ok" in cli("test", "a.rna").stderr


def test_an_excerpt_is_sample_exact(cli, small_blocks, speech):
    Path("a.rna").write_bytes(small_blocks(speech[:2000].reshape(-1, 2), 8000, lossless=True))
    cli("decode", "a.rna", "part.wav", "--start", 0.0101, "--duration", 0.05, "--channel", 1)
    assert np.array_equal(read16("part.wav"), speech[1::2][81:481])
    assert "no audio from 9 s" in cli("decode", "a.rna", "none.wav", "--start", 9).stderr


def test_info(cli, talk):
    cli("encode", "talk.wav", "a.rna", "--snr", 20.5, "--effort", 2, "--tag", "speaker=a=b")
    size = Path("a.rna").stat().st_size
    row = json.loads(cli("info", "--json", "a.rna").stdout)
    assert row.pop("kbps") == pytest.approx(size * 64 / 4001)
    assert row == {
        "original": None,
        "latency": None,
        **{"file": "a.rna", "rate": 8000, "channels": 1, "frames": 4001, "duration": 4001 / 8000},
        **{"sample_format": "PCM_16", "mode": "snr", "value": 20.5, "effort": 2, "tune": "snr", "model": "rnn2-8k"},
        **{"bytes": size, "tags": {"speaker": "a=b"}},
    }
    assert re.search(r"(?s)8000 Hz.*4001 frames.*snr 20.5 dB.*rnn2-8k.*speaker=a=b", cli("info", "a.rna").stdout)


def test_names_and_tags_cannot_control_the_terminal(cli, talk):
    name = "a\x1b[2J\n\u202e.rna"
    rnnadpcm.write(name, talk[:9], 8000, tags={"title": "\x1b]0;x\x07 café"})
    output = (
        cli("info", name).output + cli("test", f"no{name}", status=1).output + cli("info", f"--{name}", status=2).output
    )
    assert output.replace("\n", "").isprintable()
    assert "a\\x1b[2J\\n\\u202e.rna" in output
    assert "café" in output


@pytest.mark.parametrize("command", [(), *((name,) for name in COMMANDS)])
def test_every_help_has_an_example(cli, command):
    assert re.search(rf"Examples?:\n +rnnadpcm {''.join(command)}", cli(*command, "--help").stdout)


@pytest.mark.parametrize("name", ["encode", "decode", "compare"])
def test_the_help_lists_every_option_once_under_a_heading(cli, name):
    command, text = program.get_command(None, name), cli(name, "--help").stdout
    assert re.findall(r"(?m)^(\S.*):$", text) == list(command.headings.values())
    options = [parameter.opts[-1] for parameter in command.params if parameter.name != "paths"]
    assert re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)(?= )", text[text.index("Examples") :]) == [*options, "--help"]


def test_the_help_has_the_modes_together(cli):
    modes = re.search(r"(?s)\nMode.*?\n\n", cli("encode", "--help").stdout)[0]
    assert {name.replace("-", "_") for name in re.findall(r"(?m)^  --(\S+)", modes)} == set(VALUE_RANGES)


def test_a_short_wav_needs_no_heavy_imports(cli, talk):
    cli("encode", "talk.wav")
    for command in ["encode", "talk.wav", "a.rna"], ["decode", "a.rna", "a.wav"]:
        log = subprocess.run(
            [sys.executable, "-Ximporttime", "-m", "rnnadpcm", *command], capture_output=True, text=True
        )
        imported = set(re.findall(r"(?m)\| +(\w+)", log.stderr))
        assert log.returncode == 0
        assert "numpy" in imported
        assert not imported & {"numba", "soundfile", "tqdm", "distributed", "multiprocessing", "concurrent"}


def test_a_file_called_rnn_does_not_change_the_model(cli, speech):
    Path("rnn").touch()
    soundfile.write("wide.wav", speech[:999], 16000)
    cli("encode", "wide.wav", "a.rna")
    assert rnnadpcm.info("a.rna").model == "quick-16k"


@pytest.mark.parametrize(("subtype", "finer"), [("PCM_32", "32-bit samples"), ("FLOAT", "floats"), ("PCM_24", None)])
def test_samples_too_fine_for_the_output_get_a_warning(cli, subtype, finer):
    soundfile.write("fine.wav", np.sin(np.arange(500)) / 3, 8000, subtype)
    cli("encode", "--lossless", "fine.wav", "fine.rna")
    warnings = cli("decode", "-q", "fine.rna", "out.flac").stderr
    assert warnings == (f"warning: fine.rna: flac cannot hold {finer}, so they became PCM_24\n" if finer else "")
    assert cli("decode", "-q", "fine.rna", "out.caf").stderr == ""


def test_excerpts_are_given_no_bit_rate(cli):
    rnnadpcm.write("tone.rna", np.sin(np.arange(4000)) / 3, 8000)
    assert "kbit/s" in cli("decode", "tone.rna", "-o", "whole").stderr
    assert "kbit/s" not in cli("decode", "tone.rna", "-o", "part", "--duration", 0.1).stderr


def test_a_cut_stream_is_told_how_to_be_rescued(cli, speech):
    Path("cut.rna").write_bytes(rnnadpcm.encode(speech[:2000], 8000)[:-5])
    assert "; decode --salvage recovers" in cli("decode", "cut.rna", "x.wav", status=1).stderr
    cli("decode", "--salvage", "cut.rna", "x.wav")


def test_info_gives_no_rate_for_a_stored_file_that_is_not_audio(cli):
    Path("text.wav").write_text("Not audio")
    cli("encode", "--lossless", "text.wav")
    unreadable = cli("info", "text.wav.rna").stdout
    assert "none that can be read" in unreadable and "stored, byte for byte" in unreadable and "Hz" not in unreadable


def test_a_stored_file_that_is_not_audio_is_told_how_to_come_back(cli):
    Path("call.ul").write_bytes(data := bytes([255, 127, 3, 200]) * 500)
    cli("encode", "--lossless", "call.ul", "call.rna")
    message = cli("decode", "call.rna", "x.wav", status=1).stderr
    assert "--format original" in message and "--raw" not in message
    cli("decode", "--format", "original", "call.rna", "x.wav")
    assert Path("x.wav").read_bytes() == data
