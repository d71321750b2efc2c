"""Means and success rates, each with its 95% confidence interval."""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
_Z = statistics.NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


class Estimate(NamedTuple):
    """One value alone gives no interval."""

    mean: float
    low: float | None = None
    high: float | None = None


def rate_of(successes: int, trials: int) -> Estimate:
    """With Wilson's interval, which holds at rates of 0 and 1 too."""
    weight = trials + _Z**2
    centre = (successes + _Z**2 / 2) / weight
    reach = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / weight
    low, high = centre - reach if successes else 0.0, centre + reach if successes < trials else 1.0
    return Estimate(successes / trials, low, high)


def mean_of(values: Sequence[float], least: float = -math.inf) -> Estimate | None:
    """With Student's interval, cut off at the `least` value that the measure can take."""
    if len(values) < 2:
        return Estimate(float(values[0])) if values else None
    mean, reach = statistics.fmean(values), float(margin(np.array(values, np.float64)))
    return Estimate(mean, max(least, mean - reach), mean + reach)


def interval_of(values: Sequence[float], exact: bool = False) -> tuple[float, float] | None:
    """Of their mean. With `exact`, one value is known to stand for all."""
    estimate = mean_of([*values, *values] if exact and len(values) == 1 else values)
    return (
        None
        if estimate is None or estimate.low is None or estimate.high is None
        else (estimate.low, estimate.high)
    )


def margin(samples: np.ndarray) -> np.ndarray:
    """Half the width of Student's interval for the mean along the first axis."""
    return _student(len(samples) - 1) * samples.std(axis=0, ddof=1) / math.sqrt(len(samples))


@functools.cache
def _student(freedom: int) -> float:
    # With t = √ν·tan θ, Student's density is proportional to cos θ to the power ν − 1.
    edges = np.linspace(0, math.pi / 2, 4_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE * mass[-1], mass, edges[1:]))
