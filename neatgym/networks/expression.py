"""From genomes to networks: find what the outputs depend on, and put it in firing order."""

from typing import NamedTuple

import numpy as np

from neatgym.core.jit import kernel, subkernel
from neatgym.genomes.functions import Function
from neatgym.genomes.genomes import Genomes, find_node, links_of, nodes_of
from neatgym.genomes.layout import Layout
from neatgym.genomes.models import STATIC
from neatgym.networks import blocks, cells
from neatgym.networks.activation import ABSENT, CELL, SYNAPSE, UNIT, Phenotypes, Plasticity, Uniform

_NONE = -1
_NO_CELLS, _NO_ADDRESSES = np.empty(0, CELL), np.empty((0, 2), np.int64)


class _Scratch(NamedTuple):
    """Working space for one genome. Each node's incoming links form a linked list."""

    first_link: np.ndarray
    next_link: np.ndarray
    source_node: np.ndarray
    """For each link, its source's index among the genome's nodes, or `_NONE` for a sensor."""
    cursor: np.ndarray
    path: np.ndarray
    order: np.ndarray
    node_unit: np.ndarray
    sensor_unit: np.ndarray


def express(genomes: Genomes, layout: Layout, plasticity: Plasticity | None) -> Phenotypes:
    size, links = genomes.size, len(genomes.links)
    most_units = size + len(genomes.nodes) + min(links, size * layout.inputs)
    starts = np.zeros((3, size + 1), np.int64)
    phenotypes = Phenotypes(
        starts[0],
        np.empty(most_units, UNIT),
        starts[1],
        np.empty(links, SYNAPSE),
        starts[2, :size],
        np.empty((size, layout.modules, layout.module_width), np.int32),
        np.array(plasticity or (), np.float64),
        np.zeros(most_units),
        _NO_CELLS,
    )
    most_links = genomes.link_counts.max()
    room = max(most_links, genomes.node_counts.max(), layout.inputs + 1)
    neurons, known = layout.neurons, vars(layout.neurons)
    dynamic = neurons.kind != STATIC or neurons.substeps > 1
    while True:
        # Functions are compiled as they turn up, and their addresses are kept for later generations.
        addresses = known.get("addresses", _NO_ADDRESSES)
        space = np.zeros((len(_Scratch._fields), room), np.int64)
        missing, needs_cells = _express_all(genomes, layout.inputs, dynamic, addresses, space, phenotypes)
        if missing == _NONE:
            break
        known["addresses"] = np.vstack([addresses, (missing, neurons.find("activation", missing).address)])
    if most_links >= blocks.LEAST_SYNAPSES:
        blocks.form(phenotypes)
    if neurons.functions and neurons.functions[0].address and not dynamic:
        _specialise(phenotypes, neurons.functions[0])
    return cells.with_cells(phenotypes, genomes, neurons) if needs_cells else phenotypes


def _specialise(phenotypes: Phenotypes, first: Function) -> None:
    """Where every neuron has the first activation, and no other engine is needed, its own fires them."""
    addresses, biases = phenotypes.units["activation"], phenotypes.unit_starts[:-1]
    alike = np.add.reduceat(addresses[: phenotypes.unit_starts[-1]] == first.address, biases, dtype=np.int64)
    uniform = (alike == np.diff(phenotypes.unit_starts) - phenotypes.sensor_counts) & (addresses[biases] == 0)
    if uniform.any():
        addresses[biases[uniform]] = Uniform(first.code).address


@kernel
def _express_all(
    genomes: Genomes,
    inputs: int,
    dynamic: bool,
    addresses: np.ndarray,
    space: np.ndarray,
    phenotypes: Phenotypes,
) -> tuple[int, bool]:
    """Returns a gene that `addresses` lacks, or `_NONE`; and whether any network needs cells.

    Each that does has a 1 in place of its engine's address.
    """
    any_cells = False
    scratch = _Scratch(space[0], space[1], space[2], space[3], space[4], space[5], space[6], space[7])
    for genome in range(len(phenotypes.outputs)):
        links, nodes, outputs = (
            links_of(genomes, genome),
            nodes_of(genomes, genome),
            phenotypes.outputs[genome],
        )
        units = phenotypes.units[phenotypes.unit_starts[genome] :]
        synapses = phenotypes.synapses[phenotypes.synapse_starts[genome] :]
        needs_cells = _list_incoming(links, nodes, inputs, scratch) or dynamic
        order = scratch.order[: _order_neurons(nodes, inputs + 1 + outputs.size, scratch)]
        sensors = _place_sensors(links, order, inputs, scratch, units)
        synapse_count = _place_neurons(links, nodes, order, sensors, scratch, units, synapses)
        units[0].activation, any_cells = needs_cells, any_cells or needs_cells
        missing = _look_up(units[sensors : sensors + len(order)], addresses)
        if missing != _NONE:
            return missing, any_cells
        for output in range(outputs.size):
            node = find_node(nodes, inputs + 1 + output)
            outputs.flat[output] = ABSENT if node < 0 else scratch.node_unit[node]
        for unit in range(sensors):
            scratch.sensor_unit[units[unit].node] = 0
        phenotypes.sensor_counts[genome] = sensors
        phenotypes.unit_starts[genome + 1] = phenotypes.unit_starts[genome] + sensors + len(order)
        phenotypes.synapse_starts[genome + 1] = phenotypes.synapse_starts[genome] + synapse_count
    return _NONE, any_cells


