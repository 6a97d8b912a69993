"""Decodes golden streams, by default all of them, and compares them with their recorded hashes. It takes minutes.

cd tests && python -m reference_decoder [STREAM...]
"""

import hashlib
import sys
from pathlib import Path

from . import InvalidStream, NeedsNewerRelease, decode

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
STREAMS = sorted(GOLDEN.rglob("*.rna"))


def name_of(path):
    return path.resolve().relative_to(GOLDEN).as_posix()


def recorded_hashes(path):
    """The hash of the samples is under "", and that of a source file under "file"."""
    lines = map(str.split, path.with_name("hashes.txt").read_text().splitlines())
    return {name.partition(":")[2]: digest for digest, name in lines if name.partition(":")[0] == name_of(path)}


def hashes_of(contents):
    parts = {"": contents.samples, "file": contents.source_file}
    return {name: hashlib.sha256(part).hexdigest() for name, part in parts.items() if part is not None}


def fault_in(path):
    try:
        return None if hashes_of(decode(path.read_bytes())) == recorded_hashes(path) else "another hash"
    except (InvalidStream, NeedsNewerRelease) as error:
        return str(error)


def main(paths):
    faults = 0
    for path in paths:
        fault = fault_in(path)
        faults += bool(fault)
        print(f"{name_of(path)}: {fault or 'matches'}", flush=True)
    print(f"{len(paths) - faults} of {len(paths)} match")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]] or STREAMS))
