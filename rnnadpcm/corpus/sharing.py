"""How files are shared out among workers."""

_FILE_WEIGHT = 1 << 14
"""A file weighs its bytes and this, which keeps a batch to 64 files."""
_BATCH_WEIGHT = 1 << 20
_LARGE_FILE_BYTES = 1 << 21
_SHARES_A_WORKER = 4


def weight_of(size: int) -> int:
    return size + _FILE_WEIGHT


def batch_weight(total: int, workers: int) -> int:
    """Where there is little to share out, batches are small, so that the workers finish together."""
    return min(_BATCH_WEIGHT, total // (_SHARES_A_WORKER * max(1, workers)))


def is_large(size: int, total: int, workers: int) -> bool:
    """Whether a file would keep one worker busy long after the others."""
    return size > max(_LARGE_FILE_BYTES, total // (_SHARES_A_WORKER * workers))
