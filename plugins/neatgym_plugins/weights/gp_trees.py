"""Expression trees as rows of whole numbers: what they mean, and a tree's value and text.

A row holds one tree in prefix order, so a subtree is a slice. Whatever follows the tree is ignored.
"""

import math
from collections.abc import Callable

import numpy as np

import neatgym

SYMBOLS = ("x1", "y1", "x2", "y2", "sin", "cos", "+", "-", "*", "/")
SIN, COS, ADD, SUBTRACT, MULTIPLY, DIVIDE = range(4, len(SYMBOLS))
VARIABLES = SIN
"""A code below this is a leaf, and the column of `Layout.link_ends` that it reads."""
KIND_BITS = 4
KIND = (1 << KIND_BITS) - 1
"""These bits of a code give its arity. The search `gp` keeps an index or a constant in those above."""
LEAST_DIVISOR = 1e-6
"""Dividing by anything nearer to zero gives 1. Positions have single precision, so this is their noise."""

_UNFINISHED = -1
_LINKS_AT_ONCE = 64
_SUM, _PRODUCT, _ATOM = range(3)
_BINDING = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}


@neatgym.subkernel
def arity(code: int) -> int:
    return int(code & KIND >= SIN) + int(code & KIND >= ADD)


@neatgym.subkernel
def subtree_end(tree: np.ndarray, root: int) -> int:
    """One past the last node of the subtree at `root`."""
    missing = 1
    for node in range(root, len(tree)):
        missing += arity(tree[node]) - 1
        if missing == 0:
            return node + 1
    return _UNFINISHED


def sizes(trees: np.ndarray) -> np.ndarray:
    """Each row's count of nodes, or 0 if its tree is unfinished."""
    kinds = trees & KIND
    ended = np.cumsum((kinds >= ADD).astype(np.int16) - (kinds < SIN), axis=-1, dtype=np.int16) < 0
    return (ended.argmax(axis=-1) + 1) * ended.any(axis=-1)


def in_use(trees: np.ndarray) -> np.ndarray:
    """Which places hold a node."""
    return np.arange(trees.shape[-1]) < sizes(trees)[..., None]


def all_whole(trees: np.ndarray, known: np.ndarray) -> bool:
    """Whether every row holds a finished tree of `known` nodes, which all kernels take for granted."""
    used = in_use(trees)
    return bool(used[..., 0].all() and known[used].all())


def weigh(trees: np.ndarray, link_starts: np.ndarray, ends: np.ndarray, limit: float) -> np.ndarray:
    """The weights of the links from `link_starts[0]` on: tree i gives those from `link_starts[i]`."""
    weights = np.empty(len(ends))
    _weigh_all(trees, link_starts, ends, np.empty((trees.shape[1], _LINKS_AT_ONCE)), weights)
    return np.clip(weights[link_starts[0] :], -limit, limit)


@neatgym.kernel
def _weigh_all(
    trees: np.ndarray, link_starts: np.ndarray, ends: np.ndarray, stack: np.ndarray, weights: np.ndarray
) -> None:
    for index in range(len(trees)):
        tree, last = trees[index], link_starts[index + 1]
        for first in range(link_starts[index], last, _LINKS_AT_ONCE):
            count = min(_LINKS_AT_ONCE, last - first)
            _evaluate(tree[: subtree_end(tree, 0)], ends[first : first + count], stack)
            for link in range(count):
                weights[first + link] = stack[0, link] if math.isfinite(stack[0, link]) else 0.0


@neatgym.subkernel
def _evaluate(tree: np.ndarray, ends: np.ndarray, stack: np.ndarray) -> None:
    """Leaves each link's value in `stack[0]`. A node is decoded once for many links."""
    top = -1
    for node in range(len(tree) - 1, -1, -1):
        code = tree[node]
        top += 1 - arity(code)
        for link in range(len(ends)):
            if code < VARIABLES:
                stack[top, link] = ends[link, code]
            elif code < ADD:
                stack[top, link] = math.sin(stack[top, link]) if code == SIN else math.cos(stack[top, link])
            else:
                stack[top, link] = _combine(code, stack[top + 1, link], stack[top, link])


@neatgym.subkernel
def _combine(code: int, left: float, right: float) -> float:
    if code == ADD:
        return left + right
    if code == SUBTRACT:
        return left - right
    if code == MULTIPLY:
        return left * right
    return 1.0 if abs(right) < LEAST_DIVISOR else left / right


def formula(tree: np.ndarray, symbol_for: Callable[[int], str] = SYMBOLS.__getitem__) -> str:
    """The tree as a Python expression, with only the brackets that its order of evaluation needs."""
    stack: list[tuple[str, int]] = []

    def operand(least_binding: int) -> str:
        text, binding = stack.pop()
        return text if binding >= least_binding else f"({text})"

    for code in reversed(tree[: sizes(tree)].tolist()):
        symbol, operands = symbol_for(code), arity.py_func(code)
        if operands == 0:
            stack.append((symbol, _ATOM))
        elif (binding := _BINDING.get(symbol)) is None:
            stack.append((f"{symbol}({', '.join(operand(_SUM) for _ in range(operands))})", _ATOM))
        else:
            stack.append((f"{operand(binding)} {symbol} {operand(binding + 1)}", binding))
    return operand(_SUM)
