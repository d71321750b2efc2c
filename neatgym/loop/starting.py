"""Starting a run from a saved policy, to carry a champion to a harder setting."""

from typing import TYPE_CHECKING, Any

import numpy as np

from neatgym.errors import NeatgymError
from neatgym.policy import Policy

if TYPE_CHECKING:
    from neatgym.loop.training import Run


def settings_of(policy: Policy) -> dict[str, Any]:
    """The settings under which its genome means what it meant."""
    interface, layout, genome = policy.interface, policy.layout, policy.genome
    settings: dict[str, Any] = {
        "per_row": interface.per_row,
        "nearness": float(interface.nearness.max()) or None,
        "input_offset": interface.offset.tolist(),
        "input_scale": interface.scale.tolist(),
        "structure": {"modules": layout.modules, "hidden": _layer_sizes(policy)},
    }
    depths = dict(genome.nodes[["id", "depth"]].tolist())
    if any(
        depths.get(source, 0) >= depths[target]
        for source, target in genome.links[["source", "target"]].tolist()
    ):
        settings["recurrent"] = True
    return settings


def _layer_sizes(policy: Policy) -> list[int]:
    nodes, layout = policy.genome.nodes, policy.layout
    given = nodes[(nodes["id"] >= layout.first_hidden) & (nodes["id"] < layout.first_split)]
    return np.unique(given["depth"], return_counts=True)[1].tolist()


def start_from(run: "Run", policy: Policy) -> None:
    """Make the first generation of a new run the policy's genome, and variations of it."""
    mine, theirs = run.population.layout, policy.layout
    if (mine.outputs, mine.modules, mine.first_split) != (theirs.outputs, theirs.modules, theirs.first_split):
        raise NeatgymError(
            "start_from needs per_row, structure.hidden and structure.modules as the policy has them"
        )
    run.population.adopt(policy.genome)
