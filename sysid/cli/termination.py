"""Signals that ask the process to end, as an exception, so that scratch files and workers are cleared away."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Terminated(KeyboardInterrupt):
    """Whatever cleans up after Ctrl-C does so after this too."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.status = 128 + number  # as a shell reports a process that the signal ended


@contextmanager
def stoppable() -> Iterator[None]:
    """Raise `Terminated` on SIGTERM or SIGHUP. One that is ignored, as under nohup, or handled is left alone."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number in _SIGNALS if in_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _terminate)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _terminate(number: int, frame: FrameType | None) -> None:
    cleaning_up = isinstance(sys.exc_info()[1], Terminated | GeneratorExit)  # `timeout` sends its signal twice
    if not cleaning_up:
        raise Terminated(number)
