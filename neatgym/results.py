"""What a run gives back."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from neatgym.policy import Policy
    from neatgym.settings import Settings


class Generation(NamedTuple):
    """One row of the history. It holds no clock time, so a seed always gives the same rows."""

    generation: int
    best: float
    mean: float
    champion: float
    """The champion's fitness so far: on the validation seeds, unless the task is deterministic."""
    species: int
    population: int
    nodes: float
    """Mean hidden nodes in a genome."""
    links: float
    """Mean enabled links in a genome."""
    evaluations: int
    steps: int
    episodes: int
    """The most that a genome played."""


@dataclass(frozen=True)
class Result:
    solved: bool
    steps: int
    """Environment steps played, those of validation and testing included."""
    seconds: float
    test_returns: list[float] = field(repr=False)
    """The policy's returns on seeds that the run never met."""
    policy: "Policy"
    history: list[Generation] = field(repr=False)
    settings: "Settings" = field(repr=False)
    route: str
    run: Path | None
    """The run's folder, if it has one."""

    @property
    def generations(self) -> int:
        return len(self.history)

    @property
    def evaluations(self) -> int:
        return self.history[-1].evaluations

    @property
    def best_fitness(self) -> float:
        return max(row.best for row in self.history)

    @property
    def test_mean(self) -> float | None:
        return statistics.fmean(self.test_returns) if self.test_returns else None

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
            "route",
        )
        return {name: getattr(self, name) for name in names} | {"run": self.run and str(self.run)}
