"""Random expression trees, subtree crossover and subtree mutation."""

from typing import NamedTuple

import numpy as np

import neatgym
from neatgym_plugins.weights.gp_trees import arity, subtree_end

_ROOT, _SAME_PLACE, _ANY_PLACE = range(3)
"""Where in the donor a graft is taken from."""
_ATTEMPTS = 8
_EARLY_LEAVES = 0.2
"""The chance that a branch of a random tree ends before its depth is used up."""


class Rules(NamedTuple):
    crossover: float
    aligned: float
    mutation: float
    start_depth: int
    max_depth: int
    max_size: int
    leaves: np.ndarray
    operators: np.ndarray
    """The codes that new nodes are drawn from. Trees have their dtype."""


class _Bench(NamedTuple):
    chance: np.ndarray
    depths: np.ndarray
    """A stack, for walking through a tree without recursion."""
    draft: np.ndarray
    sprout: np.ndarray


def _bench(rules: Rules, rng: np.random.Generator) -> _Bench:
    draft, sprout = np.zeros((2, rules.max_size), rules.leaves.dtype)
    return _Bench(neatgym.dice(rng), np.zeros(rules.max_size, np.int64), draft, sprout)


def random_trees(count: int, rules: Rules, rng: np.random.Generator) -> np.ndarray:
    trees = np.zeros((count, rules.max_size), rules.leaves.dtype)
    _grow_all(trees, rules, _bench(rules, rng))
    return trees


def offspring(trees: np.ndarray, brood: neatgym.Brood, rules: Rules, rng: np.random.Generator) -> np.ndarray:
    """Each child's tree: its fitter parent's, with a branch from the other parent, a new branch, or both."""
    children, spared = trees[brood.fitter], brood.elites
    vary(children[spared:], trees[brood.other[spared:]], rules, rng)
    if brood.restarts:
        children[-brood.restarts :] = random_trees(brood.restarts, rules, rng)
    return children


def vary(children: np.ndarray, donors: np.ndarray, rules: Rules, rng: np.random.Generator) -> None:
    """Subtree crossover and subtree mutation, in place."""
    _vary_all(children, donors, rules, _bench(rules, rng))


@neatgym.kernel
def _grow_all(trees: np.ndarray, rules: Rules, bench: _Bench) -> None:
    for index in range(len(trees)):
        _grow(trees[index], 1 + neatgym.below(bench.chance, rules.start_depth), rules, bench)


@neatgym.kernel
def _vary_all(children: np.ndarray, donors: np.ndarray, rules: Rules, bench: _Bench) -> None:
    for index in range(len(children)):
        if neatgym.uniform(bench.chance) < rules.crossover:
            source = _SAME_PLACE if neatgym.uniform(bench.chance) < rules.aligned else _ANY_PLACE
            _graft(children[index], donors[index], source, rules.max_depth, bench)
        if neatgym.uniform(bench.chance) < rules.mutation:
            _grow(bench.sprout, neatgym.below(bench.chance, rules.start_depth + 1), rules, bench)
            _graft(children[index], bench.sprout, _ROOT, rules.max_depth, bench)


@neatgym.subkernel
def _grow(tree: np.ndarray, depth: int, rules: Rules, bench: _Bench) -> None:
    """A random tree of at most `depth`. The stack holds the depth that is left to each missing branch."""
    bench.depths[0], missing, node = depth, 1, 0
    while missing > 0:
        missing -= 1
        left = bench.depths[missing]
        ends_early = node > 0 and neatgym.uniform(bench.chance) < _EARLY_LEAVES
        if left == 0 or ends_early or node + missing + 3 > len(tree):
            tree[node] = rules.leaves[neatgym.below(bench.chance, len(rules.leaves))]
        else:
            tree[node] = rules.operators[neatgym.below(bench.chance, len(rules.operators))]
        for _ in range(arity(tree[node])):
            bench.depths[missing] = left - 1
            missing += 1
        node += 1


@neatgym.subkernel
def _graft(tree: np.ndarray, donor: np.ndarray, source: int, max_depth: int, bench: _Bench) -> None:
    """Put a branch of `donor` in the place of a random branch, if that keeps within the limits."""
    size, donor_size = subtree_end(tree, 0), subtree_end(donor, 0)
    for _ in range(_ATTEMPTS):
        cut = neatgym.below(bench.chance, size)
        root = 0 if source == _ROOT else neatgym.below(bench.chance, donor_size)
        if source == _SAME_PLACE and cut < donor_size:
            root = cut
        branch, rest = donor[root : subtree_end(donor, root)], tree[subtree_end(tree, cut) : size]
        if cut + len(branch) + len(rest) > len(tree):
            continue
        end = _put(rest, bench.draft, _put(branch, bench.draft, _put(tree[:cut], bench.draft, 0)))
        if _depth(bench.draft[:end], bench.depths) <= max_depth:
            _put(bench.draft[:end], tree, 0)
            return


@neatgym.subkernel
def _put(nodes: np.ndarray, tree: np.ndarray, at: int) -> int:
    for index in range(len(nodes)):
        tree[at + index] = nodes[index]
    return at + len(nodes)


@neatgym.subkernel
def _depth(tree: np.ndarray, stack: np.ndarray) -> int:
    """The most steps from the root to a leaf."""
    top = 0
    for node in range(len(tree) - 1, -1, -1):
        depth = 0
        for _ in range(arity(tree[node])):
            top -= 1
            depth = max(depth, stack[top] + 1)
        stack[top] = depth
        top += 1
    return stack[0]
