"""The command line. Only this package prints or exits."""

import os


def main() -> None:
    # Before NumPy loads: OpenBLAS would start a thread for each core, which coding never uses.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from rnnadpcm.cli.program import run

    run()
