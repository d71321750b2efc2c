"""Starting a search: from nothing, or from a saved policy, to carry a champion to a harder setting."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neatgym.core import seeds
from neatgym.core.errors import NeatgymError
from neatgym.evaluation.strategy import Setup
from neatgym.genomes.integrity import leads_forward
from neatgym.networks.policy import Policy
from neatgym.search.mutation import MUTATION, Mutation
from neatgym.search.search import Parts, Search


ANCESTOR = "ancestor.json"
"""In the folder of a run that started from a policy."""


def start_search(strategies: Mapping[str, Any], setup: Setup, ancestor: Policy | None = None) -> Search:
    """Have each strategy check the run, and the search prepare its first generation."""
    if ancestor is not None and ancestor.layout[1:] != setup.layout[1:]:
        raise NeatgymError("start_from needs per_row, structure.hidden and structure.modules as the policy has them")
    for strategy in strategies.values():
        strategy.serving(setup)
    mutations = {name.removeprefix(MUTATION): one for name, one in strategies.items() if isinstance(one, Mutation)}
    parts = Parts(strategies.get("selection"), strategies.get("weights"), mutations)
    strategies["search"].start(parts, ancestor and ancestor.genome, seeds.generator(setup.settings.seed, seeds.FOUNDING))
    return strategies["search"]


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
    if not leads_forward(genome):
        settings["recurrent"] = True
    return settings


def _layer_sizes(policy: Policy) -> list[int]:
    nodes, layout = policy.genome.nodes, policy.layout
    given = nodes[(nodes["id"] >= layout.first_hidden) & (nodes["id"] < layout.first_split)]
    return np.unique(given["depth"], return_counts=True)[1].tolist()
