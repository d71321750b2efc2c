"""The first weights, and the rule by which every strategy tells that a search has stalled."""

import pytest

import neatgym


def first_weights(inputs, **options):
    settings = {"weights": {"name": "neat", **options}, "structure": {"bias": False}}
    evolution = neatgym.Evolution(inputs, 1, population=2000, seed=0, **settings)
    return evolution.genomes.links["weight"].reshape(-1, inputs)


@pytest.mark.parametrize("inputs", [2, 30, 500])
@pytest.mark.parametrize("focus", [0, 5])
def test_the_first_weighted_sum_has_one_size_for_any_number_of_inputs(inputs, focus):
    assert first_weights(inputs, focus=focus, spread=2).sum(axis=1).std() == pytest.approx(3, rel=0.1)


def test_with_focus_many_first_genomes_heed_one_input():
    def single_minded(focus):
        squares = first_weights(10, focus=focus) ** 2
        return (squares.max(axis=1) > 0.9 * squares.sum(axis=1)).mean()

    assert single_minded(0) < 0.01 and 0.3 < single_minded(5) < 0.7


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, -5), (1e9, 1e9)])
def test_a_trend_waits_while_gains_are_small_beside_earlier_ones(scale, offset):
    trend, waits = neatgym.Trend(), []
    for level in (0, 0, 100, 105, 90, 111, 112):
        trend = trend.after(scale * level + offset, 0.1)
        waits.append(trend.waited)
    assert waits == [0, 1, 0, 1, 2, 0, 1] and trend.age == 6
