"""The signals that end a command in good order."""

import signal


def ending_signals() -> list[signal.Signals]:
    """Under nohup, a hang-up is to be ignored."""
    ignores_hangup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if ignores_hangup else [signal.SIGHUP])]
