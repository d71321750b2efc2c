"""Structural mutation: links and nodes are added, removed and toggled."""

from typing import Any, NamedTuple

import numpy as np

from neatgym.core.jit import below, dice, kernel, scramble, subkernel, uniform
from neatgym.core.settings import Structure
from neatgym.core.state import require
from neatgym.genomes.functions import gene_for
from neatgym.genomes.genomes import UNNUMBERED, Genomes, find_node, links_of, nodes_of, starts_of
from neatgym.genomes.innovation import MAX_INNOVATION, number_new_links
from neatgym.genomes.layout import Layout
from neatgym.genomes.models import RESPONSE

_REMOVE_NODE, _REMOVE_LINK, _TOGGLE, _REACTIVATE, _SPLIT, _ADD_LINK = range(6)
_ATTEMPTS = 8


class _Rules(NamedTuple):
    sensor_positions: np.ndarray
    activations: np.ndarray
    aggregations: np.ndarray
    parameters: int
    first_split: int
    recurrent: bool
    new_weight: float
    max_links: int


class _Draft(NamedTuple):
    """One genome under change, in buffers with room to grow."""

    links: np.ndarray
    nodes: np.ndarray
    link_count: int
    node_count: int


class Sources(NamedTuple):
    """The inputs from which a new link may start, the bias among them.

    Those of genome g are `ids[firsts[g]:ends[g]]`.
    """

    ids: np.ndarray
    firsts: np.ndarray
    ends: np.ndarray

    @staticmethod
    def shared(ids: np.ndarray, population: int) -> Sources:
        """The same inputs for every genome."""
        return Sources(ids, np.zeros(population, np.int64), np.full(population, len(ids)))

    @staticmethod
    def marked(allowed: np.ndarray) -> Sources:
        """From booleans shaped (genomes, inputs + 1)."""
        starts = starts_of(allowed.sum(axis=1))
        return Sources(allowed.nonzero()[1].copy(), starts[:-1], starts[1:])

    def take(self, indices: np.ndarray) -> Sources:
        """Those of the genomes at `indices`."""
        return Sources(self.ids, self.firsts[indices], self.ends[indices])


class Mutator:
    """Changes the structure of whole populations, and hands out the innovation numbers."""

    def __init__(self, layout: Layout, structure: Structure, recurrent: bool, founders: Genomes) -> None:
        self._start_links, self._start_nodes = int(founders.link_counts[0]), int(founders.node_counts[0])
        self._rules = _Rules(
            layout.sensor_positions,
            np.array([gene_for(name) for name in structure.activations], np.uint32),
            np.array([gene_for(name, "aggregation") for name in structure.aggregations], np.uint32),
            layout.neurons.model.parameters,
            layout.first_split,
            recurrent,
            structure.new_weight,
            structure.max_links,
        )
        self.count_from(founders)

    def count_from(self, genomes: Genomes) -> None:
        """Hand out numbers above all that `genomes` use, for links and for the nodes that split them."""
        last_split = int(genomes.nodes["id"].max()) - self._rules.first_split
        self.next_innovation = max(int(genomes.links["innovation"].max(initial=-1)), last_split) + 1

    def count_on(self, genomes: Genomes, saved: int) -> None:
        """Go on from a saved count, which must lie above all that `genomes` use."""
        self.count_from(genomes)
        require(self.next_innovation <= saved <= MAX_INNOVATION, "its count of innovations is out of range")
        self.next_innovation = int(saved)

    @property
    def next_node_id(self) -> int:
        """The id that a split of the next new link would have."""
        return self._rules.first_split + self.next_innovation

    def reserve_nodes(self, count: int) -> None:
        """Keep ids from `next_node_id` on for nodes that split no link: no link gets their numbers."""
        self.next_innovation += count

    def mutate(
        self, genomes: Genomes, spared: int, structure: Structure, sources: Sources, rng: np.random.Generator
    ) -> Genomes:
        """Mutate at the rates in `structure`. The first `spared` genomes stay as they are.

        It uses `genomes` up, so that a large population isn't held once more: pass a fresh copy.
        """
        plan = self._plan(genomes, structure, sources, rng)
        plan[:, :spared] = 0
        splits, links = plan[_SPLIT:].sum(axis=1).tolist()
        new_links = (2 + self._rules.parameters) * splits + links
        genomes, mutants = genomes.make_room(new_links, splits)
        _mutate_all(genomes, plan, self._rules, sources, dice(rng), mutants)
        mutants = mutants.trimmed()
        self.number(mutants, new_links)
        return mutants

    def number(self, genomes: Genomes, most_new: int | None = None) -> None:
        """Give the `UNNUMBERED` links their numbers and their places."""
        if most_new is None:
            most_new = int(np.count_nonzero(genomes.links["innovation"] == UNNUMBERED))
        self.next_innovation = number_new_links(genomes, most_new, self.next_innovation)

    def _plan(
        self, genomes: Genomes, structure: Structure, sources: Sources, rng: np.random.Generator
    ) -> np.ndarray:
        """How often each kind of mutation strikes each genome. A rate of 1.3 is once, and 30% twice."""
        links, nodes = genomes.link_counts, genomes.node_counts
        rates = rng.random((_ADD_LINK + 1, genomes.size))
        # Removal grows with the genome, so that genes which earn nothing can't pile up without end.
        rates[_REMOVE_NODE] += structure.remove_node * np.maximum(nodes - self._start_nodes, 0)
        rates[_REMOVE_LINK] += structure.remove_link * np.maximum(links - self._start_links, 1)
        choices = (len(structure.activations) > 1) + (len(structure.aggregations) > 1)
        reactivate = structure.change_activation * choices
        rates[_TOGGLE:] += [[structure.toggle_link], [reactivate], [structure.add_node], [structure.add_link]]
        plan = rates.astype(np.int64)
        if structure.link_share is not None:
            sensors = (sources.ends - sources.firsts)[: genomes.size]
            possible = _possible_links(genomes, sensors, self._rules.recurrent)
            plan[_ADD_LINK] = _share(structure.link_share, np.maximum(possible - links, 0))
        if structure.split_share is not None:
            enabled = np.bincount(genomes.owners, genomes.links["enabled"], len(nodes))
            plan[_SPLIT] = _share(structure.split_share, enabled)
        return np.minimum(plan, structure.max_links, out=plan)


