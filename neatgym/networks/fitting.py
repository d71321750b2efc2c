"""Giving a network that has no environment, such as one from neat-python, an environment's spaces."""

import dataclasses

import numpy as np
from gymnasium import Space

from neatgym.core.errors import NeatgymError
from neatgym.genomes.functions import Activation
from neatgym.genomes.genomes import LINK, Genomes
from neatgym.genomes.layout import Layout
from neatgym.genomes.models import STATIC
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy


def fitted(policy: Policy, observation_space: Space, action_space: Space) -> Policy:
    """A policy that can play in these spaces. One that has spaces of its own must fit as it is."""
    if policy.interface.span is not None:
        policy.interface.check_fit(observation_space, action_space)
        return policy
    genome, layout = policy.genome, policy.layout
    interface = Interface(
        observation_space,
        action_space,
        span=output_activation(policy).span if not layout.neurons.model.spikes else layout.neurons.span,
    )
    paired = (layout.outputs, interface.outputs, len(interface.switches), layout.modules) == (2, 1, 1, 1)
    if interface.inputs != layout.inputs or not (paired or interface.outputs == layout.outputs):
        raise NeatgymError(
            f"the network has {layout.inputs} inputs and {layout.outputs} outputs, but this environment "
            f"needs {interface.inputs} and {interface.outputs}"
        )
    if paired:
        genome, layout = (
            _with_comparison(policy),
            layout._replace(outputs=1, first_split=layout.first_split - 1),
        )
    positions = Layout.of(interface.input_shape, 1).sensor_positions
    return dataclasses.replace(
        policy, genome=genome, layout=layout._replace(sensor_positions=positions), interface=interface
    )


def output_activation(policy: Policy) -> Activation:
    """The first output's."""
    return policy.layout.neurons.find("activation", int(policy.genome.nodes["activation"][0]))


def _with_comparison(policy: Policy) -> Genomes:
    """A two-way choice goes by one output, so the network's two become hidden, and a new one compares."""
    genome, layout, activation = policy.genome.take([0]), policy.layout, output_activation(policy)
    links, nodes, centre = genome.links, genome.nodes, sum(activation.span) / 2
    ordered = all(
        activation.code(-gap) <= centre < activation.code(gap) for gap in (1e-6, 0.1, 0.7, 2.0, 30.0)
    )
    if not ordered or layout.neurons.kind != STATIC or layout.first_split > layout.first_hidden:
        raise NeatgymError(
            "a choice between two actions takes one output. Two can stand for it only in a network of static "
            "neurons with no fixed layers, whose outputs have an activation that rises, such as sigmoid"
        )
    # Above every number in use, whether as an innovation or as the node that splits its link.
    free = max(int(links["innovation"].max(initial=0)), int(nodes["id"].max())) + 1
    output, first = nodes[:1].copy(), layout.first_split + free + 2
    for ids in (nodes["id"], links["source"], links["target"]):
        ids[layout.module_of(ids) == 0] += first - layout.inputs - 1
    nodes["depth"] *= 0.75
    output["depth"], output["aggregation"] = 1, 0
    added = np.array(
        [(free + side, first + side, output["id"][0], 2 * side - 1, True) for side in (0, 1)], LINK
    )
    return genome.with_genes(np.zeros(2, int), added, np.zeros(1, int), output)
