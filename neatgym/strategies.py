"""The three seams. A strategy is called once a generation, with arrays for the whole population."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from pydantic import PrivateAttr

from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.layout import Layout
from neatgym.neural.activation import Plasticity
from neatgym.scores import total
from neatgym.settings import EvolutionSettings, Model, Structure

Episodes = Mapping[str, np.ndarray]
""""return", "steps" and each number in the last step's info, shaped (genomes, episodes)."""


class Setup(NamedTuple):
    """The run that a strategy serves."""

    settings: EvolutionSettings
    layout: Layout
    has_task: bool
    """False under `Evolution`, where the caller scores the networks and nothing can be played."""


class Strategy(Model):
    """Declare settings as typed fields, and keep all that must outlive a generation in `state`."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    """Run settings that suit this strategy. The task's and the user's own go first."""

    _state: dict[str, np.ndarray] = PrivateAttr(default_factory=dict)
    _setup: Setup = PrivateAttr()

    @property
    def state(self) -> dict[str, np.ndarray]:
        """Arrays of numbers, which are saved with the checkpoint and put back on `resume`."""
        return self._private("_state")

    @property
    def setup(self) -> Setup:
        return self._private("_setup")

    def _private(self, name: str) -> Any:
        # Pydantic's own look-up of a private attribute costs as much as breeding ten genomes.
        return self.__pydantic_private__[name]  # type: ignore[index]

    def check(self) -> None:
        """Called before the run. Raise `NeatgymError` with the reason if `self.setup` can't be served."""


class Parents(NamedTuple):
    """The next generation, as indices into this one: first the elites, then one child for each couple."""

    elites: np.ndarray
    """Genomes that survive unchanged."""
    first: np.ndarray
    second: np.ndarray
    """The same as `first` for a child with one parent."""
    species: np.ndarray | None = None
    """The species of each genome in this generation, if the selection forms any."""
    reborn: int = 0
    """So many of the last children start again, with a new structure."""
    challenger: int | None = None
    """The best genome of a second search, beside the best one's. It too may challenge the champion."""


class Selection(Strategy):
    """Decides who survives and who mates."""

    handles_objectives: ClassVar[bool] = False
    """Whether `fitness` may be shaped (genomes, objectives)."""

    def select(self, genomes: Genomes, fitness: np.ndarray, rng: np.random.Generator) -> Parents:
        """Elites and couples that add up to `genomes.size`. Higher is better, at any sign and scale."""
        raise NotImplementedError


@dataclass(frozen=True)
class Brood:
    """A new generation whose structure is bred, and whose weights are still its parents'."""

    parents: Genomes
    fitness: np.ndarray
    """The parents' fitness."""
    species: np.ndarray | None
    """The parents' species, if the selection forms any."""
    children: Genomes
    fitter: np.ndarray
    """For each child, its fitter parent."""
    other: np.ndarray
    """For each child, its other parent."""
    elites: int
    """The first `elites` children are copies, and must stay so."""
    reborn: int
    """The last `reborn` children start again, with a new structure and standard normal weights."""

    @property
    def weights(self) -> np.ndarray:
        """A writable view of the link weights of all children but the elites."""
        return self.children.links["weight"][self.children.link_starts[self.elites] :]


class Lab(Protocol):
    """What `Weights.practise` can do with a generation before it is scored. Elites are spared."""

    def mutate(self, genomes: Genomes) -> Genomes:
        """One more round of structural mutation."""

    def learn(self, genomes: Genomes, plasticity: Plasticity) -> Genomes:
        """Play one episode each under `plasticity`, and keep the weights that it ends with."""

    def mend(self, genomes: Genomes, lead: float, tries: int, detectors: float) -> Genomes:
        """Mutate each genome so that it first acts otherwise about `lead` steps before its episode's end.

        The share `detectors` gain a node for that moment. The others get the best of `tries` of `mutate`.
        """


class Weights(Strategy):
    """Sets `genomes.links["weight"]`, in place. Each genome's own payload, if any, goes in `state`."""

    def start(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """Give the first generation its weights."""
        genomes.links["weight"] = rng.standard_normal(len(genomes.links))

    def adopt(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """After `start`, the first generation has become copies of a saved policy. Vary all but one."""
        name = self.setup.settings.weights["name"]
        raise NeatgymError(
            f"the weights {name!r} can't start from a saved policy, which holds only its network"
        )

    def vary(self, brood: Brood, rng: np.random.Generator) -> Genomes | None:
        """Give the children their weights. It may return copies of some of them to stand in for all."""
        raise NotImplementedError

    def structure(self, structure: Structure) -> Structure:
        """The rates of structural mutation for the coming brood."""
        return structure

    def practise(self, genomes: Genomes, lab: Lab) -> Genomes:
        """Train a generation before it is scored. What it learns is inherited."""
        return genomes

    def plasticity(self) -> Plasticity | None:
        """How weights change during a scored episode, and so in the saved policy."""
        return None

    def nominee(self) -> int | None:
        """A genome of the current generation that challenges the champion, whatever it scored."""
        return None

    def describe(self, genome: int) -> str | None:
        """A readable formula for the weights of one genome of the current generation."""
        return None


class Fitness(Strategy):
    """Turns episodes into scores. A plain function of `episodes` will do as well."""

    @property
    def objectives(self) -> tuple[str, ...]:
        """The names of the columns of `score`, if it has several."""
        return ()

    def score(self, episodes: Episodes) -> np.ndarray:
        """(genomes,) or (genomes, objectives). Higher is better."""
        raise NotImplementedError

    def merit(self, episodes: Episodes) -> np.ndarray:
        """One number a genome, by which races are run, the champion is chosen and the history is written.

        It is also called on a few genomes at a time, so override it if `score` changes `state`.
        """
        return total(np.asarray(self.score(episodes)))


def fitness_from(function: Callable[[Episodes], Any]) -> type[Fitness]:
    class FromFunction(Fitness):
        def score(self, episodes: Episodes) -> np.ndarray:
            return function(episodes)

    FromFunction.__doc__ = function.__doc__
    return FromFunction
