"""A policy as JSON. Loading one runs no code and imports nothing that the file names."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, ValidationError
from pydantic_core import to_json

from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import LINK, MAX_ID, NODE, Genomes
from neatgym.genetics.integrity import check_genomes
from neatgym.genetics.layout import Layout
from neatgym.neural import spaces
from neatgym.neural.activation import ACTIVATIONS, Plasticity
from neatgym.neural.interface import Interface
from neatgym.policy import Origin, Policy
from neatgym.settings import ActivationName, Model, Positive
from neatgym.storage.files import read_text, write_text
from neatgym.storage.formats import check_format, stamp, survives_json

CHAMPION, ANCESTOR = "champion.json", "ancestor.json"
MAX_POLICY_BYTES = 200_000_000
_Id = Annotated[int, Field(ge=0, le=MAX_ID)]


class _Saved(Model):
    format: str
    version: int
    origin: Origin
    formula: str | None
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    per_row: bool
    nearness: list[Annotated[float, Field(ge=0)]]
    input_offset: list[float]
    input_scale: list[Positive]
    plasticity: dict[str, float] | None
    modules: Annotated[int, Field(ge=1, le=16)]
    first_split: _Id
    nodes: list[tuple[_Id, float, float, float, ActivationName]]
    """id, depth, x, y, activation"""
    links: list[tuple[_Id, _Id, _Id, float, bool]]
    """innovation, source, target, weight, enabled"""


def save_policy(policy: Policy, path: Path) -> None:
    interface, origin = policy.interface, policy.origin
    if not survives_json(origin.env):
        # Nothing in the file could make that env again.
        origin = Origin(max_steps=origin.max_steps)
    saved = stamp("policy") | {
        "origin": dataclasses.asdict(origin),
        "formula": policy.formula,
        "observation_space": spaces.to_json(interface.observation_space),
        "action_space": spaces.to_json(interface.action_space),
        "per_row": interface.per_row,
        "nearness": interface.nearness.tolist(),
        "input_offset": interface.offset.tolist(),
        "input_scale": interface.scale.tolist(),
        "plasticity": policy.plasticity and policy.plasticity._asdict(),
        "modules": policy.layout.modules,
        "first_split": policy.layout.first_split,
        "nodes": [(*node[:-1], ACTIVATIONS[node[-1]]) for node in policy.genome.nodes.tolist()],
        "links": policy.genome.links.tolist(),
    }
    # Pydantic writes long lists of numbers several times sooner.
    texts = (
        to_json(value).decode() if isinstance(value, list) else json.dumps(value) for value in saved.values()
    )
    lines = (f'  "{key}": {text}' for key, text in zip(saved, texts, strict=True))
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """The policy in a file, or the champion of a run folder."""
    file = Path(path, CHAMPION) if Path(path).is_dir() else Path(path)
    text = read_text(file, MAX_POLICY_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"it is cut off or isn't JSON ({error})" if text.strip() else "it is empty"
        raise NeatgymError(f"{file} is not a neatgym policy: {cause}") from None
    check_format(document, "policy", file)
    try:
        return _restored(_Saved.model_validate(document))
    except ValidationError as error:
        detail = error.errors()[0]
        raise NeatgymError(
            f"{file} is damaged: {'.'.join(map(str, detail['loc']))}: {detail['msg']}"
        ) from None
    except (ArithmeticError, AssertionError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise NeatgymError(f"{file} is damaged: {error}") from None


def _restored(saved: _Saved) -> Policy:
    observation_space, action_space = map(spaces.from_json, (saved.observation_space, saved.action_space))
    interface = Interface(observation_space, action_space, saved.per_row)
    interface.rescale(saved.input_offset, saved.input_scale)
    interface.nearness = np.reshape(saved.nearness, interface.inputs)
    layout = Layout.of(interface.input_shape, interface.outputs, saved.modules)._replace(
        first_split=saved.first_split
    )
    nodes = np.array([(*node[:-1], ACTIVATIONS.index(node[-1])) for node in saved.nodes], NODE)
    links = np.array(saved.links, LINK)
    genome = Genomes(np.array([0, len(links)]), links, np.array([0, len(nodes)]), nodes)
    check_genomes(genome, layout)
    plasticity = None if saved.plasticity is None else Plasticity(**saved.plasticity)
    return Policy(genome, layout, interface, plasticity, saved.formula, saved.origin)
