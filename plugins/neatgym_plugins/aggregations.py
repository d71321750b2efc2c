"""The built-in aggregations beside the sum. Each is given a neuron's weighted inputs, without the bias."""

from collections.abc import Sequence

import neatgym


def product(terms: Sequence[float]) -> float:
    """The product."""
    result = 1.0
    for term in terms:
        result *= term
    return result


def highest(terms: Sequence[float]) -> float:
    """The highest."""
    return max(terms)


def lowest(terms: Sequence[float]) -> float:
    """The lowest."""
    return min(terms)


def maxabs(terms: Sequence[float]) -> float:
    """The first of those farthest from 0."""
    result = 0.0
    for term in terms:
        result = term if abs(term) > abs(result) else result
    return result


def median(terms: Sequence[float]) -> float:
    """The middle one, or the mean of the middle two."""
    ranked = sorted(terms)
    return 0.5 * (ranked[(len(terms) - 1) // 2] + ranked[len(terms) // 2])


def mean(terms: Sequence[float]) -> float:
    """The mean."""
    total = 0.0
    for term in terms:
        total += term
    return total / len(terms)


def register(registry: neatgym.Registry) -> None:
    registry.aggregation("product", product, empty=1)
    for name, function in {
        "max": highest,
        "min": lowest,
        "maxabs": maxabs,
        "median": median,
        "mean": mean,
    }.items():
        registry.aggregation(name, function)
