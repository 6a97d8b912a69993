"""compare --html: what the page holds. That it plays is not tested here."""

import io
import json
import os
import re
from base64 import b64decode
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import contents, needs, read16, run

import rnnadpcm
from rnnadpcm.cli import compare
from rnnadpcm.compare.listening import clips

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX names, pipes and permissions")


class Page(HTMLParser):
    def __init__(self, name="page.html"):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(name).read_text("utf-8"))
        sounds = [b64decode(given["data-flac"]) for _, given in self.tags if "data-flac" in given]
        self.sounds = [soundfile.read(io.BytesIO(data), dtype="int16") for data in sounds]
        self.pictures = [b64decode(given["src"].split(",")[1]) for tag, given in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def listen(cli, monkeypatch):
    monkeypatch.setattr(compare, "have_ffmpeg", lambda: False)

    def page_of(*given, status=0):
        cli("compare", "--html", "page.html", "-f", *given, status=status)
        return Page()

    return page_of


def test_the_page_plays_the_source_and_what_encode_gives(cli, listen, talk):
    page = listen("talk.wav")
    cli("encode", "talk.wav", "talk.rna")
    cli("decode", "talk.rna", "back.wav")
    (source, rate), (ours, _) = page.sounds
    assert rate == 8000 and np.array_equal(source, talk) and np.array_equal(ours, read16("back.wav"))
    snr = 10 * np.log10(talk.var() / np.square(talk - ours.astype(float)).mean())
    assert f"{rnnadpcm.info('talk.rna').kbps:.1f} kbit/s SNR {snr:.1f} dB" in page.text
    assert "ffmpeg was not on the PATH" in page.text


def test_the_page_needs_nothing_else(listen, talk):
    page = listen("talk.wav")
    links = [given[name] for _, given in page.tags for name in ("src", "href") if name in given]
    assert len(links) == 2 and all(link.startswith("data:") for link in links)
    assert not re.search(r"https?:|url\(|@import|fetch\(", page.text)


def test_the_spectrograms_share_a_scale_and_show_a_tone_in_its_place(listen):
    tone = 0.5 * np.sin(np.arange(8000) * np.pi / 4) * (np.arange(8000) >= 4000)  # 1 kHz, in the second half.
    soundfile.write("tone.wav", tone, 8000)
    soundfile.write("faint.wav", tone / 100, 8000)
    page = listen("tone.wav", "--against", "faint.wav")
    imread = pytest.importorskip("matplotlib.image").imread
    source, _, faint = (imread(io.BytesIO(data))[..., :3].sum(axis=2) for data in page.pictures)
    height, width = source.shape
    assert source[:, 3 * width // 4].argmax() == pytest.approx(height * 3 / 4, abs=1)
    assert np.all(source[:, : width // 3] == source.min())
    assert source.min() < faint.max() < 0.6 * source.max()
    assert np.array_equal(page.sounds[2][0], read16("faint.wav"))


@posix
def test_names_stay_text(listen, talk):
    names = ['<b>"x"&amp;.wav', "<!--<script>$style\n.wav", os.fsdecode(b"caf\xe9.wav")]
    for folder in "in", "<i>":
        Path(folder).mkdir()
        for name in names[: 3 if os.uname().sysname == "Linux" else 2]:
            Path(folder, name).write_bytes(Path("talk.wav").read_bytes())
    Path("in/<u>.wav").write_text("not audio")
    page = listen("in", "--against", "<i>", status=1)
    tags = [tag for tag, _ in page.tags]
    assert tags.count("script") == 1 and not {"i", "u"} & set(tags)
    for text in 'in/<b>"x"&amp;.wav', "in/<!--<script>$style\\n.wav", "<i>", "in/<u>.wav: this is text":
        assert text in page.text
    assert f"Listen: in/{names[0]}" in listen(f"in/{names[0]}").text


@pytest.mark.parametrize(
    ("frames", "rate", "gains", "played", "words"),
    [
        (1, 8000, [1], (800, 8000), "1 channel"),
        (4000, 8000, [0], (4000, 8000), "0.5 s"),
        (9600, 48000, [1, -0.5], (9600, 48000), "48 kHz, 2 channels"),
        (4000, 1000, [1], (32000, 8000), "played and drawn at 8 kHz"),
        (38400, 192000, [1], (9600, 48000), "played and drawn at 48 kHz"),
        (4000, 8000, [0.1, 1, 0, 0.5], (4000, 8000), "Channels 1 and 3"),
        (4000, 8000, [32768], (4000, 8000), "dB softer"),
        (4000, 8000, [1e-9], (4000, 8000), "dB louder"),
    ],
)
def test_any_audio_can_be_heard(listen, speech, frames, rate, gains, played, words):
    soundfile.write("odd.wav", np.outer(speech[:frames] / 65536, gains), rate, "FLOAT")
    page = listen("odd.wav", "--effort", 1)
    assert words in page.text and len(page.pictures) == 2
    assert [(len(samples), rate) for samples, rate in page.sounds] == [played] * 2
    assert all(2000 < np.abs(samples).max() < 32767 if any(gains) else not samples.any() for samples, _ in page.sounds)


def test_an_empty_file_is_named_and_has_nothing_to_play(listen):
    soundfile.write("empty.wav", np.zeros(0), 8000)
    page = listen("empty.wav")
    assert "There is no audio to play" in page.text and not page.sounds


def test_long_files_share_the_page_and_give_their_loudest_stretch(listen, speech, monkeypatch):
    monkeypatch.setattr(clips, "PAGE_SECONDS", 2)
    for name in "a.wav", "b.wav":
        soundfile.write(name, np.concatenate([speech[:16000] // 50, speech[:8000], speech[:999] // 50]), 8000)
    page = listen("a.wav", "b.wav", "--effort", 1)
    assert page.text.count("This is its loudest 1 s, from 2 s.") == 2
    assert (
        np.array_equal(page.sounds[2][0], speech[:8000]) and np.corrcoef(page.sounds[3][0], speech[:8000])[0, 1] > 0.9
    )


def test_a_page_is_written_whole_or_not_at_all(cli, talk, here):
    Path("many").mkdir()
    for number in range(clips.MOST_FILES + 1):
        Path(f"many/{number}.wav").touch()
    Path("old.html").write_text("old")
    before = contents(here)
    assert "at most 100 files" in cli("compare", "many", "--html", "page.html", status=1).stderr
    assert "use -f" in cli("compare", "talk.wav", "--html", "old.html", status=1).stderr
    assert "is an input" in cli("compare", "old.html", "--html", "old.html", "-f", status=1).stderr
    assert "ends in" in cli("compare", "-f", "--html", "talk.wav", "talk.wav", status=2).stderr
    cli("compare", "many/0.wav", "--html", "old.html", "-f", status=1)
    assert contents(here) == before


@posix
def test_the_page_of_a_private_recording_is_private(listen, talk):
    Path("talk.wav").chmod(0o600)
    listen("talk.wav")
    assert Path("page.html").stat().st_mode & 0o777 == 0o600


@posix
@needs("ffmpeg")
def test_a_pipe_is_heard_beside_opus_and_g726(here, speech):
    soundfile.write("talk.wav", speech[:16000], 8000)
    done = run("compare", "-", "--html", "page.html", "--json", input=Path("talk.wav").read_bytes())
    assert (done.returncode, done.stderr) == (0, b"To listen, open page.html in a browser.\n")
    ours, opus, g726 = json.loads(done.stdout)["files"]
    assert (opus["model"], g726["model"], g726["kbps"]) == ("Opus", "G.726", 16)
    assert opus["kbps"] == pytest.approx(ours["kbps"], rel=0.03)
    (source, _), *versions = Page().sounds
    for row, (samples, _) in zip((ours, opus, g726), versions, strict=True):
        heard_db = 10 * np.log10(source.var() / np.square(source - samples.astype(float)).mean())
        assert row["snr_db"] == pytest.approx(heard_db, abs=0.01) and heard_db > 9


@posix
def test_an_ffmpeg_that_fails_costs_only_its_codecs(cli, talk, here, monkeypatch):
    Path("ffmpeg").write_text("#!/bin/sh\necho Unknown encoder >&2; exit 1\n")
    Path("ffmpeg").chmod(0o755)
    monkeypatch.setenv("PATH", str(here))
    warning = "talk.wav: Opus is left out: ffmpeg failed: Unknown encoder"
    assert warning in cli("compare", "talk.wav", "--html", "page.html").stderr
    assert warning in Page().text and len(Page().sounds) == 2
