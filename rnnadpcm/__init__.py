"""An ADPCM speech codec whose predictor is a trained recurrent network over adaptive linear filters.

`encode` and `decode` work on bytes; `write`, `read`, `open` and `info` on paths and file objects.
`Encoder` and `Decoder` take their input a piece at a time.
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
    "Decoder",
    "Encoder",
    "Error",
    "FileError",
    "Info",
    "Reader",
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
    from rnnadpcm.api.live import Decoder, Encoder
    from rnnadpcm.api.reader import Reader
    from rnnadpcm.api.reader import open as open
else:
    # `open` is not in __all__, where it would hide the built-in one from `import *`.
    _MODULES = dict.fromkeys(__all__, "arrays") | {"Reader": "reader", "open": "reader"}
    _MODULES |= {"Decoder": "live", "Encoder": "live"}

    def __getattr__(name: str) -> object:
        # NumPy loads on first use, so that the command line can limit its threads beforehand.
        if name not in _MODULES:
            raise AttributeError(f"module 'rnnadpcm' has no attribute {name!r}")
        from importlib import import_module

        return globals().setdefault(name, getattr(import_module(f"rnnadpcm.api.{_MODULES[name]}"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULES})
