"""Expression trees as rows of bytes: what the bytes mean, and a tree's value and text.

A row holds one tree in prefix order, so a subtree is a slice. Whatever follows the tree is ignored.
"""

import math

import numpy as np

import neatgym

SYMBOLS = ("x1", "y1", "x2", "y2", "sin", "cos", "+", "-", "*", "/")
SIN, COS, ADD, SUBTRACT, MULTIPLY, DIVIDE = range(4, len(SYMBOLS))
VARIABLES = SIN
"""A code below this is a leaf, and the column of `Layout.link_ends` that it reads."""
LEAST_DIVISOR = 1e-6
"""Dividing by anything nearer to zero gives 1. Positions have single precision, so this is their noise."""

_UNFINISHED = -1
_LINKS_AT_ONCE = 64
_SUM, _PRODUCT, _ATOM = range(3)


@neatgym.subkernel
def arity(code: int) -> int:
    return int(code >= SIN) + int(code >= ADD)


@neatgym.subkernel
def subtree_end(tree: np.ndarray, root: int) -> int:
    """One past the last node of the subtree at `root`."""
    missing = 1
    for node in range(root, len(tree)):
        missing += arity(tree[node]) - 1
        if missing == 0:
            return node + 1
    return _UNFINISHED


@neatgym.kernel
def all_whole(trees: np.ndarray) -> bool:
    """Whether every row holds a finished tree of known symbols, which all other kernels take for granted."""
    whole = True
    for index in range(len(trees)):
        end = subtree_end(trees[index], 0)
        whole &= end != _UNFINISHED
        for node in range(end):
            whole &= trees[index, node] <= DIVIDE
    return whole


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


@neatgym.kernel
def _length(tree: np.ndarray) -> int:
    return subtree_end(tree, 0)


def formula(tree: np.ndarray) -> str:
    """The tree as a Python expression, with only the brackets that its order of evaluation needs."""
    stack: list[tuple[str, int]] = []

    def operand(least_binding: int) -> str:
        text, binding = stack.pop()
        return text if binding >= least_binding else f"({text})"

    for code in reversed(tree[: _length(tree)].tolist()):
        if code < VARIABLES:
            stack.append((SYMBOLS[code], _ATOM))
        elif code < ADD:
            stack.append((f"{SYMBOLS[code]}({operand(_SUM)})", _ATOM))
        else:
            binding = _SUM if code < MULTIPLY else _PRODUCT
            stack.append((f"{operand(binding)} {SYMBOLS[code]} {operand(binding + 1)}", binding))
    return operand(_SUM)
