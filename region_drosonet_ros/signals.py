"""The signals that end a command in good order."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


def ending_signals() -> list[signal.Signals]:
    """Under nohup, a hang-up is to be ignored."""
    ignores_hangup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if ignores_hangup else [signal.SIGHUP])]


@contextmanager
def deferred_endings() -> Iterator[None]:
    """For a step that must not be broken off halfway."""
    arrived: list[int] = []
    handlers = {
        n: signal.signal(n, lambda number, _: arrived.append(number)) for n in ending_signals()
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for each in arrived:
            signal.raise_signal(each)
