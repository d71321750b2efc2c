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
    """What a run gives back. A notebook shows it as its figures, its learning curve and its network."""

    solved: bool
    """Whether the champion passed the task's test of "solved"."""
    steps: int
    """The environment steps played, those of validation and testing included.

    The few that examine the environment and measure its inputs before the run aren't counted.
    """
    seconds: float
    """How long the run took, without compiling and without the time for which it lay stopped."""
    test_returns: list[float] = field(repr=False)
    """The policy's returns on seeds that the run never met."""
    policy: Policy
    """The champion: the best network found."""
    history: list[Generation] = field(repr=False)
    """A `Generation` for each generation."""
    settings: EvolutionSettings = field(repr=False)
    """Every setting, with the defaults filled in."""
    route: str
    """The back end that played the episodes, such as "fused" or "plain"."""
    run: Path | None
    """The run's folder, if it has one."""
    has_goal: bool
    """Whether the task has a test of "solved" at all."""
    search: Search = field(repr=False)
    """The search as the run left it, with any archive that it keeps."""
    _species: SpeciesHistory = field(repr=False)

    @property
    def species(self) -> list[Species]:
        """A `Species` for each species in each generation."""
        return self._species.rows()

    @property
    def generations(self) -> int:
        """How many generations were played."""
        return len(self.history)

    @property
    def evaluations(self) -> int:
        """How many genomes were scored, counting each again in every generation that it lived."""
        return self.history[-1].evaluations if self.history else 0

    @property
    def best_fitness(self) -> float | None:
        """The highest fitness in any generation, or None if time ran out in the first.

        Where episodes have chance in them it is partly luck, so judge a run by `test_mean`.
        """
        return max((row.best for row in self.history), default=None)

    @property
    def test_mean(self) -> float | None:
        """The test score: the mean of `test_returns`, or None if there are none."""
        return statistics.fmean(self.test_returns) if self.test_returns else None

    @property
    def test_interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of `test_mean`.

        One episode gives none, unless the task is deterministic.
        """
        return interval_of(self.test_returns, getattr(self.settings, "deterministic", False))

    def summary(self) -> dict[str, Any]:
        """The main figures as a dict, which is what `--json` prints."""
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
