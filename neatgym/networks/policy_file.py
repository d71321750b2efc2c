"""A policy as JSON. Loading one runs no code and imports nothing that the file names."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, ValidationError
from pydantic_core import from_json, to_json

from neatgym.core.errors import NeatgymError
from neatgym.core.files import read_text, replacing
from neatgym.core.formats import check_format, stamp, survives_json
from neatgym.core.settings import ActivationName, Count, Model, Positive, Substeps, TimeStep
from neatgym.core.state import require
from neatgym.genomes.functions import ACTIVATIONS, SUM, UnknownFunction, gene_for
from neatgym.genomes.genomes import LINK, MAX_ID, NODE, Genomes
from neatgym.genomes.integrity import check_genomes
from neatgym.genomes.layout import Layout
from neatgym.genomes.models import PARAMETERS, STATIC
from neatgym.genomes.neurons import Neurons
from neatgym.networks import spaces
from neatgym.networks.activation import Plasticity
from neatgym.networks.interface import Interface

MAX_POLICY_BYTES = 200_000_000
_Id = Annotated[int, Field(ge=0, le=MAX_ID)]
_Nearness = Annotated[float, Field(ge=0)]


@dataclasses.dataclass(frozen=True)
class Origin:
    """Where a policy was trained, so that `eval` and `play` can go back there."""

    task: str | None = None
    env_id: str | None = None
    """None if the env came from a function, or the task is a table."""
    env: dict[str, Any] = dataclasses.field(default_factory=dict)
    max_steps: Count | None = None
    """None if the env's own limit applied."""
    unsaved: tuple[str, ...] = ()
    """The env's keywords that weren't plain data. They have to be given again."""


class Parts(NamedTuple):
    """The fields of a `Policy`."""

    genome: Genomes
    layout: Layout
    interface: Interface
    plasticity: Plasticity | None
    formula: str | None
    origin: Origin


class _Nodes(Model):
    id: list[_Id]
    depth: list[float]
    x: list[float]
    y: list[float]
    activation: list[ActivationName]
    aggregation: list[str] | None = None


class _Links(Model):
    innovation: list[_Id]
    source: list[Annotated[int, Field(ge=-PARAMETERS, le=MAX_ID)]]
    target: list[_Id]
    weight: list[float]
    enabled: list[bool]


class _Saved(Model):
    format: str
    version: int
    origin: Origin
    formula: str | None
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    input_names: list[str] | None = None
    output_names: list[str] | None = None
    per_row: bool
    nearness: list[_Nearness] | _Nearness
    input_offset: list[float] | float
    input_scale: list[Positive] | Positive
    """One number stands for all inputs."""
    plasticity: dict[str, float] | None
    modules: Annotated[int, Field(ge=1, le=16)]
    first_split: _Id
    output_span: tuple[float, float] | None = (-1, 1)
    neuron: str = STATIC
    time_step: TimeStep | None = None
    substeps: Substeps | None = None
    nodes: _Nodes
    links: _Links


def write(policy: Parts, path: Path) -> None:
    interface, origin = policy.interface, policy.origin
    kept = {name: value for name, value in origin.env.items() if survives_json(value)}
    unsaved = (*origin.unsaved, *(name for name in origin.env if name not in kept))
    origin = dataclasses.replace(origin, env=kept, unsaved=unsaved)
    nodes, links = _columns(policy.genome.nodes), _columns(policy.genome.links)
    neurons = policy.layout.neurons
    nodes |= {kind: neurons.names(policy.genome.nodes, kind) for kind in ("activation", "aggregation")}
    saved = stamp("policy") | {
        "origin": dataclasses.asdict(origin),
        "formula": policy.formula,
        "observation_space": spaces.to_json(interface.observation_space),
        "action_space": spaces.to_json(interface.action_space),
        "input_names": interface.input_names,
        "output_names": interface.output_names,
        "per_row": interface.per_row,
        "nearness": _shortened(interface.nearness),
        "input_offset": _shortened(interface.offset),
        "input_scale": _shortened(interface.scale),
        "plasticity": policy.plasticity and policy.plasticity._asdict(),
        "modules": policy.layout.modules,
        "first_split": policy.layout.first_split,
        "output_span": interface.span,
        "neuron": neurons.kind,
        "time_step": neurons.time_step,
        "substeps": neurons.substeps,
        "nodes": nodes,
        "links": links,
    }
    with replacing(path) as file:
        file.write(
            b"{\n%s\n}\n" % b",\n".join(b"  %s: %s" % (*map(to_json, item),) for item in saved.items())
        )


