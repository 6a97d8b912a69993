"""The worked examples of the format pages are real streams, and their tables say what the code does."""

import re

import numpy as np
import pytest
from conftest import ROOT

import rnnadpcm
from rnnadpcm.format.grids import ExactGrid
from rnnadpcm.format.kernels.memory import MEAN, SCALE, VALUE
from rnnadpcm.format.model import BUILTIN_NAMES, choose_model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import Replay

PAGES = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("format*.md")}
SAMPLES = np.int16([3, 10, -4])


def listing(page):
    (text,) = re.findall(r"(?ms)^```hex\n(.*?)^```", PAGES[page])
    return bytes.fromhex(re.sub("#.*", "", text))


def table(heading):
    """The rows of the table in format-signal.md whose first cell this is."""
    (text,) = re.findall(rf"(?m)^\n(\| {re.escape(heading)} (?:\|.*\n)+)", PAGES["format-signal.md"])
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in text.splitlines() if "--" not in row]


@pytest.mark.parametrize("page", ["format.md", "format-1.md"])
def test_the_example_decodes_and_no_part_of_it_does(page):
    data = listing(page)
    samples, rate = rnnadpcm.decode(data, dtype="int16")
    assert (samples.tolist(), rate) == (SAMPLES.tolist(), 8000)
    assert listing("format-signal.md") in data
    for length in range(len(data)):
        with pytest.raises(rnnadpcm.DamagedError):
            rnnadpcm.decode(data[:length])


def test_the_encoder_writes_the_example():
    assert rnnadpcm.encode(SAMPLES, 8000, lossless=True, model="rnn-8k", tags={"title": "Hi"}) == listing("format.md")


def test_the_steps_of_the_example():
    reader = RangeReader(listing("format-signal.md")[5:])
    assert f"`low` = {reader.coder['low'][0]:#x}." in PAGES["format-signal.md"]
    assert (reader.numbers(3).tolist(), reader.numbers(2).tolist()) == ([1, 7, 1], [10, 1])
    trace = Replay(choose_model("rnn-8k", 0), ExactGrid(0, 0).quantizer(), 3).advance(reader)[:, :3]
    _, mean, scale, origin, index, value, sample = np.array(table("`t`")[1:], np.float32).T
    np.testing.assert_array_equal([mean, scale, value], trace[[MEAN, SCALE, VALUE]])
    np.testing.assert_array_equal([origin, origin + index, sample], [np.rint(mean), value, SAMPLES])


def test_the_table_of_built_in_models():
    names, codes = (row[1:] for row in table("Built-in model"))
    assert dict(zip(names, map(int, codes), strict=True)) == {
        name: choose_model(name, 0).architecture.code for name in BUILTIN_NAMES
    }


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_among_the_pages_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((format[^)#]*)?(?:#([^)]*))?\)", PAGES[page]):
        headings = re.findall(r"(?m)^#+ (.*)", PAGES[target or page])
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
