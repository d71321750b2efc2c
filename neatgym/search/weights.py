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
    """The last generation."""
    fitness: np.ndarray
    """The parents' fitness."""
    species: np.ndarray | None
    """The parents' species, if the selection forms any."""
    children: Genomes
    """The new one, with the elites first."""
    fitter: np.ndarray
    """For each child, the index of its fitter parent. Index an array in `state` with it to pass that on."""
    other: np.ndarray
    """For each child, the index of its other parent."""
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
    """The generation's number, from 0."""
    elites: int
    """The first `elites` genomes must stay as they are."""
    mutator: Mutator
    """It hands out innovation numbers and node ids."""

    @property
    def rng(self) -> np.random.Generator:
        """The source of chance for `develop`."""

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
    """The strategy that sets `genomes.links["weight"]`, in place.

    Whatever else it keeps for each genome, such as a formula or a step size, goes in `state`.
    """

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        if cls.develop is Weights.develop and (gone := [name for name in _GONE if hasattr(cls, name)]):
            raise NeatgymError(f"{cls.__name__}.{gone[0]} would never be called: write {_GONE[gone[0]]}")

    def start(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """Give the first generation its weights: by default, standard normal ones."""
        genomes.links["weight"] = rng.standard_normal(len(genomes.links))

    def adopt(self, genomes: Genomes, rng: np.random.Generator) -> None:
        """Vary all but the first of `genomes`, which are copies of the policy that the run starts from.

        It is called after `start`. By default, `start_from` is refused.
        """
        name = (self.setup.settings.weights or {})["name"]
        raise NeatgymError(
            f"the weights {name!r} can't start from a saved policy, which holds only its network"
        )

    def vary(self, brood: Brood, rng: np.random.Generator) -> None:
        """Give the children of a `Brood` their weights."""
        raise NotImplementedError

    def structure(self, structure: Structure) -> Structure:
        """The rates of structural mutation for the coming brood."""
        return structure

    def develop(self, candidates: Candidates, lab: Lab) -> Candidates:
        """The `Candidates` as they are to be scored: trained in the `Lab`, or with a plasticity or formulas.

        Their genes, trained or not, are what children inherit.
        """
        return candidates
