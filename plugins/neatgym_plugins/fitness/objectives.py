from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym


class Objectives(neatgym.Fitness):
    """Several scores at once, for goals that conflict. The champion is still chosen by its return."""

    # A race by return would drop the genomes at the ends of the front.
    defaults: ClassVar[Mapping[str, Any]] = {"selection": "nsga2", "racing": False}

    of: list[str] = Field(["return", "-steps"], min_length=2, max_length=16)
    """The objectives: `return`, `steps` or numbers from an episode's last `info`. A minus asks for less."""

    @property
    def objectives(self) -> tuple[str, ...]:
        return tuple(self.of)

    def score(self, episodes: neatgym.Episodes) -> np.ndarray:
        columns = (-episodes[name[1:]] if name.startswith("-") else episodes[name] for name in self.of)
        return np.column_stack([column.mean(axis=1) for column in columns])

    def merit(self, episodes: neatgym.Episodes) -> np.ndarray:
        return episodes["return"].mean(axis=1)