def _columns(genes: np.ndarray) -> dict[str, list[Any]]:
    return {name: genes[name].tolist() for name in genes.dtype.names or ()}


def _shortened(numbers: np.ndarray) -> list[float] | float:
    return numbers.item(0) if (numbers == numbers[0]).all() else numbers.tolist()


def document_in(file: Path) -> Any:
    text = read_text(file, MAX_POLICY_BYTES)
    try:
        return from_json(text)
    except ValueError as error:
        cause = f"it is cut off or isn't JSON ({error})" if text.strip() else "it is empty"
        raise NeatgymError(f"{file} is not a neatgym policy: {cause}") from None


def names_functions(document: Any) -> bool:
    """Whether it has any beyond those that every policy may count on."""
    try:
        nodes = document["nodes"]
        return bool({*nodes["activation"]} - {*ACTIVATIONS} or {*nodes.get("aggregation", ())} - {SUM})
    except LookupError, TypeError:
        return False


def read(document: Any, file: Path) -> Parts:
    check_format(document, "policy", file)
    with blaming(file):
        return _restored(_Saved.model_validate(document))


@contextlib.contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Around whatever makes a policy from a file's contents."""
    try:
        yield
    except UnknownFunction as error:
        raise NeatgymError(f"{file} uses an {error}") from None
    except ValidationError as error:
        detail = error.errors()[0]
        raise NeatgymError(
            f"{file} is damaged: {'.'.join(map(str, detail['loc']))}: {detail['msg']}"
        ) from None
    except (ArithmeticError, AssertionError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise NeatgymError(f"{file} is damaged: {error}") from None


def _genes(columns: dict[str, list[Any]], dtype: np.dtype) -> np.ndarray:
    genes = np.empty(max(map(len, columns.values())), dtype)
    for name, column in columns.items():
        require(len(column) == len(genes), f"a gene without its {name}")
        genes[name] = np.fromiter(column, dtype[name], len(genes))
    return genes


def _restored(saved: _Saved) -> Parts:
    observation_space, action_space = map(spaces.from_json, (saved.observation_space, saved.action_space))
    span, activations = saved.output_span, saved.nodes.activation
    aggregations = [SUM] * len(activations) if saved.nodes.aggregation is None else saved.nodes.aggregation
    require(span is None or 1e-100 < span[1] - span[0] < 1e100, "its output_span is out of order")
    interface = Interface(observation_space, action_space, saved.per_row, span)
    require(
        span or action_space == Interface.raw(1, interface.outputs).action_space, "it lacks its output_span"
    )
    nearness, offset, scale = (
        numbers if isinstance(numbers, list) else np.full(interface.inputs, numbers)
        for numbers in (saved.nearness, saved.input_offset, saved.input_scale)
    )
    interface.rescale(offset, scale)
    interface.name(saved.input_names, saved.output_names)
    interface.nearness = np.reshape(nearness, interface.inputs)
    layout = Layout.of(interface.input_shape, interface.outputs, saved.modules)._replace(
        first_split=saved.first_split,
        neurons=Neurons.named(saved.neuron, saved.time_step, saved.substeps, activations, aggregations),
    )
    genes = {
        kind: [gene_for(name, kind) for name in names]
        for kind, names in (("activation", activations), ("aggregation", aggregations))
    }
    nodes, links = _genes(dict(saved.nodes) | genes, NODE), _genes(dict(saved.links), LINK)
    genome = Genomes(np.array([0, len(links)]), links, np.array([0, len(nodes)]), nodes)
    check_genomes(genome, layout)
    plasticity = None if saved.plasticity is None else Plasticity(**saved.plasticity)
    return Parts(genome, layout, interface, plasticity, saved.formula, saved.origin)
