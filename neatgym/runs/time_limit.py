"""How a run's `minutes` are shared among its stages. Each figure is a deadline by `clock.now`."""

import math
from typing import NamedTuple

from neatgym.core import clock

_PREPARING = 0.25
"""The most that examining the env and measuring its inputs may take."""
_MOST_FOR_THE_TEST = 0.5
_CHOOSING = 0.6
"""Of the time that is kept for the real env."""
_GRACE_SECONDS = 0.4
# The limit holds to within 10% or 2 s, and the test may use up part of that.
_OVERRUN_SHARE, _OVERRUN_SECONDS = 0.05, 1.0


class TimeLimit(NamedTuple):
    began: float
    seconds: float
    """Infinite for a run without one."""
    final_share: float
    """What a search in a model keeps for the real env."""

    def preparing(self, share: float) -> float:
        """For so much of the preparation, from now."""
        return clock.now() + share * _PREPARING * max(self._end() - clock.now(), 0) + share * _GRACE_SECONDS

    def searching(self, test_seconds: float) -> float:
        """After this, no generation begins."""
        if self.seconds == math.inf:
            return math.inf
        return self._end() - (
            self.final_share * self.seconds or min(test_seconds, _MOST_FOR_THE_TEST * self.seconds)
        )

    def cutting(self, test_seconds: float) -> float:
        """A generation that lasts beyond this is given up."""
        return max(self.searching(test_seconds), clock.now()) + _GRACE_SECONDS

    def choosing(self) -> float:
        return self.began + self.seconds * (1 - self.final_share * (1 - _CHOOSING))

    def testing(self) -> float:
        overrun = max(_OVERRUN_SECONDS, _OVERRUN_SHARE * self.seconds)
        # A run that is resumed after its limit has only its test to play.
        return max(self._end() + overrun, clock.now() + overrun / 2)

    def _end(self) -> float:
        return self.began + self.seconds
