"""HyperNEAT: a second evolved network, the CPPN, gives every weight of the first."""

from typing import Annotated

import numpy as np
from pydantic import Field, PrivateAttr

import neatgym
from neatgym_plugins.weights.neat import Neat


class Cppn(neatgym.Weights):
    """An evolved network gives each link's weight from the positions of its ends, (x1, y1) and (x2, y2)."""

    activations: list[neatgym.ActivationName] = Field(
        ["sine", "gauss", "algebraic", "linear", "abs"], min_length=1
    )
    hidden: Annotated[int, Field(ge=0, le=1000)] = 3
    spread: Annotated[float, Field(gt=0, le=30)] = 2.0
    scale: Annotated[float, Field(gt=0, le=1e6)] = 3.0

    _cppns: neatgym.Companions = PrivateAttr()

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        structure = neatgym.Structure(activations=self.activations, hidden=[self.hidden] * (self.hidden > 0))
        weights = Neat(spread=self.spread, focus=0, bias_caution=0)
        self._cppns = neatgym.Companions(self, 4, 1, structure, weights)
        self._weigh(genomes)

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        self._cppns.breed(brood, rng)
        self._weigh(brood.children)

    def _weigh(self, genomes: neatgym.Genomes) -> None:
        ends = self.setup.layout.link_ends(genomes)
        outputs = self._cppns.networks().activate_each(ends, genomes.link_counts)
        genomes.links["weight"] = self.scale * outputs[:, 0]
