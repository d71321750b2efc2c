import ast
import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neatgym
from core.toys import with_constants
from neatgym_plugins.weights import gp_trees
from neatgym_plugins.weights.gp import GeneticProgram

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: 1.0 if abs(right) < 1e-6 else left / right,
}
GROWN = {"add_node": 0.5, "add_link": 1}
FIXED = {"hidden": [20], "fixed": True}


def parsed(formula):
    return ast.parse(formula, mode="eval").body


def branches(node):
    return [node.left, node.right] if isinstance(node, ast.BinOp) else getattr(node, "args", [])


def value(node, place):
    values = [value(branch, place) for branch in branches(node)]
    if isinstance(node, ast.Name):
        return place[["x1", "y1", "x2", "y2"].index(node.id)]
    return (OPERATORS[type(node.op)] if len(values) == 2 else getattr(math, node.func.id))(*values)


def depth(node):
    return max((1 + depth(branch) for branch in branches(node)), default=0)


def subtrees(node):
    return [ast.unparse(node), *(text for branch in branches(node) for text in subtrees(branch))]


def bred(evolution):
    """Without the old champion, which the caller may be shown again."""
    return evolution._coming()[0]


def formulas(evolution):
    return [parsed(bred(evolution).formula(index)) for index in range(evolution.genomes.size)]


def evolve(evolution, generations, fitness):
    for _ in range(generations):
        evolution.ask()
        evolution.tell(fitness())


def row(text):
    return np.array([[gp_trees.SYMBOLS.index(symbol) for symbol in text.split()]], np.uint8)


@settings(max_examples=12)
@given(seed=st.integers(0, 1000), structure=st.sampled_from([GROWN, FIXED]))
def test_the_printed_formula_gives_every_genomes_weights(seed, structure):
    evolution = neatgym.Evolution(3, 2, population=12, seed=seed, weights="gp", structure=structure)
    rng = np.random.default_rng(seed)
    evolve(evolution, 6, lambda: rng.random(12))
    genomes, trees = bred(evolution).genomes, formulas(evolution)
    ends = evolution._run.setup.layout.link_ends(genomes).tolist()
    expected = [value(trees[owner], place) for owner, place in zip(genomes.owners, ends, strict=True)]
    assert genomes.links["weight"] == pytest.approx(np.clip(expected, -30, 30))


def test_a_saved_policy_holds_the_formula_of_its_weights(tmp_path):
    neatgym.train(
        "xor", weights="gp", seed=0, generations=30, structure=GROWN | {"hidden": [2]}, out=tmp_path
    )
    policy = neatgym.load_policy(tmp_path)
    expected = [value(parsed(policy.formula), place) for place in policy.layout.link_ends(policy.genome)]
    assert policy.hidden_nodes
    assert policy.genome.links["weight"] == pytest.approx(np.clip(expected, -30, 30))


@pytest.mark.parametrize(
    ("prefix", "text"),
    [
        ("- - x1 y1 x2", "x1 - y1 - x2"),
        ("- x1 - y1 x2", "x1 - (y1 - x2)"),
        ("* + x1 y1 sin / x2 y2", "(x1 + y1) * sin(x2 / y2)"),
        ("+ * x1 y1 cos y2", "x1 * y1 + cos(y2)"),
    ],
)
def test_a_formula_has_only_the_brackets_it_needs(prefix, text):
    assert gp_trees.formula(row(prefix)[0]) == text


@pytest.mark.parametrize(
    ("prefix", "weight"),
    [("/ x2 x1", 1), ("y1", 30), ("- x1 y1", -30), ("* y1 y1", 0), ("sin * y1 y1", 0)],
)
def test_division_by_zero_and_overflow_give_bounded_weights(prefix, weight):
    assert gp_trees.weigh(row(prefix), np.array([0, 1]), np.array([[0, 1e200, 5, 0]]), 30).tolist() == [
        weight
    ]


@pytest.mark.parametrize(
    ("options", "measure", "limit"),
    [
        ({"max_size": 500}, depth, 15),
        ({"max_depth": 2}, depth, 2),
        ({"max_size": 9}, lambda tree: len(subtrees(tree)), 9),
    ],
)
def test_trees_that_are_bred_to_grow_stop_at_the_limits(options, measure, limit):
    weights = {"name": "gp", **options}
    evolution = neatgym.Evolution(1, 1, population=20, seed=0, weights=weights, selection="truncation")
    evolve(evolution, 20, lambda: list(map(measure, formulas(evolution))))
    assert max(map(measure, formulas(evolution))) == limit


@pytest.mark.parametrize(
    ("crossover", "mutation", "new_trees", "new_symbols"),
    [(0, 0, False, False), (1, 0, True, False), (0, 1, True, True)],
)
def test_crossover_recombines_and_only_mutation_invents(crossover, mutation, new_trees, new_symbols):
    def symbols(texts):
        return set(" ".join(texts).replace("(", " ").replace(")", " ").split())

    weights = with_constants(GeneticProgram, start_depth=1)(crossover=crossover, mutation=mutation)
    evolution = neatgym.Evolution(1, 1, population=3, seed=0, weights=weights, selection="tournament")
    founders, seen = set(map(ast.unparse, formulas(evolution))), set()
    for _ in range(20):
        evolve(evolution, 1, lambda: np.zeros(3))
        seen |= set(map(ast.unparse, formulas(evolution)))
    assert bool(seen - founders) == new_trees
    assert bool(symbols(seen) - symbols(founders)) == new_symbols


class Clones(neatgym.Selection):
    """All children come from genome 0, and the last five start again."""

    def select(self, genomes, fitness, rng):
        parents = np.zeros(genomes.size - 1, int)
        return neatgym.Parents(np.array([0]), parents, parents, restarts=5)


def test_aligned_crossover_breeds_true_and_restarts_get_new_trees():
    weights = {"name": "gp", "crossover": 1, "aligned": 1, "mutation": 0}
    evolution = neatgym.Evolution(1, 1, population=20, seed=0, weights=weights, selection=Clones)
    founder = ast.unparse(formulas(evolution)[0])
    evolve(evolution, 1, lambda: np.zeros(20))
    assert [ast.unparse(tree) == founder for tree in formulas(evolution)] == [True] * 15 + [False] * 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda trees: np.full_like(trees, gp_trees.ADD),
        lambda trees: np.where(trees == gp_trees.ADD, 200, trees).astype(np.uint8),
        lambda trees: trees[:-1],
        lambda trees: trees[:, :2],
        lambda trees: trees.astype(float),
        lambda trees: trees.ravel(),
    ],
)
def test_damaged_trees_in_a_checkpoint_are_refused(tmp_path, damage):
    neatgym.train("xor", weights="gp", seed=0, population=21, generations=1, out=tmp_path)
    with np.load(tmp_path / "checkpoint.npz") as saved:
        arrays = dict(saved)
    (name,) = (name for name, array in arrays.items() if array.dtype == np.uint8 and array.ndim == 2)
    np.savez(tmp_path / "checkpoint.npz", **arrays | {name: damage(arrays[name])})
    with pytest.raises(neatgym.NeatgymError, match="damaged"):
        neatgym.resume(tmp_path, generations=3, stop_when_solved=False)


def test_the_papers_cart_pole_reaches_the_papers_figures():
    result = neatgym.train("cartpole-paper", seed=0, workers=1, test_episodes=0)
    assert result.history[24].mean > 500
    assert result.history[24].best == 1000
    assert (len(result.policy.hidden_nodes), result.policy.link_count) == (6, 24)
