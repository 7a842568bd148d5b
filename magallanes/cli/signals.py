"""Ctrl-C and SIGTERM."""

import shlex
import signal
import sys
from collections.abc import Callable

RESUMABLE = 3


def on_signal(stop: Callable[[str], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stop(signal.Signals(received).name))


class SignalReceived(BaseException):
    """A signal came while no run was under way, so there is nothing to finish."""

    def __str__(self) -> str:
        return f"Stopped by {self.args[0]}.\nContinue with: {shlex.join(['magallanes', *sys.argv[1:]])}"


def unwind(name: str) -> None:
    raise SignalReceived(name)
