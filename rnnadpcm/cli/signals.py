"""What the signals that ask a process to end do to this one."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

_NUMBERS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Stopped(BaseException):
    """Outputs are cleared away as this rises."""


@contextmanager
def stopping() -> Iterator[None]:
    """A signal unwinds the body, and then ends the process. One that is ignored, as under nohup, stays so."""
    for number in _NUMBERS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _stop)
    try:
        yield
    except _Stopped as stopped:
        # Dying of the signal stops a shell's loop too, and does not wait for running kernels.
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
        sys.exit(128 + stopped.args[0])


@contextmanager
def deferred(notify: Callable[[], None]) -> Iterator[None]:
    """Within `stopping`: signals only call `notify`, and the first takes effect after the body."""
    received: list[int] = []

    def remember(number: int, frame: FrameType | None) -> None:
        received.append(number)
        notify()

    ours = [number for number in _NUMBERS if signal.getsignal(number) is _stop]
    for number in ours:
        signal.signal(number, remember)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, _stop)
        if received:
            _stop(received[0], None)


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    # A closing terminal and timeout(1) signal twice, and the second must not cut the clearing up short.
    for other in _NUMBERS:
        signal.signal(other, signal.SIG_IGN)
    raise _Stopped(number)
