"""Streams that were once written decode to the same samples for ever. After a release, a failure here is a bug in the
code: the files in golden/ and the models do not change.
"""

import os
import platform
import shutil
import subprocess
import sys

import pytest
from golden.verify import GOLDEN, frozen_files, hashes_of, name_of, recorded_hashes

import rnnadpcm
from rnnadpcm.format import block, grids, smoother

STREAMS = sorted(GOLDEN.glob("*.rna"))
PLAINEST_CPU = "x86-64" if platform.machine().lower() in ("x86_64", "amd64") else "generic"


def verify(*arguments, folder=GOLDEN, **environment):
    command = [sys.executable, folder / "verify.py", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("path", frozen_files(), ids=name_of)
def test_hash(path):
    recorded = {name: digest for name, digest in recorded_hashes().items() if name.partition(":")[0] == name_of(path)}
    assert hashes_of(path) == recorded


def test_on_a_cpu_with_no_optional_features():
    done = verify(RNNADPCM_CPU=PLAINEST_CPU)
    assert done.returncode == 0, done.stdout + done.stderr


def test_with_bounds_checks():
    done = verify(RNNADPCM_BOUNDS_CHECKS="1")
    assert done.returncode == 0, done.stdout + done.stderr


def test_with_subnormal_numbers_flushed_to_zero():
    done = verify("--flush-to-zero")
    assert done.returncode == 0, done.stdout + done.stderr


def test_other_samples_and_missing_streams_are_noticed(tmp_path):
    folder = shutil.copytree(GOLDEN, tmp_path / "golden")
    (folder / "fixed-4.rna").replace(folder / "fixed-5.rna")
    done = verify(folder=folder)
    assert done.returncode == 1
    assert done.stdout.splitlines()[:-1] == [
        "fixed-4.rna: missing",
        "fixed-5.rna: its hash is not the one in hashes.txt",
    ]


def test_short_streams_cover_format_1(monkeypatch):
    kinds, depths, smoothers, models, fixed_bits, exact_segments = set(), set(), set(), set(), set(), set()
    split, read, estimate = block._split_channels, block.read_channel, smoother.estimate

    def note_kinds(*arguments):
        kinds.update(data[0] for data in split(*arguments))
        return split(*arguments)

    def note_depth(data, frames, stop, depth, *rest):
        depths.add(depth)
        return read(data, frames, stop, depth, *rest)

    def note_smoother(trace, quantizer, count, choice):
        smoothers.add(choice)
        exact_segments.add(quantizer.steps.min() == quantizer.unit < quantizer.steps.max())
        return estimate(trace, quantizer, count, choice)

    monkeypatch.setattr(block, "_split_channels", note_kinds)
    monkeypatch.setattr(block, "read_channel", note_depth)
    monkeypatch.setattr(smoother, "estimate", note_smoother)
    for path in STREAMS:
        info = rnnadpcm.info(path)
        if info.frames * info.channels <= 6000:
            rnnadpcm.read(path)
            models.add(info.model)
            fixed_bits.update([info.value] * (info.mode == "bits"))
    assert kinds == set(range(grids.Kind.BANDED))
    assert depths == {"16", "24", "float"}
    assert smoothers == {0, 1, 2, 3}
    assert models == {"rnn-8k", "rnn-16k", "paper", "custom"}
    assert fixed_bits == set(grids.FIXED_LEVELS)
    assert True in exact_segments
