"""What fuzzing and hostile inputs have found."""

import numpy as np
import pytest
from golden.signals import runaway

import rnnadpcm
from rnnadpcm.format.block import BlockFormat, decode_block
from rnnadpcm.format.grids import FixedGrid, Kind
from rnnadpcm.format.model import choose_model
from rnnadpcm.format.range_reader import RangeReader
from rnnadpcm.format.replay import Replay
from rnnadpcm.settings import Layout


def test_no_stream_decodes_to_a_subnormal_constant():
    """Its samples and their checksum would depend on whether the process flushes such numbers to zero."""
    samples = np.full(100, 1e-40, np.float32)
    assert not rnnadpcm.decode(rnnadpcm.encode(samples, 8000))[0].any()
    with pytest.raises(rnnadpcm.DamagedError):
        payload = bytes([Kind.CONSTANT]) + samples[0].tobytes()
        decode_block(payload, 100, BlockFormat(1, Layout(8000, 1, "float"), choose_model("rnn", 8000)))


def test_the_scale_cannot_run_away_at_a_fixed_rate(speech):
    """The step follows the scale and the scale the step, so a model that always stretches it could reach infinity."""
    assert np.isfinite(Replay(runaway(), FixedGrid(2).quantizer(), 2000).advance(RangeReader(b""))).all()
    rnnadpcm.encode(speech[:2000], 8000, model=runaway(), bits=2, verify=True)
