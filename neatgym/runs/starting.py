"""Starting a search: from nothing, or from a saved policy, to carry a champion to a harder setting."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from neatgym.core import seeds
from neatgym.core.errors import NeatgymError, refuse_neat_python
from neatgym.core.settings import EvolutionSettings
from neatgym.evaluation.strategy import Setup
from neatgym.genomes.functions import ACTIVATIONS, SUM, named
from neatgym.genomes.integrity import leads_forward
from neatgym.genomes.models import STATIC
from neatgym.genomes.neurons import Neurons
from neatgym.networks.fitting import fitted, output_activation
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy, as_policy
from neatgym.networks.single import Network
from neatgym.search.mutation import MUTATION, Mutation
from neatgym.search.search import Parts, Search

ANCESTOR = "ancestor.json"
"""In the folder of a run that started from a policy."""


PathLike = str | os.PathLike[str]


def ancestor_of(start_from: object, model: type[EvolutionSettings]) -> tuple[Policy | None, dict[str, Any]]:
    """The policy, and those of the `model`'s settings under which its genome means what it meant."""
    if start_from is None:
        return None, {}
    refuse_neat_python(start_from)
    if not isinstance(start_from, Policy | Network | str | os.PathLike):
        raise NeatgymError(f"start_from must be a policy, its file or its run, not {start_from!r}")
    ancestor = as_policy(start_from)
    return ancestor, {
        name: value for name, value in _settings_of(ancestor).items() if name in model.model_fields
    }


def suited(ancestor: Policy, interface: Interface) -> Policy:
    """For a run with no env.

    Outputs that have no space are read as the neurons give them, whatever they meant.
    """
    if interface.span is not None:
        return fitted(ancestor, interface.observation_space, interface.action_space)
    if (ancestor.layout.inputs, ancestor.layout.outputs) != (interface.inputs, interface.outputs):
        raise NeatgymError(f"start_from needs {interface.inputs} inputs and {interface.outputs} outputs")
    return ancestor


def start_search(strategies: Mapping[str, Any], setup: Setup, ancestor: Policy | None = None) -> Search:
    """Have each strategy check the run, and the search prepare its first generation."""
    if ancestor is not None and ancestor.layout[1:] != setup.layout[1:]:
        raise NeatgymError(
            "start_from needs per_row, structure.hidden, .modules, .neuron, .time_step and .substeps "
            "as the policy has them"
        )
    neurons = setup.layout.neurons
    if ancestor is not None and ancestor.interface.span not in (None, neurons.span):
        raise NeatgymError(
            "start_from needs structure.activations to begin with one whose outputs span "
            f"{ancestor.interface.span}, as the policy's do"
        )
    if setup.interface and setup.interface.per_row and neurons.kind != STATIC:
        raise NeatgymError("per_row needs static neurons: one row's memory would leak into the next")
    for strategy in strategies.values():
        strategy.serving(setup)
    mutations = {
        name.removeprefix(MUTATION): one for name, one in strategies.items() if isinstance(one, Mutation)
    }
    parts = Parts(strategies.get("selection"), strategies.get("weights"), mutations)
    strategies["search"].start(
        parts, ancestor and ancestor.genome, seeds.generator(setup.settings.seed, seeds.FOUNDING)
    )
    return strategies["search"]


def _settings_of(policy: Policy) -> dict[str, Any]:
    interface, layout, genome = policy.interface, policy.layout, policy.genome
    settings: dict[str, Any] = {
        "per_row": interface.per_row,
        "nearness": float(interface.nearness.max()) or None,
        "input_offset": interface.offset.tolist(),
        "input_scale": interface.scale.tolist(),
        "structure": {"modules": layout.modules, "hidden": _layer_sizes(policy)},
    }
    neurons, used = (
        layout.neurons,
        {kind: layout.neurons.names(genome.nodes, kind) for kind in ("activation", "aggregation")},
    )
    if neurons != Neurons():
        settings["structure"] |= {
            "neuron": neurons.kind,
            "time_step": neurons.time_step,
            "substeps": neurons.substeps,
        }
    span = interface.span or output_activation(policy).span
    if not neurons.model.spikes and (span != Neurons().span or {*used["activation"]} - {*ACTIVATIONS}):
        # The first decides how outputs are read, and a mutation may have taken it from every node.
        names = dict.fromkeys(
            [*used["activation"], *(one.name for one in neurons.functions if one.kind == "activation")]
        )
        settings["structure"]["activations"] = sorted(
            names, key=lambda name: named("activation", name).span != span
        )
    if {*used["aggregation"]} != {SUM}:
        settings["structure"]["aggregations"] = [*dict.fromkeys([SUM, *used["aggregation"]])]
    if not leads_forward(genome):
        settings["recurrent"] = True
    return settings


def _layer_sizes(policy: Policy) -> list[int]:
    nodes, layout = policy.genome.nodes, policy.layout
    given = nodes[(nodes["id"] >= layout.first_hidden) & (nodes["id"] < layout.first_split)]
    return np.unique(given["depth"], return_counts=True)[1].tolist()
