"""Dense layers. A sum waits for each addition in turn, so several neurons' sums run side by side.

Each keeps its own order, and so its bits.
"""

import numpy as np

from neatgym.core.jit import kernel, subkernel
from neatgym.networks.activation import Engine, Phenotypes, squash

LEAST_SYNAPSES = 256
"""With fewer than this in its blocks, a network gains nothing by them."""
_LEAST_SHARED = 8
_LANES = 4


def form(phenotypes: Phenotypes) -> None:
    """Mark the blocks, and give the engine to the networks that gain by it and have no other."""
    gaining = np.zeros(len(phenotypes.outputs), bool)
    _form_all(phenotypes, gaining)
    if gaining.any():
        phenotypes.units["activation"][phenotypes.unit_starts[:-1][gaining]] = ENGINE.address


@kernel
def _form_all(phenotypes: Phenotypes, gaining: np.ndarray) -> None:
    for index in range(len(gaining)):
        units = phenotypes.units[phenotypes.unit_starts[index] : phenotypes.unit_starts[index + 1]]
        synapses = phenotypes.synapses[phenotypes.synapse_starts[index] :]
        leader, first, total = phenotypes.sensor_counts[index], 0, 0
        while leader < len(units):
            last = _gather(units, synapses, leader, first)
            total += np.int64(units[leader].shared) * (last + 1 - leader)
            leader, first = last + 1, int(np.int64(units[last].end))
        gaining[index] = total >= LEAST_SYNAPSES and units[0].activation == 0


@subkernel
def _gather(units: np.ndarray, synapses: np.ndarray, leader: int, first: int) -> int:
    """Make a block of the neurons from `leader`, whose synapses start at `first`. Returns its last."""
    shared, last, end = int(np.int64(units[leader].end)) - first, leader, min(len(units), leader + _LANES)
    for follower in range(leader + 1, end):
        start, agreed = int(np.int64(units[follower - 1].end)), 0
        for offset in range(min(shared, int(np.int64(units[follower].end)) - start)):
            source = synapses[first + offset].source
            # A shared source is read before any of the block fires.
            if source != synapses[start + offset].source or leader <= source < end:
                break
            agreed += 1
        if agreed < _LEAST_SHARED or (last > leader and 2 * agreed < shared):
            break
        shared, last = agreed, follower
        units[leader].shared, units[leader].followers = shared, last - leader
    return last


def _fire(
    units: np.ndarray, synapses: np.ndarray, values: np.ndarray, cells: np.ndarray, sensors: int
) -> float:
    unit, first, one = np.uint64(sensors), np.uint64(0), np.uint64(1)
    values[0] = 1.0
    while unit < len(units):
        last, shared = unit + np.uint64(units[unit].followers), np.uint64(units[unit].shared)
        totals = 0.0, 0.0, 0.0, 0.0
        if last > unit:
            # A lane that has no neuron repeats the last one's.
            second = np.uint64(units[unit].end)
            third = np.uint64(units[min(unit + one, last - one)].end)
            fourth = np.uint64(units[last - one].end)
            for offset in range(shared):
                value = values[synapses[first + offset].source]
                totals = (
                    totals[0] + synapses[first + offset].weight * value,
                    totals[1] + synapses[second + offset].weight * value,
                    totals[2] + synapses[third + offset].weight * value,
                    totals[3] + synapses[fourth + offset].weight * value,
                )
        while unit <= last:
            total, end = totals[0], np.uint64(units[unit].end)
            for index in range(first + shared, end):
                total += synapses[index].weight * values[synapses[index].source]
            values[unit] = squash(units[unit].activation, total)
            totals, first, unit = (totals[1], totals[2], totals[3], 0.0), end, unit + one
    return 0.0


ENGINE = Engine(_fire)
