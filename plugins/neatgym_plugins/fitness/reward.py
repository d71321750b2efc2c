"""The return, shaped if need be."""

from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym


class Reward(neatgym.Fitness):
    """The mean return of a genome's episodes, with any bonus that you add."""

    scale: neatgym.Positive = 1.0
    """A factor on the whole fitness, which changes its units."""
    bonus: dict[str, float] = Field(default_factory=dict)
    """Adds numbers from an episode's last `info`, each times a factor, as in `fitness.bonus={coins=5}`."""
    bonus_generations: Annotated[int, Field(ge=1)] | None = None
    """The bonus ends after this many generations. Unset, it never does."""

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        ended = self.bonus_generations is not None and episodes.generation >= self.bonus_generations
        bonuses = [] if ended else [factor * episodes[name] for name, factor in self.bonus.items()]
        return self.scale * sum(bonuses, episodes["return"]).mean(axis=1)
