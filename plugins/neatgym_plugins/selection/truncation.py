"""The simplest selection that works."""

from typing import Annotated

import numpy as np
from pydantic import Field

from neatgym_plugins.selection.ranked import Ranked


class Truncation(Ranked):
    """The best `survival` of the population mate, all with the same chances."""

    survival: Annotated[float, Field(gt=0, le=1)] = 0.2

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        population = self.setup.settings.population
        survivors = max(1, round(self.survival * population))
        return (rng.integers(survivors, size=count) + 0.5) / population
