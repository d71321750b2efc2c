"""The one activation kernel, which every route and every policy runs."""

import zlib
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numba
import numpy as np

from neatgym.core.jit import inlined, subkernel
from neatgym.core.native import Native, call, likely, native_at
from neatgym.genomes import functions, models

UNIT = np.dtype(
    [("activation", "u8"), ("node", "u4"), ("end", "u4"), ("shared", "u4"), ("followers", "u4")], align=True
)
"""A node that the outputs depend on. `end` is one past its last synapse.

`activation` is a function's address. The bias has there that of the network's engine, if it needs one.
A neuron and its `followers` form a block: their first `shared` sources agree, and lie outside it.
"""
CELL = np.dtype(
    [
        *((name, "f8") for name in ("signal", "term", "response", "empty")),
        ("aggregation", "u8"),
        ("constants", "f8", 4),
        ("state", "f8", 4),
    ],
    align=True,
)
"""What a unit needs beyond a sum and an activation. `term` is working space, and a sum's address is 0.

The bias's constants are the network's: its model's step, whether that is synchronous, time step and substeps.
"""
SYNAPSE = np.dtype([("weight", "f8"), ("source", "u4"), ("gene", "u4")], align=True)
"""An enabled link into a unit. `source` indexes the network's units, and `gene` the genome's links."""
ABSENT = -1


@dataclass(frozen=True)
class Engine(Native):
    """Another way to fire a network's neurons, which `activate` calls by its address.

    So it is compiled only for a run that needs it, and takes no room in the loop that small networks run.
    """

    kind: ClassVar[str] = "engine"
    signature: ClassVar[Any] = numba.float64(
        *(numba.from_dtype(dtype)[::1] for dtype in (UNIT, SYNAPSE, np.dtype(float), CELL)), numba.int64
    )
    options: ClassVar[dict[str, Any]] = {"_nrt": False, "no_cpython_wrapper": True}

    def _cacheable(self) -> bool:
        return True


class Plasticity(NamedTuple):
    """A rule by which weights change after every step of an episode.

    With a and b for the values of a link's source and target, Δw = `correlation`·a·b + `sender`·a +
    `receiver`·b + `constant`, and w stays within ±`limit`. Hebb's rule is `correlation` alone. It is data
    rather than code, so that a policy file can hold it.
    """

    correlation: float = 0.0
    sender: float = 0.0
    receiver: float = 0.0
    constant: float = 0.0
    limit: float = 8.0


class Phenotypes(NamedTuple):
    """A batch of networks, with their state. Units and synapses are stored end to end, as genes are."""

    unit_starts: np.ndarray
    units: np.ndarray
    synapse_starts: np.ndarray
    synapses: np.ndarray
    sensor_counts: np.ndarray
    outputs: np.ndarray
    """(networks, modules, outputs of a module): indices of units, or `ABSENT` for a missing module."""
    rule: np.ndarray
    """The numbers of a `Plasticity`, or none."""
    values: np.ndarray
    """Each unit's latest activation. Zeros start an episode: the cells are cleared where the bias is 0."""
    cells: np.ndarray
    """One for each unit, or none at all."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Addresses hold in one process only, so the functions travel along."""
        addresses = np.union1d(self.units["activation"][: self.unit_starts[-1]], self.cells["aggregation"])
        return _readdressed, (
            {address: native_at(address) for address in addresses.tolist() if address},
            *self,
        )


def _readdressed(natives: dict[int, Native], *arrays: np.ndarray) -> Phenotypes:
    sent = Phenotypes(*arrays)
    moved = sent._replace(units=sent.units.copy(), cells=sent.cells.copy())
    for address, native in natives.items():
        moved.units["activation"][sent.units["activation"] == address] = native.address
        moved.cells["aggregation"][sent.cells["aggregation"] == address] = native.address
    return moved


class Network(NamedTuple):
    """A view of one network. Its units are the bias, the sensors in use, then the neurons in firing order."""

    units: np.ndarray
    synapses: np.ndarray
    sensor_count: int
    outputs: np.ndarray
    rule: np.ndarray
    values: np.ndarray
    cells: np.ndarray


