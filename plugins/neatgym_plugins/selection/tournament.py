"""Tournament selection."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from neatgym_plugins.selection.ranked import Ranked

_LEAST_ENTRANTS = 2


class Tournament(Ranked):
    """Each parent is the winner of a tournament among genomes drawn at random, with replacement.

    Only the order of the fitnesses counts, and ties are broken at random. The winner's rank is drawn straight
    from its distribution, so a tournament of 6,000 costs as much as one of 6.
    """

    share: Annotated[float, Field(gt=0, le=1)] = 0.06
    """The share of the population that enters a tournament. At least two genomes do."""
    win: ClassVar[float] = 0.7
    """The chance that the best entrant wins. If it doesn't, the next best has the same chance, and so on."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        entrants = max(_LEAST_ENTRANTS, round(self.share * self.setup.settings.population))
        place = np.minimum(rng.geometric(self.win, count), entrants)
        # The k-th lowest of n uniform numbers is Beta(k, n + 1 - k). Drawing entrants would be quadratic.
        return rng.beta(place, entrants + 1 - place)
