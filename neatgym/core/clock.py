"""The clock of a run's time limit. It stands still while numba compiles, which happens once an install."""

import math
import time

from numba.core import event


class _Stopped(event.Listener):
    """Adds up the time for which the clock stood."""

    seconds = since = 0.0
    depth = 0

    def on_start(self, _: event.Event) -> None:
        self.since = self.since if self.depth else time.monotonic()
        self.depth += 1

    def on_end(self, _: event.Event) -> None:
        if self.depth == 1:
            self.seconds += time.monotonic() - self.since
        self.depth -= 1


_stopped = _Stopped()
event.register("numba:compile", _stopped)


def now() -> float:
    return (_stopped.since if _stopped.depth else time.monotonic()) - _stopped.seconds


def run_out() -> None:
    """Make every deadline in this process pass, so that a worker stops playing."""
    _stopped.seconds = -math.inf
