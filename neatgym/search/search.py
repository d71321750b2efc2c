"""The seam for the search itself: what to try next, given the scores so far."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.evaluation.strategy import Strategy
from neatgym.genomes.genomes import Genomes
from neatgym.search.mutation import Mutation
from neatgym.search.selection import Selection
from neatgym.search.weights import Weights


class Parts(NamedTuple):
    """The strategies that the user chose for a search to be built from."""

    selection: Selection | None
    """The run's `Selection`, if the search's `parts` name one."""
    weights: Weights | None
    """The run's `Weights`, likewise."""
    mutations: Mapping[str, Mutation]
    """Each `Mutation` by its name, in the order in which they act."""


class Search(Strategy):
    """The strategy that proposes each generation's candidates, and learns from their scores.

    After `start`, each generation calls `ask`, `nominate` and `tell`, in that order.
    """

    parts: ClassVar[tuple[str, ...]] = ()
    """Which of "selection" and "weights" it is built from.

    A user who chooses another is told that it has none.
    """

    @property
    def handles_objectives(self) -> bool:
        """Whether a fitness may have several columns."""
        return False

    def start(self, parts: Parts, ancestor: Genomes | None, rng: np.random.Generator) -> None:
        """Prepare the first generation.

        With `start_from`, it should descend from the one genome in `ancestor`.
        """
        raise NotImplementedError

    def ask(self, rng: np.random.Generator) -> Candidates:
        """The `Candidates` to score: about `population` of them. `resume` may change that number."""
        raise NotImplementedError

    def nominate(self, evaluation: Evaluation) -> Sequence[int]:
        """The candidates that challenge the champion: by default, the best.

        In a task with chance, each costs validation episodes.
        """
        return [evaluation.best]

    def tell(
        self, candidates: Candidates, evaluation: Evaluation, rng: np.random.Generator
    ) -> np.ndarray | None:
        """Learn from the scores. A search that forms species returns each candidate's, for the history."""
        raise NotImplementedError
