"""The command line. Only this package prints or exits."""

import gc
import os


def main() -> None:
    # Before NumPy loads: OpenBLAS would start a thread for each core, which coding never uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Start-up makes many objects and no garbage. Fewer searches for it save a tenth of a short run.
    gc.set_threshold(100_000)
    from rnnadpcm.cli.program import run

    run()
