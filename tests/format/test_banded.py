"""A banded channel with wrong bytes is refused in one line, whatever they are."""

import contextlib

import numpy as np
import pytest

from rnnadpcm.encoder.spans import SpanCoder
from rnnadpcm.errors import StreamError
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.container.fields import Fields
from rnnadpcm.format.grids import Kind
from rnnadpcm.format.model import choose_model
from rnnadpcm.settings import Layout, Settings


@pytest.mark.parametrize("rate", [8000, 48000])
def test_changed_bytes_give_finite_samples_or_a_refusal(speech, rate):
    rng, form = np.random.default_rng(rate), BlockFormat(2, Layout(rate, 1, "16"), choose_model("rnn", 8000))
    quiet = np.rint(rng.normal(0, 1, rate))
    samples = np.float32(np.concatenate([speech[9000:10000].repeat(rate // 8000), quiet, np.zeros(rate // 8)]) / 32768)
    payload = SpanCoder(form.layout, Settings(effort=1), form.model).prepare(samples[:, None], 0)()[0].payload
    assert payload[0] == Kind.BANDED
    body = Fields(payload[5:], "")
    body.sized(), body.sized()
    lists = 5 + body.position

    for place in [*rng.integers(5, lists, 30), *rng.integers(lists, lists + 24, 120)]:
        changed = bytearray(payload)
        changed[place] ^= int(rng.integers(1, 256))
        # An excerpt has no checksum, so whatever was decoded comes back.
        with contextlib.suppress(StreamError):
            assert np.isfinite(decode_block(bytes(changed), len(samples), form, stop=len(samples) - 1)).all()
    with pytest.raises(StreamError):
        decode_block(payload[:lists], len(samples), form)
