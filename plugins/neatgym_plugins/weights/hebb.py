"""Hebb's rule: a link grows stronger when the nodes at both its ends fire together."""

import operator
from typing import Annotated

import numpy as np
from pydantic import Field

import neatgym
from neatgym_plugins.weights.neat import Neat

_SLIDES_PASSES = 4
_LEARNED_WEIGHTS = neatgym.Recorder(operator.attrgetter("synapses"), steps=False)


class Hebb(Neat):
    """Weights are genes, and also learn at every step by Hebb's rule.

    The rule is Δw = `rate` × the sending node's value × the receiving node's value, within ±`limit`.
    """

    rate: Annotated[float, Field(gt=0, le=1e6)] = 0.0001
    """The learning rate. It acts at every step, so short episodes can take a higher one."""
    passes: Annotated[int, Field(ge=0, le=1000)] | None = None
    """How many training episodes a genome plays before it is scored. With 0 it learns while it is scored.

    Unset, it is 4, or 0 under `Evolution`, which has no episodes to train in and refuses more.
    """

    def check(self) -> None:
        super().check()
        if self.passes and not self.setup.has_task:
            raise neatgym.NeatgymError(
                f"weights.passes = {self.passes} needs a task to practise on, and ask and tell have none: "
                "leave it unset, and the weights learn as the networks step"
            )

    def structure(self, structure: neatgym.Structure) -> neatgym.Structure:
        # The passes do all the structural mutation.
        return structure.model_copy(update={"fixed": True}) if self._passes() else structure

    def develop(self, candidates: neatgym.Candidates, lab: neatgym.Lab) -> neatgym.Candidates:
        rule, genomes = neatgym.Plasticity(correlation=self.rate, limit=self.limit), candidates.genomes
        if not self._passes():
            return candidates._replace(plasticity=rule)
        for _ in range(self._passes()):
            genomes = lab.mutate(genomes)
            if learned := lab.play(genomes, _LEARNED_WEIGHTS, rule):
                synapses = np.concatenate(learned, dtype=learned[0].dtype)
                firsts = genomes.link_starts[lab.elites : -1].repeat([*map(len, learned)])
                genomes.links["weight"][firsts + synapses["gene"]] = synapses["weight"]
        return candidates._replace(genomes=genomes)

    def _passes(self) -> int:
        return _SLIDES_PASSES * self.setup.has_task if self.passes is None else self.passes
