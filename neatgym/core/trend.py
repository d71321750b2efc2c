"""Whether a search still makes progress, at any sign and scale of fitness."""

import math
from typing import NamedTuple


class Trend(NamedTuple):
    """Tells when a search has stalled, at any sign and scale of fitness.

    It is four numbers, so a strategy can keep it in its `state`. Start with `Trend()`.
    """

    origin: float = math.nan
    """The first level of fitness."""
    mark: float = math.nan
    """The level at the last progress."""
    age: float = 0
    """Generations since the first level."""
    waited: float = 0
    """Generations since the last progress."""

    def after(self, level: float, share: float) -> Trend:
        """The trend one generation later. A level is progress if it adds `share` to all gained so far."""
        if math.isnan(self.origin):
            return Trend(level, level)
        if level - self.mark > share * (self.mark - self.origin):
            return Trend(self.origin, level, self.age + 1, 0)
        return Trend(self.origin, self.mark, self.age + 1, self.waited + 1)
