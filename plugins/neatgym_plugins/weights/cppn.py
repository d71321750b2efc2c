"""HyperNEAT: a second evolved network, the CPPN, gives every weight of the first."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import neatgym
from neatgym_plugins.weights.neat import Neat


class Cppn(neatgym.Weights):
    """HyperNEAT: a second evolved network gives each link's weight from the positions of its two ends.

    That network is the genome's compositional pattern-producing network, or CPPN. CPPNs mate as their genomes
    do, grow at the default rates, and get their own weights as under `neat`. The structure that they weight
    grows too, unless `structure.fixed` is set. A saved policy holds only the resulting weights.
    """

    activations: list[neatgym.ActivationName] = Field(
        ["sine", "gauss", "algebraic", "linear", "abs"], min_length=1
    )
    """A CPPN's nodes start with the first, and mutate among all."""
    hidden: Annotated[int, Field(ge=0, le=1000)] = 3
    """The number of hidden nodes in a first CPPN."""
    spread: ClassVar[float] = 2.0
    """The size of a CPPN's first weights, as under `neat`."""
    scale: ClassVar[float] = 3.0
    """A weight is this times the CPPN's output, which lies within ±1 under the default `activations`."""
    threshold: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """An output nearer to 0 than this gives the weight 0, and the others are stretched to fill the gap."""

    _breeder: neatgym.Breeder = PrivateAttr()
    _weights: Neat = PrivateAttr()

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        structure = neatgym.Structure(activations=self.activations, hidden=[self.hidden] * (self.hidden > 0))
        settings = self.setup.settings.model_copy(update={"structure": structure, "recurrent": False})
        setup = neatgym.Setup(settings, neatgym.Layout.for_run((4,), 1, structure))
        self._weights = Neat(spread=self.spread, focus=0, bias_caution=0).serving(setup)
        self._breeder = neatgym.Breeder(setup, {"neat": neatgym.NeatMutation().serving(setup)})
        cppns = self._breeder.found(genomes.size, rng)
        self._weights.start(cppns, rng)
        self._weigh(genomes, cppns)

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> None:
        """The CPPNs mate as their genomes did."""
        cppns, elites = neatgym.Genomes(**self.state), brood.elites
        if cppns.size != brood.parents.size:
            raise neatgym.NeatgymError("the checkpoint is damaged: it lacks a CPPN for each genome")
        couples = brood.fitter[elites:], brood.other[elites:]
        parents = neatgym.Parents(brood.fitter[:elites], *couples, brood.species, brood.restarts)
        self._breeder.mutator.count_from(cppns)
        self._weigh(brood.children, self._breeder.breed(cppns, parents, brood.fitness, self._weights, rng))

    def load(self, saved: Mapping[str, Any]) -> None:
        arrays = (saved[name] for name in neatgym.Genomes._fields)
        self.state.update(neatgym.saved_genomes(arrays, self._weights.setup.layout)._asdict())

    def _weigh(self, genomes: neatgym.Genomes, cppns: neatgym.Genomes) -> None:
        self.state.update(cppns._asdict())
        networks = neatgym.Networks(cppns, self._weights.setup.layout)
        outputs = networks.activate_each(self.setup.layout.link_ends(genomes), genomes.link_counts)
        beyond = outputs[:, 0] - outputs[:, 0].clip(-self.threshold, self.threshold)
        genomes.links["weight"] = self.scale / (1 - self.threshold) * beyond
