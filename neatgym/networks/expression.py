"""From genomes to networks: find what the outputs depend on, and put it in firing order."""

from typing import NamedTuple

import numpy as np

from neatgym.core.jit import kernel, subkernel
from neatgym.genomes.genomes import Genomes, find_node, links_of, nodes_of
from neatgym.genomes.layout import Layout
from neatgym.genomes.models import PARAMETERS, RESPONSE, STATIC
from neatgym.genomes.neurons import Neurons
from neatgym.networks import engines
from neatgym.networks.activation import ABSENT, CELL, SYNAPSE, UNIT, Phenotypes, Plasticity

_NONE = -1
_SHARED_FOR_A_BLOCK = 8
_SHARED_FOR_THE_ENGINE = 256
"""With fewer synapses than this in its blocks, a network gains nothing by them."""
_BLOCKS, _CELLS = 2**32, 2**32 + 1
"""The engines' keys among the addresses, beyond any activation's gene."""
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
    room = max(genomes.link_counts.max(), genomes.node_counts.max(), layout.inputs + 1)
    neurons, known = layout.neurons, vars(layout.neurons)
    dynamic = neurons.kind != STATIC or neurons.substeps > 1
    while True:
        # Functions are compiled as they turn up, and their addresses are kept for later generations.
        addresses = known.get("addresses", _NO_ADDRESSES)
        space = np.zeros((len(_Scratch._fields), room), np.int64)
        missing, needs_cells = _express_all(genomes, layout.inputs, dynamic, addresses, space, phenotypes)
        if missing == _NONE:
            return _with_cells(phenotypes, genomes, neurons) if needs_cells else phenotypes
        native = {_BLOCKS: engines.BLOCKS, _CELLS: engines.CELLS}.get(missing) or neurons.find(
            "activation", missing
        )
        known["addresses"] = np.vstack([addresses, (missing, native.address)])


def _with_cells(phenotypes: Phenotypes, genomes: Genomes, neurons: Neurons) -> Phenotypes:
    cells, model = np.zeros(phenotypes.unit_starts[-1], CELL), neurons.model
    parameters, genes = np.zeros((len(cells), PARAMETERS)), np.zeros(len(cells), np.uint32)
    _read_genes(genomes, phenotypes, np.empty(genomes.node_counts.max(), np.int64), parameters, genes)
    cells["response"], cells["constants"] = (
        1 + parameters[:, 0],
        model.constants(parameters[:, 1:], neurons.time_step),
    )
    timing = engines.STEPS.index(model.step), model.synchronous, neurons.time_step, neurons.substeps
    cells["constants"][phenotypes.unit_starts[:-1]] = timing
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
            if link.source < 0 and link.enabled and (unit := unit_of[find_node(nodes, link.target)]) != _NONE:
                parameters[unit, RESPONSE - link.source] = link.weight


@kernel
def _express_all(
    genomes: Genomes,
    inputs: int,
    dynamic: bool,
    addresses: np.ndarray,
    space: np.ndarray,
    phenotypes: Phenotypes,
) -> tuple[int, bool]:
    """Returns a key that `addresses` lacks, or `_NONE`; and whether any network needs cells."""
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
        units = units[: sensors + len(order)]
        any_cells |= needs_cells
        if needs_cells:
            units[0].activation = _CELLS
        elif (
            synapse_count >= _SHARED_FOR_THE_ENGINE
            and _form_blocks(units, synapses, sensors) >= _SHARED_FOR_THE_ENGINE
        ):
            units[0].activation = _BLOCKS
        if (missing := _look_up(units, sensors, addresses)) != _NONE:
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
def _look_up(units: np.ndarray, sensors: int, addresses: np.ndarray) -> int:
    """Put addresses in place of the keys that the neurons and the bias hold. Returns a key that has none."""
    for index in range(sensors - (units[0].activation != 0), len(units)):
        unit, row = units[index if index >= sensors else 0], 0
        key = np.int64(unit.activation)
        while row < len(addresses) and addresses[row, 0] != key:
            row += 1
        if row == len(addresses):
            return int(key)
        unit.activation = addresses[row, 1]
    return _NONE


@subkernel
def _form_blocks(units: np.ndarray, synapses: np.ndarray, sensors: int) -> int:
    """Returns how many synapses the blocks share."""
    leader, first, total = sensors, 0, 0
    while leader < len(units):
        shared, last = np.int64(units[leader].end) - first, leader
        while last + 1 < min(len(units), leader + engines.LANES):
            start, agreed = np.int64(units[last].end), 0
            most = min(shared, np.int64(units[last + 1].end) - start)
            # A shared source is read before any of the block fires.
            while agreed < most and synapses[start + agreed].source == synapses[first + agreed].source:
                if leader <= synapses[first + agreed].source < leader + engines.LANES:
                    break
                agreed += 1
            if agreed < max(_SHARED_FOR_A_BLOCK, shared // 2 * (last > leader)):
                break
            shared, last = agreed, last + 1
        if last > leader:
            units[leader].shared, units[leader].followers = shared, last - leader
            total += shared * (last + 1 - leader)
        leader, first = last + 1, np.int64(units[last].end)
    return total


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
        unit.shared = unit.followers = 0
    return count
