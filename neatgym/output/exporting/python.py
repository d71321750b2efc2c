"""The policy as a Python module: `standalone.py`, with the policy's numbers filled in."""

import contextlib
import importlib.resources
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.spaces import Box, Dict, Tuple

from neatgym.core.errors import NeatgymError
from neatgym.genomes import models
from neatgym.networks import spaces
from neatgym.networks.acting import BEST, RAW, REAL, SIGN, WHOLE
from neatgym.networks.policy import Policy
from neatgym.output.exporting.circuit import Circuit
from neatgym.output.exporting.sources import Source, Unfit

_BLANK = "POLICY: dict[str, Any] = {}"
_NO_FUNCTIONS = "_FUNCTIONS: dict[str, Callable[..., Any]] = {}"
_KINDS = {REAL: "real", WHOLE: "whole", SIGN: "sign", BEST: "best", RAW: "raw"}
_FLOAT_CODES = {"float16": "e", "float32": "f"}


def module_text(policy: Policy) -> str:
    """Text from the policy reaches the module only within string literals, which `repr` writes."""
    circuit = Circuit.of(policy)
    entries = "".join(f"    {name!r}: {_written(value)},\n" for name, value in _data(policy, circuit).items())
    source = importlib.resources.files(__package__).joinpath("standalone.py").read_text("utf-8")
    before, _, after = source.partition(_NO_FUNCTIONS)
    return before.replace(_BLANK, f"{_BLANK[:-1]}\n{entries}}}") + _functions_text(circuit) + after


def _functions_text(circuit: Circuit) -> str:
    used = {
        str(one): one.code
        for neuron in circuit.neurons
        for one in (neuron.activation, neuron.aggregation)
        if one
    }
    factories, entries = list[str](), ""
    functions: dict[str, Any] = {"step": circuit.shared.model.step, "saturated": models.saturated, **used}
    for name, code in functions.items():
        try:
            factories.append(Source.of(code).factory(factory := f"_function_{len(factories)}"))
        except Unfit as reason:
            raise reason.about(name, ".py") from None
        entries += f"    {name!r}: {factory}(),\n"
    return "\n" + "\n\n".join([*factories, f"{_NO_FUNCTIONS[:-1]}\n{entries}}}"])


def check_replaceable(path: Path) -> None:
    """An env's own module lies in the same folder, and often under the very name that comes to mind."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        if (opening := file.read(200)) and b"A policy evolved with neatgym" not in opening:
            raise NeatgymError(
                f"{path} exists and isn't an export, so it won't be overwritten: choose another name"
            )


def _written(value: Any) -> str:
    """A list gets a line for each item."""
    if isinstance(value, list):
        return "[\n" + "".join(f"        {item!r},\n" for item in value) + "    ]"
    return repr(value)


def _data(policy: Policy, circuit: Circuit) -> dict[str, Any]:
    interface, rule = policy.interface, policy.plasticity
    codec = interface.codec()
    scalings = np.array([codec.nearness, codec.offset, codec.scale])
    heads = [
        dict(zip(interface.heads.dtype.names or (), head, strict=True)) for head in interface.heads.tolist()
    ]
    return {
        "task": policy.origin.task,
        "formula": policy.formula,
        "observation": _described(interface.observation_space),
        "action": _described(interface.action_space),
        "per_row": bool(interface.per_row),
        "choices": interface.choices,
        "heads": [head | {"kind": _KINDS[head["kind"]]} for head in heads],
        "sensors": list(zip(circuit.sensors, *scalings[:, circuit.sensors].tolist(), strict=True)),
        "neurons": [
            {
                "activation": None if circuit.shared.model.spikes else str(neuron.activation),
                "aggregation": neuron.aggregation and (str(neuron.aggregation), neuron.aggregation.empty),
                "response": neuron.response,
                "constants": neuron.constants,
                "sources": [source for source, _ in neuron.links],
                "weights": [weight for _, weight in neuron.links],
            }
            for neuron in circuit.neurons
        ],
        "bias_last": circuit.has_cells,
        "synchronous": circuit.shared.model.synchronous,
        "time_step": circuit.shared.time_step,
        "substeps": circuit.shared.substeps,
        "modules": circuit.modules,
        "plasticity": rule and {name: float(value) for name, value in rule._asdict().items()},
    }


def _described(space: Space) -> dict[str, Any]:
    if isinstance(space, Dict | Tuple):
        parts = space.items() if isinstance(space, Dict) else enumerate(space)
        kind = "Dict" if isinstance(space, Dict) else "Tuple"
        return {"type": kind, "parts": [(_literal(key), _described(part)) for key, part in parts]}
    values = [] if isinstance(space, Box) else np.column_stack(spaces.choices(space)[::-1]).tolist()
    real = space.dtype is not None and space.dtype.kind == "f"
    return {
        "type": spaces.to_json(space)["type"],
        "shape": [int(side) for side in space.shape or ()],
        "values": values,
        "float": _FLOAT_CODES.get(str(space.dtype), "d") if real else None,
    }


def _literal(key: object) -> str | int:
    """Any other object's `repr` could be code that the module can't run, or shouldn't."""
    if type(key) not in (str, int):
        raise NeatgymError(
            f"a .py export can't hold the Dict key {key!r}: keys must be text or whole numbers"
        )
    assert isinstance(key, str | int)
    return key