def _share(share: float, counts: np.ndarray) -> np.ndarray:
    # 5% of 60 is a hair over 3 in floating point, and must not round up to 4.
    return np.ceil(share * counts - 1e-9)


def _possible_links(genomes: Genomes, sensors: np.ndarray, recurrent: bool) -> np.ndarray:
    nodes = genomes.node_counts
    if recurrent:
        return (sensors + nodes) * nodes
    hidden = np.add.reduceat(genomes.nodes["depth"] < 1, genomes.node_starts[:-1], dtype=np.int64)
    return sensors * nodes + hidden * (nodes - hidden) + hidden * (hidden - 1) // 2


@kernel
def _mutate_all(
    genomes: Genomes, plan: np.ndarray, rules: _Rules, sources: Sources, chance: np.ndarray, mutants: Genomes
) -> None:
    for genome in range(plan.shape[1]):
        links_start, nodes_start = mutants.link_starts[genome], mutants.node_starts[genome]
        links, nodes = links_of(genomes, genome), nodes_of(genomes, genome)
        draft = _Draft(mutants.links[links_start:], mutants.nodes[nodes_start:], len(links), len(nodes))
        for index in range(len(links)):
            draft.links[index] = links[index]
        for index in range(len(nodes)):
            draft.nodes[index] = nodes[index]
        for _ in range(plan[_REMOVE_NODE, genome]):
            draft = _remove_node(draft, rules, chance)
        for _ in range(min(plan[_REMOVE_LINK, genome], draft.link_count)):
            draft = _remove_link(draft, below(chance, draft.link_count))
        for _ in range(min(plan[_TOGGLE, genome], draft.link_count)):
            link = draft.links[below(chance, draft.link_count)]
            link.enabled = not link.enabled
        for _ in range(plan[_REACTIVATE, genome]):
            _change_function(draft.nodes[below(chance, draft.node_count)], rules, chance)
        # A new node's id comes from its link's number, so only links that already have one can split.
        numbered = draft.link_count
        for _ in range(min(plan[_SPLIT, genome], numbered)):
            draft = _split_link(draft, numbered, rules, chance)
        for _ in range(plan[_ADD_LINK, genome]):
            draft = _add_link(
                draft, sources.ids[sources.firsts[genome] : sources.ends[genome]], rules, chance
            )
        mutants.link_starts[genome + 1] = links_start + draft.link_count
        mutants.node_starts[genome + 1] = nodes_start + draft.node_count


@subkernel
def _change_function(node: Any, rules: _Rules, chance: np.ndarray) -> None:
    if len(rules.aggregations) > 1 and (len(rules.activations) == 1 or uniform(chance) < 0.5):
        node.aggregation = rules.aggregations[below(chance, len(rules.aggregations))]
    else:
        node.activation = rules.activations[below(chance, len(rules.activations))]


