"""A network that neat-python exported as JSON, as a policy that gives the same outputs."""

import graphlib
import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from neatgym.core.errors import NeatgymError
from neatgym.core.state import require
from neatgym.genomes import models
from neatgym.genomes.functions import ACTIVATIONS, SUM, gene_for
from neatgym.genomes.genomes import LINK, NODE, Genomes
from neatgym.genomes.integrity import check_genomes
from neatgym.genomes.layout import Layout
from neatgym.genomes.neurons import Neurons
from neatgym.networks.interface import Interface
from neatgym.networks.policy_file import Origin, Parts, blaming

_MODELS = {
    "feedforward": models.STATIC,
    "recurrent": "delayed",
    "ctrnn": "neat-python-ctrnn",
    "iznn": "izhikevich",
}
_RENAMED = {"tanh": "steep-tanh", "gauss": "narrow-gauss", "relu": "unbounded-relu", "abs": "unbounded-abs"}
_TAKEN = {
    *ACTIVATIONS,
    *("sigmoid", "sin", "elu", "lelu", "selu", "softplus", "identity", "clamped", "inv", "log", "exp", "hat"),
    *("square", "cube", SUM, "product", "max", "min", "maxabs", "median", "mean"),
}
"""Names that mean a built-in function, and so can't stand for a user's own."""
_Number = Annotated[float, Field(ge=-1e100, le=1e100)]


class _Open(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class _Function(_Open):
    name: str
    custom: bool = False

    def ours(self, renamed: dict[str, str]) -> str:
        if self.custom:
            return f"custom-{self.name}" if self.name in _TAKEN else self.name
        return renamed.get(self.name, self.name)


class _Node(_Open):
    id: int
    type: Literal["input", "hidden", "output"]
    activation: _Function
    aggregation: _Function
    bias: _Number
    response: _Number = 1.0
    time_constant: Annotated[float, Field(ge=1e-100, le=1e100)] | None = None
    a: _Number | None = None
    b: _Number | None = None
    c: _Number | None = None
    d: _Number | None = None


class _Connection(_Open):
    source: int = Field(alias="from")
    to: int
    weight: _Number
    enabled: bool = True


class _Topology(_Open):
    input_keys: list[int]
    output_keys: list[int]


class _Export(_Open):
    format_version: Annotated[str, Field(pattern=r"^1\.")]
    network_type: Literal["feedforward", "recurrent", "ctrnn", "iznn"]
    topology: _Topology
    nodes: list[_Node]
    connections: list[_Connection]


def read(document: Any, file: Path, time_step: float | None) -> Parts:
    with blaming(file):
        export = _Export.model_validate(document)
    kind = export.network_type
    if kind in ("feedforward", "recurrent"):
        if time_step is not None:
            raise NeatgymError(f"{file} holds a {kind} network, which has no time_step")
    elif not (isinstance(time_step, int | float | np.number) and 0 < time_step <= 1e6):
        raise NeatgymError(
            f"{file} holds a network of the type {kind}, and neat-python doesn't export its time step: pass "
            f"load_policy a time_step above 0, in {'milliseconds' if kind == 'iznn' else 'seconds'}"
        )
    with blaming(file):
        return _converted(export, time_step and float(time_step))


def _converted(export: _Export, time_step: float | None) -> Parts:
    inputs, outputs = export.topology.input_keys, export.topology.output_keys
    interface, layout = Interface.raw(len(inputs), len(outputs)), Layout.of((len(inputs),), len(outputs))
    model, given = (
        models.MODELS[_MODELS[export.network_type]],
        {node.id: node for node in export.nodes if node.type != "input"},
    )
    connections = [one for one in export.connections if one.enabled]
    require(
        len({*inputs, *outputs}) == len(inputs) + len(outputs) and given.keys().isdisjoint(inputs),
        "a key repeats",
    )
    require(all(one.to in given for one in connections), "a connection to a node that doesn't exist")
    require(len({(one.source, one.to) for one in connections}) == len(connections), "a connection repeats")
    hidden = sorted({*given, *(one.source for one in connections)} - {*inputs, *outputs})
    # Beyond the ids that splitting these links would give.
    first_hidden = layout.first_hidden + len(connections) + (1 + models.PARAMETERS) * len(given)
    ids = {key: index for index, key in enumerate(inputs)}
    ids |= {key: index for index, key in enumerate(outputs, len(inputs) + 1)}
    ids |= {key: index for index, key in enumerate(hidden, first_hidden)}
    scale = 1 / models.CURRENT if model.spikes else 1
    links = [(ids[one.source], ids[one.to], scale * one.weight) for one in connections]
    for key, node in given.items():
        links.append((len(inputs), ids[key], scale * node.bias))
        links += [
            (models.RESPONSE - at, ids[key], gene) for at, gene in enumerate(_parameters(node, model)) if gene
        ]

    neurons = [*outputs, *hidden]
    # neat-python leaves out a neuron that it never computes, whose value stays 0.
    activations = [
        given[key].activation.ours(_RENAMED) if key in given and not model.spikes else "linear"
        for key in neurons
    ]
    aggregations = [given[key].aggregation.ours({}) if key in given else SUM for key in neurons]
    require(not model.spikes or len(given) == len(neurons), "a spiking neuron that isn't described")
    nodes = np.zeros(len(neurons), NODE)
    nodes["id"], nodes["depth"] = [ids[key] for key in neurons], _depths(neurons, outputs, connections, model)
    nodes["x"], nodes["y"] = np.linspace(-1, 1, len(nodes)), 2 * nodes["depth"] - 1
    nodes["activation"] = [gene_for(name) for name in activations]
    nodes["aggregation"] = [gene_for(name, "aggregation") for name in aggregations]
    genes = np.array([(number, *link, True) for number, link in enumerate(links)], LINK)
    genome = Genomes(np.array([0, len(genes)]), genes, np.array([0, len(nodes)]), nodes)
    layout = layout._replace(
        neurons=Neurons.named(_MODELS[export.network_type], time_step, 1, activations, aggregations)
    )
    check_genomes(genome, layout)
    return Parts(genome, layout, interface, None, None, Origin())


def _parameters(node: _Node, model: models.Model) -> list[float]:
    """The genes that give the node's response, and then its model's constants."""
    if model.spikes:
        constants = np.array([node.a, node.b, node.c, node.d], float)
        require(np.isfinite(constants).all(), f"node {node.id} lacks one of a, b, c and d")
        return [0, *(constants - models.SPIKING_USUAL) / models.SPIKING_SCALE]
    if not model.parameters:
        return [node.response - 1]
    require(node.time_constant, f"node {node.id} lacks its time_constant")
    return [node.response - 1, math.log((node.time_constant or 0) / models.TIME_CONSTANT)]


def _depths(
    neurons: list[int], outputs: list[int], connections: list[_Connection], model: models.Model
) -> list[float]:
    """In a feed-forward network each link must lead deeper, so that evolving it further makes no loop."""
    if model.synchronous:
        return [1.0] * len(outputs) + [0.5] * (len(neurons) - len(outputs))
    sources: dict[int, list[int]] = {key: [] for key in neurons}
    for one in connections:
        if one.source in sources:
            sources[one.to].append(one.source)
    layers: dict[int, int] = {}
    for key in graphlib.TopologicalSorter(sources).static_order():
        layers[key] = 1 + max((layers[source] for source in sources[key]), default=0)
    last, deepest = {*outputs} - {one.source for one in connections}, 1 + max(layers.values())
    return [1.0 if key in last else layers[key] / deepest for key in neurons]
