"""Whether a search still makes progress, at any sign and scale of fitness."""

import math
from typing import NamedTuple


class Trend(NamedTuple):
    """It is four numbers, so a strategy can keep it in its `state`."""

    origin: float = math.nan
    mark: float = math.nan
    """The first level, and the one at the last progress."""
    age: float = 0
    waited: float = 0
    """Generations since the first level, and since the last progress."""

    def after(self, level: float, share: float) -> Trend:
        """A level is progress if it adds `share` to all that was gained so far."""
        if math.isnan(self.origin):
            return Trend(level, level)
        if level - self.mark > share * (self.mark - self.origin):
            return Trend(self.origin, level, self.age + 1, 0)
        return Trend(self.origin, self.mark, self.age + 1, self.waited + 1)
