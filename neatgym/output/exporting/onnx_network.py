"""A network as ONNX operators: one matrix product for each group of like neurons at one depth."""

import functools
import itertools
from typing import Any

import numpy as np

from neatgym.genomes import models
from neatgym.genomes.functions import Function
from neatgym.output.exporting.circuit import Circuit, Neuron
from neatgym.output.exporting.onnx_functions import translated
from neatgym.output.exporting.onnx_graph import Tensor
from neatgym.output.exporting.sources import Unfit

_SHOWN = 1


def outputs_of(circuit: Circuit, sensors: Tensor) -> Tensor:
    """From the bias and the sensors to the acting module's outputs. A network with memory gains its state."""
    graph, groups, model = sensors.graph, _groups(circuit), circuit.shared.model
    order = [neuron.unit for group in groups for neuron in group]
    kept = (0,) if model.step is models.instant else (0, 2, 3)
    zeros = sensors.filled(0.0) + np.zeros(len(order))
    state = [zeros] * 4
    if circuit.has_memory:
        given = graph.input("state", np.float64, (len(kept) * len(order),))
        for number, part in enumerate(kept):
            state[part] = given.columns(number * len(order) + np.arange(len(order)))
    for _ in range(circuit.shared.substeps):
        state = _stepped(circuit, groups, sensors, state)
    if circuit.has_memory:
        graph.later_output(
            "next_state", Tensor.joined(*(state[part] for part in kept)), (len(kept) * len(order),)
        )
    modules = [state[_SHOWN].columns([order.index(unit) for unit in module]) for module in circuit.modules]
    return functools.reduce(_preferred, modules)


def _groups(circuit: Circuit) -> list[list[Neuron]]:
    depths = circuit.depths()

    def group_of(neuron: Neuron) -> tuple[int, str, int]:
        # One that doesn't sum has a group to itself.
        return depths[neuron.unit], neuron.activation.name, neuron.unit if neuron.aggregation else 0

    return [list(group) for _, group in itertools.groupby(sorted(circuit.neurons, key=group_of), group_of)]


def _stepped(
    circuit: Circuit, groups: list[list[Neuron]], sensors: Tensor, state: list[Tensor]
) -> list[Tensor]:
    """The signals are the sensors, each neuron's last, and then the new ones as they come."""
    model, first, count = circuit.shared.model, 1 + len(circuit.sensors), len(circuit.neurons)
    place = {neuron.unit: index for index, neuron in enumerate(itertools.chain(*groups))}
    signals, step, parts = sensors.joined(state[0]), translated(model.step), []

    def column(neuron: Neuron, source: int) -> int:
        return source if source < first else first + place[source] + count * (not neuron.is_delayed(source))

    for group in groups:
        links = [[(column(neuron, source), weight) for source, weight in neuron.links] for neuron in group]
        drive = _drive(group, links, signals)
        zeros = drive * 0.0
        if not model.spikes:
            drive = _saturated(_called(group[0].activation, drive), zeros)
        before = tuple(part.columns([place[neuron.unit] for neuron in group]) for part in state)
        constants = tuple(np.array([neuron.constants for neuron in group]).T)
        parts.append(
            [_saturated(one, zeros) for one in step(drive, before, constants, circuit.shared.time_step)]
        )
        signals = signals.joined(parts[-1][0])
    return [Tensor.joined(*columns) for columns in zip(*parts, strict=True)]


def _drive(group: list[Neuron], links: list[list[tuple[int, float]]], signals: Tensor) -> Tensor:
    # The bias is always among the rows, so that the matrix is never empty.
    columns = sorted({0, *(column for own in links for column, _ in own)})
    row_of, weights = (
        {column: row for row, column in enumerate(columns)},
        np.zeros((len(columns), len(group))),
    )
    for index, own in enumerate(links):
        for column, weight in own:
            weights[row_of[column], index] += weight
    biases, weights[0] = weights[0].copy(), 0
    if (aggregation := group[0].aggregation) is None:
        totals = signals.columns(columns).apply("MatMul", weights)
    else:
        terms = [signals.columns([column]) * weight for column, weight in links[0] if column]
        totals = signals.filled(0.0) + (_called(aggregation, terms) if terms else aggregation.empty)
    return _saturated(totals * np.array([neuron.response for neuron in group]) + biases)


def _called(function: Function, argument: Any) -> Any:
    try:
        result = translated(function.code)(argument)
    except Unfit as reason:
        raise reason.about(function, ".onnx") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise Unfit(f"it has no translation ({error})").about(function, ".onnx") from None
    return result if isinstance(result, Tensor) else float(result)


_saturate = functools.cache(lambda: translated(models.saturated))


def _saturated(value: Any, zeros: Tensor | None = None) -> Tensor:
    """A plain number becomes a tensor shaped like `zeros`."""
    return _saturate()(value) if isinstance(value, Tensor) or zeros is None else zeros + value


def _preferred(best: Tensor, module: Tensor) -> Tensor:
    return module.columns([-1]).apply("Greater", best.columns([-1])).apply("Where", module, best)