@subkernel
def _remove_link(draft: _Draft, index: int) -> _Draft:
    for later in range(index + 1, draft.link_count):
        draft.links[later - 1] = draft.links[later]
    return _Draft(draft.links, draft.nodes, draft.link_count - 1, draft.node_count)


@subkernel
def _remove_node(draft: _Draft, rules: _Rules, chance: np.ndarray) -> _Draft:
    """Only nodes that came from a split are removed."""
    given = 0
    while given < draft.node_count and draft.nodes[given].id < rules.first_split:
        given += 1
    if given == draft.node_count:
        return draft
    index = given + below(chance, draft.node_count - given)
    removed, kept = draft.nodes[index].id, 0
    for later in range(index + 1, draft.node_count):
        draft.nodes[later - 1] = draft.nodes[later]
    for link in range(draft.link_count):
        if draft.links[link].source != removed and draft.links[link].target != removed:
            draft.links[kept] = draft.links[link]
            kept += 1
    return _Draft(draft.links, draft.nodes, kept, draft.node_count - 1)


@subkernel
def _append_link(draft: _Draft, source: int, target: int, weight: float) -> _Draft:
    link = draft.links[draft.link_count]
    link.innovation, link.source, link.target = UNNUMBERED, source, target
    link.weight, link.enabled = weight, True
    return _Draft(draft.links, draft.nodes, draft.link_count + 1, draft.node_count)


@subkernel
def _place(nodes: np.ndarray, node_id: int, rules: _Rules) -> tuple[float, float, float]:
    """A node's depth, x and y."""
    if node_id < len(rules.sensor_positions):
        return 0.0, rules.sensor_positions[node_id, 0], rules.sensor_positions[node_id, 1]
    node = nodes[find_node(nodes, node_id)]
    return node.depth, np.float64(node.x), np.float64(node.y)  # type: ignore[return-value]


@subkernel
def _split_link(draft: _Draft, numbered: int, rules: _Rules, chance: np.ndarray) -> _Draft:
    nodes, bias = draft.nodes[: draft.node_count], len(rules.sensor_positions) - 1
    first = below(chance, numbered)
    for offset in range(numbered * (draft.link_count + 2 + rules.parameters <= rules.max_links)):
        link = draft.links[(first + offset) % numbered]
        new_id = rules.first_split + link.innovation
        if not link.enabled or link.source == bias or link.source < 0 or find_node(nodes, new_id) >= 0:
            continue
        start, end = _place(nodes, link.source, rules), _place(nodes, link.target, rules)
        # Near the middle, at a point that the id fixes: nodes of equal depth could never be joined.
        along = 0.4 + 0.2 * float(scramble(np.uint64(new_id + 1))) * 2.0**-64
        depth = start[0] + along * (end[0] - start[0])
        if not (rules.recurrent or start[0] < depth < end[0]):
            continue
        index = draft.node_count
        while draft.nodes[index - 1].id > new_id:
            draft.nodes[index] = draft.nodes[index - 1]
            index -= 1
        node = draft.nodes[index]
        node.id, node.depth = new_id, depth
        node.activation, node.aggregation = rules.activations[0], rules.aggregations[0]
        node.x, node.y = start[1] + along * (end[1] - start[1]), start[2] + along * (end[2] - start[2])
        link.enabled = False
        draft = _Draft(draft.links, draft.nodes, draft.link_count, draft.node_count + 1)
        for parameter in range(rules.parameters):
            draft = _append_link(draft, RESPONSE - 1 - parameter, new_id, 0.0)
        return _append_link(_append_link(draft, link.source, new_id, 1.0), new_id, link.target, link.weight)
    return draft


@subkernel
def _add_link(draft: _Draft, sensors: np.ndarray, rules: _Rules, chance: np.ndarray) -> _Draft:
    for _ in range(_ATTEMPTS * (draft.link_count < rules.max_links)):
        target = draft.nodes[below(chance, draft.node_count)]
        pick = below(chance, len(sensors) + draft.node_count) - len(sensors)
        if pick >= 0 and not rules.recurrent and draft.nodes[pick].depth >= target.depth:
            continue
        source = sensors[pick] if pick < 0 else draft.nodes[pick].id
        joined = False
        for index in range(draft.link_count):
            joined |= (draft.links[index].source == source) & (draft.links[index].target == target.id)
        if not joined:
            return _append_link(draft, source, target.id, rules.new_weight * (2 * uniform(chance) - 1))
    return draft
