"""The seam for fitness: from episodes to scores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.evaluation.history import Generation
from neatgym.evaluation.scores import total
from neatgym.evaluation.strategy import Strategy
from neatgym.rollouts.jobs import CUT, Cutoff, Numbers, Records
from neatgym.rollouts.wrappers import REGISTERED_RETURN


class Episodes(Mapping[str, np.ndarray]):
    """What a fitness is given: a mapping from names to arrays shaped (genomes, episodes).

    The names are "return", "steps" and that of each number in the last step's `info`.
    """

    def __init__(
        self, numbers: Numbers, generation: int = 0, records: Records | None = None, reader: str = "fitness"
    ) -> None:
        # Copies, since the episodes are used again after a fitness has had them.
        self._numbers = {
            name: values.copy() for name, values in numbers.items() if name not in (REGISTERED_RETURN, CUT)
        }
        self._reader = reader
        self.generation = generation
        """The generation that is being scored, from 0. An older champion is scored again as of this one."""
        self.records = records or {}
        """What the recorders made of each episode. Only `score` is given them."""

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            raise NeatgymError(
                f"the {self._reader} reads {name!r}, but this task's episodes have only: {', '.join(self)}"
            )
        return self._numbers[name]

    def __contains__(self, name: object) -> bool:
        return name in self._numbers

    def get(self, name: str, default: Any = None) -> Any:
        return self._numbers.get(name, default)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __or__(self, other: Mapping[str, np.ndarray]) -> Numbers:
        return {**self, **other}

    def copy(self) -> Numbers:
        return dict(self)


class Fitness(Strategy):
    """The strategy that turns episodes into scores. A plain function of `Episodes` will do as well."""

    @property
    def objectives(self) -> tuple[str, ...]:
        """The names of the columns of `score`, if it has several."""
        return ()

    def cutoff(self, history: Sequence[Generation]) -> Cutoff | None:
        """Where the coming generation's episodes may end early.

        Validation and tests always play whole ones.
        """
        return None

    def score(self, episodes: Episodes) -> np.ndarray:
        """Finite scores shaped (genomes,) or (genomes, objectives). Higher is better."""
        raise NotImplementedError

    def merit(self, episodes: Episodes) -> np.ndarray:
        """The one number for each genome that decides races, the champion and the history.

        By default it is the sum of the objectives of `score`. It is also called on a few genomes at a time,
        so override it if `score` changes `state`.
        """
        return total(np.asarray(self.score(episodes)))


def fitness_from(function: Callable[[Episodes], Any]) -> type[Fitness]:
    class FromFunction(Fitness):
        def score(self, episodes: Episodes) -> np.ndarray:
            return function(episodes)

    FromFunction.__doc__ = function.__doc__
    return FromFunction
