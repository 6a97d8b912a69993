"""An ADPCM speech codec whose predictor is a recurrent network that learns while it codes.

`encode` and `decode` work on bytes; `write`, `read` and `info` on paths and file objects.
"""

from typing import TYPE_CHECKING

from rnnadpcm.errors import (
    AudioError,
    AudioWarning,
    DamagedError,
    Error,
    FileError,
    SettingsError,
    StreamError,
    UnsupportedError,
)
from rnnadpcm.version import __version__

__all__ = [
    "AudioError",
    "AudioWarning",
    "DamagedError",
    "Error",
    "FileError",
    "Info",
    "SettingsError",
    "StreamError",
    "UnsupportedError",
    "__version__",
    "decode",
    "encode",
    "info",
    "read",
    "write",
]

if TYPE_CHECKING:
    from rnnadpcm.api.arrays import Info, decode, encode, info, read, write
else:

    def __getattr__(name: str) -> object:
        # NumPy loads on first use, so that the command line can limit its threads beforehand.
        if name not in __all__:
            raise AttributeError(f"module 'rnnadpcm' has no attribute {name!r}")
        from rnnadpcm.api import arrays

        return globals().setdefault(name, getattr(arrays, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
