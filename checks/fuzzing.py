"""What the fuzzers share: bounds checks, a watch for NaN and infinity, and libFuzzer's limits."""

import contextlib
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
    import rnnadpcm.io.reading

    import rnnadpcm.api
    from rnnadpcm.format.replay import CODER, COMMON
    from rnnadpcm.runtime.loader import Library

GOLDEN = Path(__file__).parents[1] / "tests" / "golden"
# Atheris leaks the result of every comparison of arrays, so memory is limited for each input and not for the run.
LIMITS = ["-timeout=30", "-rss_limit_mb=0", "-max_len=8192", "-print_final_stats=1"]
MOST_GROWTH_KB = 200_000


def sealed(data, seed=0):
    return data + zlib.crc32(data, seed).to_bytes(4, "little")


def assert_finite(array):
    """Records are searched field by field."""
    for name in array.dtype.names or ():
        assert_finite(array[name])
    assert array.dtype.kind != "f" or np.isfinite(array).all(), "a kernel left NaN or infinity behind"


def watch_kernels():
    run = Library.run

    def run_and_look(library, name, *arrays):
        run(library, name, *arrays)
        if name in ("search", "replay", "estimate_errors"):
            for array in arrays:
                assert_finite(array)

    Library.run = run_and_look


def prove_bounds_checks():
    """With room for one context's tallies, the number coder steps outside them, though not outside their buffer."""
    coder, tallies = np.array([(1 << 62, 1 << 63, 0, 0)], CODER), np.zeros(1024, np.int32)
    with contextlib.suppress(IndexError):
        arrays = coder, np.zeros(16, np.uint8), np.zeros(1, np.int32), tallies[:2], np.ones(1, np.uint8)
        COMMON.run("code_numbers", *arrays)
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
    prove_bounds_checks()
    watch_kernels()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            test_one(seed)  # Compiles the kernels, which libFuzzer would take for a hang.
            Path(corpus, str(number)).write_bytes(seed)
        replaying = any(not argument.startswith("-") for argument in sys.argv[1:])
        atheris.Setup([sys.argv[0], *LIMITS, *sys.argv[1:], *([] if replaying else [corpus])], within_memory(test_one))
        atheris.Fuzz()
