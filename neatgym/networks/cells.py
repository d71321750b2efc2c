"""Neurons that do more than sum and activate: they have an aggregation, a response or a state."""

from typing import Any

import numpy as np

from neatgym.core.jit import kernel, subkernel
from neatgym.core.native import call
from neatgym.genomes import models
from neatgym.genomes.genomes import Genomes, find_node, links_of, nodes_of
from neatgym.genomes.models import PARAMETERS, RESPONSE
from neatgym.genomes.neurons import Neurons
from neatgym.networks.activation import CELL, Engine, Phenotypes, saturated, squash

_NONE = -1
_STEPS = models.instant, models.leaky, models.leaky_in_two_buffers, models.spiking
_INSTANT, _LEAKY, _, _SPIKING = range(len(_STEPS))
_instant, _leaky, _leaky_in_two_buffers, _spiking = map(subkernel, _STEPS)


def with_cells(phenotypes: Phenotypes, genomes: Genomes, neurons: Neurons) -> Phenotypes:
    """The networks whose bias has a 1 in place of an address get the engine."""
    cells, model = np.zeros(phenotypes.unit_starts[-1], CELL), neurons.model
    parameters, genes = np.zeros((len(cells), PARAMETERS)), np.zeros(len(cells), np.uint32)
    _read_genes(genomes, phenotypes, np.empty(genomes.node_counts.max(), np.int64), parameters, genes)
    cells["response"], cells["constants"] = (
        1 + parameters[:, 0],
        model.constants(parameters[:, 1:], neurons.time_step),
    )
    timing = _STEPS.index(model.step), model.synchronous, neurons.time_step, neurons.substeps
    biases = phenotypes.unit_starts[:-1]
    cells["constants"][biases], engines = timing, phenotypes.units["activation"]
    engines[biases[engines[biases] == 1]] = _ENGINE.address
    for gene in np.unique(genes[genes > 0]).tolist():
        function, users = neurons.find("aggregation", gene), genes == gene
        cells["aggregation"][users], cells["empty"][users] = function.address, function.empty
    return phenotypes._replace(cells=cells)


@kernel
def _read_genes(
    genomes: Genomes,
    phenotypes: Phenotypes,
    unit_of: np.ndarray,
    parameters: np.ndarray,
    aggregations: np.ndarray,
) -> None:
    for genome in range(len(phenotypes.outputs)):
        nodes, starts = nodes_of(genomes, genome), phenotypes.unit_starts
        for node in range(len(nodes)):
            unit_of[node] = _NONE
        for unit in range(starts[genome] + phenotypes.sensor_counts[genome], starts[genome + 1]):
            node = find_node(nodes, phenotypes.units[unit].node)
            unit_of[node], aggregations[unit] = unit, nodes[node].aggregation
        for link in links_of(genomes, genome):
            unit = unit_of[find_node(nodes, link.target)]
            if link.source < 0 and link.enabled and unit != _NONE:
                parameters[unit, RESPONSE - link.source] = link.weight


def _fire(
    units: np.ndarray, synapses: np.ndarray, values: np.ndarray, cells: np.ndarray, sensors: int
) -> float:
    """`values` gets what each shows."""
    model, synchronous, step, substeps = _four(cells[0].constants)
    neurons = range(np.uint64(sensors), np.uint64(len(units)))
    for unit in range(np.uint64(sensors)):
        cells[unit].signal = values[unit]
    cells[0].signal = 1.0
    for unit in neurons:
        cell = cells[unit]
        if values[0] == 0.0:
            cell.signal = cell.state[0] = cell.state[2] = cell.state[3] = 0.0
        cell.state[1] = 0.0
    values[0] = 1.0
    for _ in range(int(substeps)):
        first = np.uint32(0)
        for unit in neurons:
            cell, end = cells[unit], units[unit].end
            drive = _drive(cell, synapses, first, end, cells)
            arguments = _four(cell.state), _four(cell.constants), step
            if model == _SPIKING:
                state = _spiking(drive, *arguments)
            else:
                drive = squash(units[unit].activation, drive)
                if model == _INSTANT:
                    state = _instant(drive, *arguments)
                else:
                    state = (
                        _leaky(drive, *arguments)
                        if model == _LEAKY
                        else _leaky_in_two_buffers(drive, *arguments)
                    )
            cell.state[0], cell.state[1] = saturated(state[0]), saturated(state[1])
            cell.state[2], cell.state[3] = saturated(state[2]), saturated(state[3])
            if not synchronous:
                cell.signal = cell.state[0]
            first = end
        for unit in neurons:
            cells[unit].signal, values[unit] = cells[unit].state[0], cells[unit].state[1]
    return 0.0


@subkernel
def _four(numbers: np.ndarray) -> models.Four:
    return numbers[0], numbers[1], numbers[2], numbers[3]


@subkernel
def _drive(cell: Any, synapses: np.ndarray, first: int, end: int, cells: np.ndarray) -> float:
    """The bias stands apart from the aggregation and the response."""
    total, bias, count = 0.0, 0.0, 0
    for index in range(first, end):
        synapse = synapses[index]
        if synapse.source == 0:
            bias += synapse.weight
        elif cell.aggregation == 0:
            total += synapse.weight * cells[synapse.source].signal
        elif count < len(cells):
            cells[count].term = synapse.weight * cells[synapse.source].signal
            count += 1
    if cell.aggregation != 0:
        total = call(cell.aggregation, (cells.term[:count],)) if count else cell.empty  # type: ignore[attr-defined]
    return saturated(bias + cell.response * total)


_ENGINE = Engine(_fire)
