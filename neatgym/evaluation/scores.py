"""A generation's scores: checking them, and sorting several objectives into Pareto fronts."""

from typing import Any

import numpy as np

from neatgym.core.errors import NeatgymError, not_finite
from neatgym.core.jit import kernel, subkernel

_NOBODY = -1


def checked_fitness(fitness: Any, size: int, source: str, objectives: bool) -> np.ndarray:
    """`fitness` as an array, or an error that names `source` and the first bad genome."""
    try:
        scores = np.array(fitness, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise NeatgymError(f"{source} must be {size} numbers: {error}") from None
    if scores.shape[:1] != (size,) or scores.ndim > 2 or scores.size == 0:
        raise NeatgymError(f"{source} must be {size} numbers, one a genome, but has the shape {scores.shape}")
    if scores.ndim == 2 and not objectives:
        raise NeatgymError(
            f"{source} has the shape {scores.shape}, but this selection takes one number a genome, ({size},)"
        )
    if not np.isfinite(scores).all():
        genome = np.argwhere(~np.isfinite(scores))[0, 0]
        raise not_finite(f"{source} of genome {genome}", scores[genome])
    return scores


def checked_returns(returns: np.ndarray, kind: str) -> np.ndarray:
    """Of episodes that no fitness has seen."""
    if not np.isfinite(returns).all():
        episode = np.argwhere(~np.isfinite(returns))[0]
        raise not_finite(f"the return of {kind} {episode[-1]}", returns[tuple(episode)])
    return returns


def total(scores: np.ndarray) -> np.ndarray:
    return scores.sum(axis=1) if scores.ndim == 2 else scores


def pareto_ranks(scores: np.ndarray) -> np.ndarray:
    """Each genome's Pareto front, for scores shaped (genomes, objectives).

    It is 0 for a genome that nobody dominates, 1 for one that only those dominate, and so on.
    """
    costs = -np.asarray(scores, np.float64).reshape(len(scores), -1)
    # Sorted from the best down, a point can only be dominated by an earlier one.
    points, point_of = np.unique(costs, axis=0, return_inverse=True)
    ranks, newest, previous = np.full((3, len(points)), _NOBODY)
    _rank_all(np.ascontiguousarray(points), newest, previous, ranks)
    return ranks[point_of.ravel()]


@kernel
def _rank_all(costs: np.ndarray, newest: np.ndarray, previous: np.ndarray, ranks: np.ndarray) -> None:
    """Each front is a linked list. Bisection finds the first in which no point dominates the next one."""
    for point in range(len(costs)):
        low, high = 0, point
        while low < high:
            middle = (low + high) // 2
            if _is_dominated(costs, point, newest[middle], previous):
                low = middle + 1
            else:
                high = middle
        ranks[point], previous[point], newest[low] = low, newest[low], point


@subkernel
def _is_dominated(costs: np.ndarray, point: int, member: int, previous: np.ndarray) -> bool:
    while member != _NOBODY:
        no_worse = True
        for objective in range(1, costs.shape[1]):
            no_worse &= costs[member, objective] <= costs[point, objective]
        # With two objectives, a front's newest point is its best on the second.
        if no_worse or costs.shape[1] <= 2:
            return no_worse
        member = previous[member]
    return False