@subkernel
def _look_up(neurons: np.ndarray, addresses: np.ndarray) -> int:
    """Put addresses in place of the activations' genes. Returns a gene that has none."""
    for neuron in neurons:
        gene, row = np.int64(neuron.activation), 0
        while row < len(addresses) and addresses[row, 0] != gene:
            row += 1
        if row == len(addresses):
            return int(gene)
        neuron.activation = addresses[row, 1]
    return _NONE


@subkernel
def _list_incoming(links: np.ndarray, nodes: np.ndarray, inputs: int, scratch: _Scratch) -> bool:
    """Returns whether the genome has an aggregation or a parameter."""
    special = False
    for node in range(len(nodes)):
        scratch.first_link[node] = scratch.node_unit[node] = _NONE
        special |= nodes[node].aggregation != 0
    for index in range(len(links) - 1, -1, -1):
        link = links[index]
        special |= link.source < 0
        if link.enabled and link.source >= 0:
            target = find_node(nodes, link.target)
            scratch.next_link[index], scratch.first_link[target] = scratch.first_link[target], index
            scratch.source_node[index] = _NONE if link.source <= inputs else find_node(nodes, link.source)
    return special


@subkernel
def _order_neurons(nodes: np.ndarray, first_hidden: int, scratch: _Scratch) -> int:
    """Depth first from the outputs. A node follows all its sources, but for those that close a loop."""
    count = 0
    for root in range(len(nodes)):
        if nodes[root].id >= first_hidden or scratch.node_unit[root] != _NONE:
            continue
        top = 0
        scratch.path[0], scratch.cursor[0], scratch.node_unit[root] = root, scratch.first_link[root], 0
        while top >= 0:
            link = scratch.cursor[top]
            if link == _NONE:
                scratch.order[count] = scratch.path[top]
                count, top = count + 1, top - 1
                continue
            scratch.cursor[top], source = scratch.next_link[link], scratch.source_node[link]
            if source != _NONE and scratch.node_unit[source] == _NONE:
                top += 1
                scratch.path[top], scratch.cursor[top] = source, scratch.first_link[source]
                scratch.node_unit[source] = 0
    return count


@subkernel
def _place_sensors(
    links: np.ndarray, order: np.ndarray, bias: int, scratch: _Scratch, units: np.ndarray
) -> int:
    units[0].node, units[0].activation, count = bias, 0, 1
    for node in order:
        link = scratch.first_link[node]
        while link != _NONE:
            source = links[link].source
            if source < bias and scratch.sensor_unit[source] == 0:
                scratch.sensor_unit[source], units[count].node, units[count].activation = count, source, 0
                count += 1
            link = scratch.next_link[link]
    for position in range(len(order)):
        scratch.node_unit[order[position]] = count + position
    return count


@subkernel
def _place_neurons(
    links: np.ndarray,
    nodes: np.ndarray,
    order: np.ndarray,
    sensors: int,
    scratch: _Scratch,
    units: np.ndarray,
    synapses: np.ndarray,
) -> int:
    count = 0
    for position in range(len(order)):
        node = order[position]
        link = scratch.first_link[node]
        while link != _NONE:
            synapse, source = synapses[count], scratch.source_node[link]
            synapse.source = (
                scratch.sensor_unit[links[link].source] if source < 0 else scratch.node_unit[source]
            )
            synapse.weight, synapse.gene = links[link].weight, link
            count, link = count + 1, scratch.next_link[link]
        unit = units[sensors + position]
        unit.node, unit.end, unit.activation = nodes[node].id, count, nodes[node].activation
        unit.shared, unit.followers = 0, 0
    return count
