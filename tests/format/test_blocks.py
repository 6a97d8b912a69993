"""Decoding one block's payload."""

import numpy as np
import pytest

from rnnadpcm import DamagedError, StreamError
from rnnadpcm.encoder.spans import SpanCoder
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.model import choose_model
from rnnadpcm.settings import Layout, Settings

MODES = [Settings(), Settings(tune="snr"), Settings("lossless", 0), Settings("bits", 3)]


def coded(samples, settings, rate=8000):
    form = BlockFormat(2, Layout(rate, 1, "16"), choose_model("rnn", rate))
    (block,) = SpanCoder(form.layout, settings, form.model).prepare(np.float32(samples / 32768)[:, None], 0)()
    return block.payload, block.decoded, form


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("settings", MODES, ids=str)
def test_an_early_stop_gives_the_same_samples(speech, settings, rate):
    samples = np.concatenate([speech[:1500], np.zeros(700), speech[1500:4000]])
    payload, decoded, form = coded(samples, settings, rate)
    for stop in range(1, 5000, 211):
        assert np.array_equal(decode_block(payload, len(samples), form, stop=stop), decoded[:stop])


@pytest.mark.parametrize("settings", MODES, ids=str)
def test_other_arithmetic_is_noticed_by_the_samples_checksum(speech, settings):
    """Another model stands in for a machine that rounds differently: the bytes are whole, and the samples are not."""
    payload, _, form = coded(speech[:2000], settings)
    nudged = form.model.parameters | {"forget": form.model.parameters["forget"] * 1.01}
    other = type(form.model).from_parameters(form.model.architecture, nudged)
    with pytest.raises(StreamError, match="this machine decodes other samples"):
        decode_block(payload, 2000, form._replace(model=other))


def test_version_1_has_no_later_kind():
    with pytest.raises(DamagedError, match="kind"):
        decode_block(bytes([6, 0]), 10, BlockFormat(1, Layout(8000, 1, "16"), choose_model("rnn", 8000)))
