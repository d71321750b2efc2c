"""What a run gives back."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from neatgym.core.display import Displayable
from neatgym.core.estimates import interval_of
from neatgym.core.settings import EvolutionSettings
from neatgym.evaluation.history import Generation
from neatgym.evaluation.species import Species, SpeciesHistory
from neatgym.networks.policy import Policy
from neatgym.search.search import Search


@dataclass(frozen=True)
class Result(Displayable):
    solved: bool
    steps: int
    """Environment steps played, those of validation and testing included."""
    seconds: float
    test_returns: list[float] = field(repr=False)
    """The policy's returns on seeds that the run never met."""
    policy: Policy
    history: list[Generation] = field(repr=False)
    settings: EvolutionSettings = field(repr=False)
    route: str
    run: Path | None
    """The run's folder, if it has one."""
    has_goal: bool
    """Whether the task has a test of "solved" at all."""
    search: Search = field(repr=False)
    """As the run left it, with any archive that it keeps."""
    _species: SpeciesHistory = field(repr=False)

    @property
    def species(self) -> list[Species]:
        """A row for each species in each generation."""
        return self._species.rows()

    @property
    def generations(self) -> int:
        return len(self.history)

    @property
    def evaluations(self) -> int:
        return self.history[-1].evaluations if self.history else 0

    @property
    def best_fitness(self) -> float | None:
        """None if the time limit came before any generation was whole."""
        return max((row.best for row in self.history), default=None)

    @property
    def test_mean(self) -> float | None:
        return statistics.fmean(self.test_returns) if self.test_returns else None

    @property
    def test_interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of `test_mean`.

        One episode gives none, unless the task is deterministic.
        """
        return interval_of(self.test_returns, getattr(self.settings, "deterministic", False))

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        names = (
            "solved",
            "generations",
            "evaluations",
            "steps",
            "seconds",
            "best_fitness",
            "test_mean",
            "test_interval",
            "route",
        )
        return {name: getattr(self, name) for name in names} | {"run": self.run and str(self.run)}
