"""How long work reports how far it is. Nothing is shown unless a listener is set, as the command line does."""

from collections.abc import Callable

Listener = Callable[[str, float], None]
_listener: Listener | None = None


def listen(listener: Listener | None) -> None:
    global _listener
    _listener = listener


def report(task: str, share: float) -> None:
    """`share` of `task` is done, from 0 to 1. Report 1 when it ends."""
    if _listener:
        _listener(task, share)
