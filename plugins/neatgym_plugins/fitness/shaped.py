from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym


class Shaped(neatgym.Fitness):
    """The mean return plus a `bonus` of so many times each number that it names, for some `generations`."""

    bonus: dict[str, float] = Field(default_factory=dict)
    generations: Annotated[int, Field(ge=1)] | None = None

    def check(self) -> None:
        if self.generations and getattr(self.setup.settings, "deterministic", False):
            raise neatgym.NeatgymError(
                "fitness.generations needs a task that isn't deterministic: a deterministic one never scores "
                "its champion again, which would keep its bonus"
            )

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        self.state["scored"] = np.array(self.state.get("scored", 0) + 1)
        return self.merit(episodes)

    def merit(self, episodes: neatgym.Episodes) -> np.ndarray:
        earned = episodes["return"]
        if self.generations is None or self.state.get("scored", 0) <= self.generations:
            earned = earned + sum(factor * episodes[name] for name, factor in self.bonus.items())
        return earned.mean(axis=1)