@subkernel
def network_at(phenotypes: Phenotypes, index: int) -> Network:
    """In a kernel, a view of one network among the `phenotypes` of a `Networks` or a `Policy`."""
    first, end = phenotypes.unit_starts[index], phenotypes.unit_starts[index + 1]
    synapses = phenotypes.synapses[phenotypes.synapse_starts[index] : phenotypes.synapse_starts[index + 1]]
    count, outputs = phenotypes.sensor_counts[index], phenotypes.outputs[index]
    values, cells = phenotypes.values[first:end], phenotypes.cells[first:end]
    return Network(phenotypes.units[first:end], synapses, count, outputs, phenotypes.rule, values, cells)


saturated, _algebraic = subkernel(models.saturated), inlined(functions.algebraic)


@subkernel
def _bounded(value: float) -> float:
    # As a branch, which the next neuron needn't wait for.
    return value if likely(abs(value) <= models.LIMIT) else saturated(value)


@subkernel
def squash(activation: int, total: float) -> float:
    return _algebraic(total) if activation == 0 else _bounded(call(activation, (total,)))


@subkernel
def _fire(units: np.ndarray, synapses: np.ndarray, values: np.ndarray, sensors: int, common: Any) -> None:
    """`common` is the activation of every neuron, or None."""
    values[0], first = 1.0, np.uint32(0)
    for unit in range(np.uint64(sensors), np.uint64(len(units))):
        total = 0.0
        for index in range(first, units[unit].end):
            total += synapses[index].weight * values[synapses[index].source]
        first = units[unit].end
        values[unit] = squash(units[unit].activation, total) if common is None else _bounded(common(total))


@dataclass(frozen=True)
class Uniform(Engine):
    """For networks whose neurons all have the activation `code`, which is compiled in to save the calls."""

    kind: ClassVar[str] = "uniform engine"

    def _cacheable(self) -> bool:
        return Native._cacheable(self)

    def _entry(self) -> Any:
        common, body = inlined(self.code), self.code.__code__
        # The cache tells closures apart by what they hold, and would know a function only by its name.
        version = zlib.crc32(repr((body.co_code, body.co_consts, body.co_names)).encode())

        def fire(
            units: np.ndarray, synapses: np.ndarray, values: np.ndarray, cells: np.ndarray, sensors: int
        ) -> float:
            _fire(units, synapses, values, sensors, common)
            return version

        return fire


@subkernel
def activate(network: Network, inputs: np.ndarray, outputs: np.ndarray) -> int:
    """One step: fills `outputs`, and returns the module that gave them.

    Values are updated in place, so a link from a neuron that fires later carries the last step's value.
    """
    units, synapses, values = network.units, network.synapses, network.values
    for unit in range(np.uint64(1), np.uint64(network.sensor_count)):
        values[unit] = inputs[units[unit].node]
    if likely(units[0].activation == 0):
        _fire(units, synapses, values, network.sensor_count, None)
    else:
        call(units[0].activation, (units, synapses, values, network.cells, network.sensor_count))
    module = _preferred_module(network) if len(network.outputs) > 1 else 0
    for output in range(len(outputs)):
        outputs[output] = values[np.uint32(network.outputs[module, output])]
    return module


@subkernel
def net_input(network: Network, unit: int) -> float:
    """In a kernel, the weighted sum that a neuron's links carry now."""
    total, first = 0.0, np.int64(network.units[unit - 1].end) if unit > network.sensor_count else 0
    for synapse in network.synapses[first : np.int64(network.units[unit].end)]:
        total += synapse.weight * network.values[synapse.source]
    return total


@subkernel
def _preferred_module(network: Network) -> int:
    best = 0
    for module in range(1, len(network.outputs)):
        preference = network.outputs[module, -1]
        if preference != ABSENT and network.values[preference] > network.values[network.outputs[best, -1]]:
            best = module
    return best


@subkernel
def learn(network: Network) -> None:
    """Apply the network's `Plasticity`, if it has one, to the activations of the last step."""
    if len(network.rule) == 0:
        return
    units, synapses, values, rule = network.units, network.synapses, network.values, network.rule
    first, limit = np.uint32(0), rule[4]
    for unit in range(np.uint64(network.sensor_count), np.uint64(len(units))):
        slope, offset = rule[0] * values[unit] + rule[1], rule[2] * values[unit] + rule[3]
        for index in range(first, units[unit].end):
            weight = synapses[index].weight + (slope * values[synapses[index].source] + offset)
            synapses[index].weight = min(limit, max(-limit, weight))
        first = units[unit].end
