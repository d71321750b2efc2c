"""The simplest selection that works."""

from typing import Annotated

import numpy as np
from pydantic import Field

from neatgym_plugins.selection.ranked import Ranked


class Truncation(Ranked):
    """The best genomes mate, all with the same chances. Ties are broken at random."""

    survival: Annotated[float, Field(gt=0, le=1)] = 0.2
    """The share of the population that mates."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        population = self.setup.settings.population
        survivors = max(1, round(self.survival * population))
        return (rng.integers(survivors, size=count) + 0.5) / population
