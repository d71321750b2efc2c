"""Two other ways to fire a network's neurons, which the activation kernel calls by their addresses.

They are compiled only for a run that needs them, and take no room in the loop that small networks run.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numba
import numpy as np

from neatgym.core.jit import subkernel
from neatgym.core.native import Native, call
from neatgym.genomes import models
from neatgym.networks.activation import CELL, SYNAPSE, UNIT, saturated, squash

LANES = 4
"""The most neurons in a block."""
STEPS = models.instant, models.leaky, models.leaky_in_two_buffers, models.spiking
_instant, _leaky, _leaky_in_two_buffers, _spiking = map(subkernel, STEPS)


@dataclass(frozen=True)
class Engine(Native):
    kind: ClassVar[str] = "engine"
    signature: ClassVar[Any] = numba.float64(
        *(numba.from_dtype(dtype)[::1] for dtype in (UNIT, SYNAPSE, np.dtype(float), CELL)), numba.int64
    )
    options: ClassVar[dict[str, Any]] = {"_nrt": False, "no_cpython_wrapper": True}

    def _cacheable(self) -> bool:
        return True


def _fire_blocks(
    units: np.ndarray, synapses: np.ndarray, values: np.ndarray, cells: np.ndarray, sensors: int
) -> float:
    """A sum waits for each addition in turn, so several neurons' sums run side by side, each in its order."""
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


def _fire_cells(
    units: np.ndarray, synapses: np.ndarray, values: np.ndarray, cells: np.ndarray, sensors: int
) -> float:
    """Neurons with an aggregation, a response or a state. `values` gets what each shows."""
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
            if model == 3:
                state = _spiking(drive, *arguments)
            else:
                drive = squash(units[unit].activation, drive)
                if model == 0:
                    state = _instant(drive, *arguments)
                else:
                    state = (
                        _leaky(drive, *arguments) if model == 1 else _leaky_in_two_buffers(drive, *arguments)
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


BLOCKS, CELLS = Engine(_fire_blocks), Engine(_fire_cells)
