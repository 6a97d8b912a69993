"""What the fuzzers share: bounds checks, a watch for NaN and infinity, and libFuzzer's limits."""

import contextlib
import io
import os
import resource
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import atheris
import numpy as np

os.environ["RNNADPCM_BOUNDS_CHECKS"] = "1"

with atheris.instrument_imports(include=["rnnadpcm"]):
    import rnnadpcm.api.arrays
    import rnnadpcm.api.live
    import rnnadpcm.audio.compressed.opening
    import rnnadpcm.audio.metadata.id3
    import rnnadpcm.decoder.source_metadata
    import rnnadpcm.decoder.stored
    import rnnadpcm.files.archiving
    from rnnadpcm.encoder.waveform.noise_plan import FIT_FILTERS
    from rnnadpcm.files.coding import EncodeOptions
    from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions, decode_file
    from rnnadpcm.files.encoding import encode_file
    from rnnadpcm.files.jobs import Running
    from rnnadpcm.format.kernels.memory import TURN
    from rnnadpcm.format.model import RNN_FROM_HZ
    from rnnadpcm.runtime.loader import Kernel
    from rnnadpcm.settings import make_settings

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"
# Atheris leaks the result of every comparison of arrays, so memory is limited for each input and not for the run.
LIMITS = ["-timeout=30", "-rss_limit_mb=0", "-max_len=8192", "-print_final_stats=1"]
MOST_GROWTH_KB = 200_000
MOST_ADDRESS_BYTES = 8 << 30
"""This also stops an allocation that is too large to be measured afterwards."""
ONE_THREAD = Running(threads=1)


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def short_streams(pattern="*"):
    return [path for path in sorted(GOLDEN.rglob(f"{pattern}.rna")) if not path.name.startswith("long")]


def original_of(stream):
    decode_file(stream, file := io.BytesIO(), DecodeOptions(ORIGINAL), ONE_THREAD)
    return file.getvalue()


def compile_for_every_rate():
    """A mutated rate chooses another model, whose kernels would take so long to compile as to pass for a hang."""
    for rate in RNN_FROM_HZ.values():
        for mode in {"lossless": True, "effort": 1}, {"tune": "snr"}, {}:
            rnnadpcm.encode(np.sin(np.arange(3000.0) ** 1.5), max(rate, 8000), verify=True, **mode)


def assert_comes_back(file):
    """Whatever a file holds, a lossless stream gives it back."""
    encode_file(file, stream := io.BytesIO(), EncodeOptions(make_settings(lossless=True, effort=1)), ONE_THREAD)
    assert original_of(io.BytesIO(stream.getvalue())) == file.getvalue()


def sealed(data, seed=0):
    return data + zlib.crc32(data, seed).to_bytes(4, "little")


def assert_finite(array):
    """Records are searched field by field."""
    for name in array.dtype.names or ():
        assert_finite(array[name])
    assert array.dtype.kind != "f" or np.isfinite(array).all(), "a kernel left NaN or infinity behind"


def watch_kernels():
    run = Kernel.__call__

    def run_and_look(kernel, *arrays):
        run(kernel, *arrays)
        # FLAC's kernels have megabytes of scratch memory that is never set.
        for array in () if "flac" in kernel.module else arrays:
            if array.dtype != TURN:  # Nor is this, until it is used.
                assert_finite(array)

    Kernel.__call__ = run_and_look


def prove_bounds_checks():
    """Given too few correlations, the filter's fit steps outside them, though not outside their buffer."""
    with contextlib.suppress(IndexError):
        FIT_FILTERS(np.ones(17)[:5], np.zeros(16), np.zeros(1))
        sys.exit("the bounds checks are off")


def within_memory(test_one):
    def test_and_measure(data):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        test_one(data)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < MOST_GROWTH_KB, "a large allocation"

    return test_and_measure


def fuzz(test_one, seeds):
    """Run libFuzzer with the command line's options, or on the files that it names."""
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", rnnadpcm.AudioWarning)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_ADDRESS_BYTES, MOST_ADDRESS_BYTES))
    prove_bounds_checks()
    watch_kernels()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            test_one(seed)  # Compiles the kernels, which libFuzzer would take for a hang.
            Path(corpus, str(number)).write_bytes(seed)
        replaying = any(not argument.startswith("-") for argument in sys.argv[1:])
        atheris.Setup([sys.argv[0], *LIMITS, *sys.argv[1:], *([] if replaying else [corpus])], within_memory(test_one))
        atheris.Fuzz()
