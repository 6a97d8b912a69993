"""FLAC frames of every shape that RFC 9639 allows are written again bit for bit, and no bytes can do harm."""

import random
import subprocess
from contextlib import suppress

import numpy as np
import pytest
from conftest import needs
from golden.flac_frames import made_up, made_up_file

from rnnadpcm import DamagedError
from rnnadpcm.encoder.source.flac import make_plan
from rnnadpcm.format.recipe.flac import write_frames


@pytest.mark.parametrize("seed", range(60))
def test_any_valid_frames_are_written_again(seed):
    data, samples, bits = made_up(seed)
    frames, size, plan = make_plan(data + b"TAG", samples, bits)
    assert (frames, size) == (len(samples), len(data))
    assert write_frames(samples, plan) == data


@needs("flac")
@pytest.mark.parametrize("seed", range(8))
def test_the_made_up_frames_are_valid(seed):
    assert subprocess.run(["flac", "--test", "--silent", "-"], input=made_up_file(seed)).returncode == 0


def test_a_plan_stops_at_the_last_whole_frame():
    data, samples, bits = made_up(1)
    cuts = {make_plan(data[:cut], samples, bits)[:2] for cut in range(0, len(data), 7)}
    cuts |= {make_plan(data, samples[:cut], bits)[:2] for cut in range(0, len(samples), 7)}
    assert len(cuts) == 3
    for frames, size in cuts:
        assert write_frames(samples[:frames], make_plan(data[:size], samples, bits)[2]) == data[:size]


def mangled(rng, data):
    data = bytearray(data)
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    return bytes(data)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_frames_never_pass_for_whole(seed):
    (data, samples, bits), rng = made_up(seed), random.Random(seed)
    for _ in range(60):
        damaged = mangled(rng, data)
        with suppress(DamagedError):
            assert write_frames(samples, make_plan(damaged, samples, bits)[2]) != damaged


@pytest.mark.parametrize("seed", range(10))
def test_damaged_plans_and_wrong_samples_are_refused(seed):
    (data, samples, bits), rng = made_up(seed), random.Random(seed)
    plan, refusals = make_plan(data, samples, bits)[2], 0
    for _ in range(100):
        try:
            write_frames(samples, mangled(rng, plan))
        except DamagedError:
            refusals += 1
    assert refusals > 50
    for wrong in samples[:-1], np.concatenate([samples, samples[:1]]), samples + 2, samples * np.nan:
        with pytest.raises(DamagedError):
            write_frames(wrong, plan)
