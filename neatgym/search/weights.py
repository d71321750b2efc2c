"""The seam for weights: what each link of a bred structure weighs."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import Structure
from neatgym.evaluation.candidates import Candidates
from neatgym.evaluation.strategy import Strategy
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.mutation import Mutator
from neatgym.networks.activation import Plasticity
from neatgym.rollouts.recorders import Recorder

_GONE = {
    "practise": "develop(candidates, lab), and return candidates._replace(genomes=...)",
    "plasticity": "develop(candidates, lab), and return candidates._replace(plasticity=...)",
    "describe": "develop(candidates, lab), and return candidates._replace(formula=self.your_method)",
    "nominee": "nominate, in a neatgym.Search",
}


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
    restarts: int
    """The last `restarts` children start again, with a new structure and standard normal weights."""

    @property
    def weights(self) -> np.ndarray:
        """A writable view of the link weights of all children but the elites."""
        return self.children.links["weight"][self.children.link_starts[self.elites] :]


class Lab(Protocol):
    """What `Weights.develop` can do with a generation before it is scored."""

    generation: int
    elites: int
    """The first `elites` genomes must stay as they are."""
    mutator: Mutator

    @property
    def rng(self) -> np.random.Generator: ...

    def mutate(self, genomes: Genomes, copies: np.ndarray | None = None) -> Genomes:
        """One more round of the run's mutations, on all but the elites.

        With `copies`, the genomes stay as they are, and a mutated copy of each at those indices follows them.
        """

    def play(
        self,
        genomes: Genomes,
        recorder: Recorder,
        plasticity: Plasticity | None = None,
        only: np.ndarray | None = None,
    ) -> list[Any]:
        """All but the elites, or `only` some, play one episode from the same start. Returns their records."""


class Weights(Strategy):
    """Sets `genomes.links["weight"]`, in place. Each genome's own payload, if any, goes in `state`."""

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        if cls.develop is Weights.develop and (gone := [name for name in _GONE if hasattr(cls, name)]):
            raise NeatgymError(f"{cls.__name__}.{gone[0]} would never be called: write {_GONE[gone[0]]}")

    def start(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """Give the first generation its weights."""
        genomes.links["weight"] = rng.standard_normal(len(genomes.links))

    def adopt(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """After `start`, the first generation has become copies of a saved policy. Vary all but one."""
        name = (self.setup.settings.weights or {})["name"]
        raise NeatgymError(
            f"the weights {name!r} can't start from a saved policy, which holds only its network"
        )

    def vary(self, brood: Brood, rng: np.random.Generator) -> None:
        """Give the children their weights."""
        raise NotImplementedError

    def structure(self, structure: Structure) -> Structure:
        """The rates of structural mutation for the coming brood."""
        return structure

    def develop(self, candidates: Candidates, lab: Lab) -> Candidates:
        """The generation as it is to be scored: trained, or with a plasticity or formulas.

        Its genes are inherited.
        """
        return candidates
