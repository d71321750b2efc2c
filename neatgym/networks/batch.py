"""A population's networks, run as one batch."""

import numpy as np
from numpy.typing import ArrayLike

from neatgym.core.errors import NeatgymError
from neatgym.core.jit import kernel, subkernel
from neatgym.genomes.genomes import Genomes, starts_of, take_spans
from neatgym.genomes.layout import Layout
from neatgym.networks.activation import Network, Phenotypes, Plasticity, activate, learn, network_at
from neatgym.networks.expression import express


class Networks:
    """A network for each genome, all run in one call."""

    def __init__(
        self,
        genomes: Genomes,
        layout: Layout,
        plasticity: Plasticity | None = None,
        scaling: np.ndarray | None = None,
    ) -> None:
        self.inputs, self.outputs = layout.inputs, layout.outputs
        self.genomes, self.layout, self.plasticity, self.scaling = genomes, layout, plasticity, scaling
        self.phenotypes = express(genomes, layout, plasticity)
        self._running: Phenotypes | None = None

    def __len__(self) -> int:
        return len(self.phenotypes.outputs)

    def activate(self, rows: ArrayLike) -> np.ndarray:
        """Show every network the same rows: from (rows, inputs) to (population, rows, outputs).

        Each row starts with no memory.
        """
        table = self._checked(rows, None)
        outputs = np.empty((len(self), len(table), self.outputs))
        activate_rows(self.phenotypes, table, False, outputs)
        return outputs

    def activate_each(self, rows: ArrayLike, counts: ArrayLike) -> np.ndarray:
        """Show each network rows of its own: from (rows, inputs) to (rows, outputs).

        The first network gets the first `counts[0]` rows, and so on.
        """
        table, shares = self._checked(rows, None), np.asarray(counts, np.int64)
        if shares.shape != (len(self),) or shares.min() < 0 or shares.sum() != len(table):
            raise NeatgymError(f"counts must share the {len(table)} rows out among {len(self)} networks")
        outputs = np.empty((len(table), self.outputs))
        _activate_spans(self.phenotypes, table, starts_of(shares), outputs)
        return outputs

    def step(self, observations: ArrayLike) -> np.ndarray:
        """Show each network one row: from (population, inputs) to (population, outputs).

        Memory is kept until `reset`.
        """
        table = self._checked(observations, len(self))
        if self._running is None:
            self._running = fresh_copy(self.phenotypes)
        outputs = np.empty((len(self), self.outputs))
        _step_all(self._running, table, outputs)
        return outputs

    def links_in_use(self) -> tuple[np.ndarray, np.ndarray]:
        """The links that the outputs depend on.

        Returns their indices in `genomes.links`, and where each network's share of those begins.
        """
        starts = self.phenotypes.synapse_starts
        genes = self.phenotypes.synapses["gene"][: starts[-1]]
        return self.genomes.link_starts[:-1].repeat(np.diff(starts)) + genes, starts

    def reset(self) -> None:
        """Forget the activations that `step` kept, and anything that plastic weights learned."""
        self._running = None

    def _checked(self, values: ArrayLike, rows: int | None) -> np.ndarray:
        table = np.array(values, np.float64, order="C")
        if table.ndim != 2 or table.shape[1] != self.inputs or rows not in (None, len(table)):
            raise NeatgymError(f"expected the shape ({rows or 'rows'}, {self.inputs}), but got {table.shape}")
        if not np.isfinite(table).all():
            row, column = np.argwhere(~np.isfinite(table))[0]
            raise NeatgymError(f"input {column} of row {row} is {table[row, column]}; inputs must be finite")
        return table


def fresh_copy(phenotypes: Phenotypes) -> Phenotypes:
    """The same networks with state of their own, as at the start of an episode."""
    synapses = phenotypes.synapses.copy() if len(phenotypes.rule) else phenotypes.synapses
    return phenotypes._replace(
        synapses=synapses, values=np.zeros(len(phenotypes.values)), cells=phenotypes.cells.copy()
    )


def take(phenotypes: Phenotypes, indices: np.ndarray) -> Phenotypes:
    """Fresh copies of the networks at `indices`."""
    unit_starts, units = take_spans(phenotypes.unit_starts, phenotypes.units, indices)
    synapse_starts, synapses = take_spans(phenotypes.synapse_starts, phenotypes.synapses, indices)
    counts, outputs = phenotypes.sensor_counts[indices], phenotypes.outputs[indices]
    cells = (
        take_spans(phenotypes.unit_starts, phenotypes.cells, indices)[1]
        if len(phenotypes.cells)
        else phenotypes.cells
    )
    return Phenotypes(
        unit_starts,
        units,
        synapse_starts,
        synapses,
        counts,
        outputs,
        phenotypes.rule,
        np.zeros(len(units)),
        cells,
    )


@kernel
def activate_rows(phenotypes: Phenotypes, rows: np.ndarray, learning: bool, outputs: np.ndarray) -> None:
    for index in range(len(outputs)):
        network = network_at(phenotypes, index)
        for row in range(len(rows)):
            _activate_afresh(network, rows[row], outputs[index, row])
            if learning:
                learn(network)


@kernel
def _activate_spans(
    phenotypes: Phenotypes, rows: np.ndarray, starts: np.ndarray, outputs: np.ndarray
) -> None:
    for index in range(len(starts) - 1):
        network = network_at(phenotypes, index)
        for row in range(starts[index], starts[index + 1]):
            _activate_afresh(network, rows[row], outputs[row])


@subkernel
def _activate_afresh(network: Network, inputs: np.ndarray, outputs: np.ndarray) -> None:
    network.values[0] = 0.0
    for unit in range(network.sensor_count, len(network.values)):
        network.values[unit] = 0.0
    activate(network, inputs, outputs)


@kernel
def _step_all(phenotypes: Phenotypes, observations: np.ndarray, outputs: np.ndarray) -> None:
    for index in range(len(outputs)):
        network = network_at(phenotypes, index)
        activate(network, observations[index], outputs[index])
        learn(network)
