"""What all the neurons of a run or of a policy share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neatgym.core.errors import NeatgymError, unknown
from neatgym.core.settings import Structure
from neatgym.genomes import functions
from neatgym.genomes.functions import ACTIVATIONS, SUM, Activation, Function
from neatgym.genomes.models import MODELS, RESPONSE, STATIC, Model

_SPIKES_A_MILLISECOND = 0.1
"""The rate that stands for the highest action."""


@dataclass(frozen=True)
class Neurons:
    kind: str = STATIC
    time_step: float = MODELS[STATIC].time_step
    substeps: int = 1
    """Steps of the neurons for each observation."""
    functions: tuple[Function, ...] = field(default=(), compare=False)
    """What the names meant when it was made. A gene for any other is looked up among the plugins."""

    @staticmethod
    def of(structure: Structure) -> Neurons:
        kind, names = structure.neuron, (structure.activations, structure.aggregations)
        return Neurons.named(kind, structure.time_step, structure.substeps, *names)

    @staticmethod
    def named(
        kind: str,
        time_step: float | None,
        substeps: int | None,
        activations: Iterable[str],
        aggregations: Iterable[str],
    ) -> Neurons:
        if kind not in MODELS:
            raise NeatgymError(unknown("neuron", kind, MODELS))
        found = [functions.named("activation", name) for name in dict.fromkeys(activations)]
        found += [functions.named("aggregation", name) for name in dict.fromkeys(aggregations) if name != SUM]
        return Neurons(
            kind, time_step or MODELS[kind].time_step, substeps or MODELS[kind].substeps, tuple(found)
        )

    @property
    def model(self) -> Model:
        return MODELS[self.kind]

    @property
    def parameter_sources(self) -> np.ndarray:
        """The sources of the links that hold a neuron's evolved parameters."""
        return RESPONSE - 1 - np.arange(self.model.parameters)

    @property
    def span(self) -> tuple[float, float]:
        """The outputs that stand for the lowest and the highest action: those of the first activation."""
        if self.model.spikes:
            return 0.0, max(1.0, _SPIKES_A_MILLISECOND * self.time_step * self.substeps)
        return next((one.span for one in self.functions if isinstance(one, Activation)), (-1.0, 1.0))

    @property
    def within_one(self) -> bool:
        """Whether the outputs are known to stay within ±1."""
        known = all(one.name in ACTIVATIONS for one in self.functions if isinstance(one, Activation))
        return known and self.kind in (STATIC, "delayed", "ctrnn")

    def find(self, kind: str, gene: int) -> Any:
        own = (one for one in self.functions if one.kind == kind and one.gene == gene)
        if (found := next(own, None) or functions.with_gene(kind, gene)) is None:
            raise NeatgymError(f"a node has an unknown {kind} (one of your own needs its --plugin)")
        return found

    def names(self, nodes: np.ndarray, kind: str) -> list[str]:
        """Each node's activation or aggregation."""
        genes = nodes[kind].tolist()
        names = {
            gene: SUM if (kind, gene) == ("aggregation", 0) else self.find(kind, gene).name
            for gene in set(genes)
        }
        return [names[gene] for gene in genes]

    def __getstate__(self) -> dict[str, Any]:
        # Without what `expression` keeps here: addresses hold in one process only.
        return vars(replace(self))
