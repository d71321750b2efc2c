"""The GP paper's selection."""

from typing import Annotated

import numpy as np
from pydantic import Field

from neatgym_plugins.selection.ranked import Ranked

_LEAST_ENTRANTS = 2


class Tournament(Ranked):
    """Each parent wins a tournament among a random `share` of the population.

    The best entrant wins with the probability `win`, or else the next best does with the same, and so on.
    """

    share: Annotated[float, Field(gt=0, le=1)] = 0.06
    win: Annotated[float, Field(ge=0.5, le=1)] = 0.7

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        entrants = max(_LEAST_ENTRANTS, round(self.share * self.setup.settings.population))
        place = np.minimum(rng.geometric(self.win, count), entrants)
        # The k-th lowest of n uniform numbers is Beta(k, n + 1 - k). Drawing entrants would be quadratic.
        return rng.beta(place, entrants + 1 - place)
