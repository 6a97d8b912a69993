"""Fuzzes the parser of FLAC frames, the reader of their plans, and the archiving of whole FLAC files.

An input's first byte chooses among those three, and its second the samples that the frames or the plan go with.
"""

import contextlib
import io
import sys

from fuzzing import GOLDEN, assert_comes_back, compile_for_every_rate, fuzz, original_of, rnnadpcm, short_streams

from rnnadpcm.audio.compressed.flac import read_metadata
from rnnadpcm.audio.lookahead import Lookahead
from rnnadpcm.audio.metadata.model import Metadata
from rnnadpcm.encoder.source.flac import make_plan
from rnnadpcm.format.recipe.flac import write_frames

FRAMES, PLAN, FILE = range(3)
MADE_UP = 24
"""Runs of frames with random choices throughout, beside those that real encoders wrote."""


def frames_of(stream):
    file = original_of(stream)
    info, start = read_metadata(Metadata(), Lookahead.over(file), 0)
    return file[start:], rnnadpcm.read(stream, always_2d=True)[0], info.bits


def test_one(data):
    way, choice = data[:2].ljust(2, b"\0")
    _, samples, bits = RUNS[choice % len(RUNS)]
    if way == FILE:
        assert_comes_back(io.BytesIO(data[2:]))
        return
    with contextlib.suppress(rnnadpcm.DamagedError):
        frames, size, plan = (len(samples), None, data[2:]) if way == PLAN else make_plan(data[2:], samples, bits)
        written = write_frames(samples[:frames], plan)
        assert size in (None, len(written))


def seeds():
    for choice, run in enumerate(RUNS):
        yield bytes([FRAMES, choice]) + run[0]
        yield bytes([PLAN, choice]) + make_plan(*run)[2]
    yield from (bytes([FILE, 0]) + file for file in FILES)


if __name__ == "__main__":
    sys.path.append(str(GOLDEN.parent))
    from golden.flac_frames import made_up

    FILES = [original_of(path) for path in short_streams("flac-*")]
    RUNS = [*map(frames_of, short_streams("flac-*")), *map(made_up, range(MADE_UP))]
    compile_for_every_rate()
    fuzz(test_one, seeds())
