"""The champion under ask and tell, where nothing can be validated but by asking the caller again."""

from collections.abc import Mapping, Sequence
from typing import Any

from neatgym.core.state import State, require
from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.evaluation.champion import Champion, Champions
from neatgym.genomes.layout import Layout

_FIRST_WAIT = 4


class LatestChampions(Champions):
    """The champion counts with the latest score that it was given, so luck and old rivals are forgotten.

    A search that doesn't keep it gives it no new score, so then it is handed out again, ever more rarely.
    """

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._absent = 0
        """Generations since its last score."""
        self._wait = _FIRST_WAIT
        """How many of those may pass.

        It is 0 once a champion that was handed out again has scored otherwise.
        """

    @property
    def is_due(self) -> bool:
        return 0 < self._wait <= self._absent

    def rescore(self, merit: float) -> None:
        self._absent, self._wait = -1, 2 * self._wait * (merit == self.current.merit)
        self.recent = [self.current._replace(merit=merit)]

    def consider(self, candidates: Candidates, evaluation: Evaluation, nominees: Sequence[int]) -> None:
        bar, self._absent = -float("inf"), self._absent + 1
        if self.recent:
            champion = self.recent[0]
            places = [] if candidates.ids is None else (candidates.ids == champion.id).nonzero()[0]
            if len(places):
                self._absent, bar = 0, evaluation.merit.item(places[0])
                if bar != champion.merit:
                    self.recent, self._wait = [champion._replace(merit=bar)], 0
            elif self._wait:
                bar = champion.merit
        if evaluation.merit[evaluation.best] > bar:
            self.recent, self._absent = [Champion.among(candidates, evaluation, evaluation.best)], 0

    def save(self) -> State:
        return super().save() | {"absent": self._absent, "wait": self._wait}

    def load(self, saved: Mapping[str, Any]) -> None:
        super().load(saved)
        self._absent, self._wait = int(saved["absent"]), int(saved["wait"])
        require(self._absent >= 0 <= self._wait, "its champion's age is out of range")
