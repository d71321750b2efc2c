"""Pareto fronts, NSGA-II, and the fitnesses that read several numbers."""

import numpy as np
import pytest
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import neatgym
from neatgym_plugins.fitness.objectives import Objectives
from neatgym_plugins.fitness.reward import Reward
from neatgym_plugins.selection.nsga2 import crowding_distances


def peeled_ranks(scores):
    ranks, rank = {}, 0
    while left := [index for index in range(len(scores)) if index not in ranks]:
        for index in left:
            if not any(
                (scores[k] >= scores[index]).all() and (scores[k] > scores[index]).any() for k in left
            ):
                ranks[index] = rank
        rank += 1
    return [ranks[index] for index in range(len(scores))]


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 25), st.integers(1, 4)),
        elements=st.integers(-3, 3),
        fill=st.nothing(),
    )
)
def test_ranks_are_those_of_peeling_off_one_front_after_another(scores):
    assert neatgym.pareto_ranks(scores).tolist() == peeled_ranks(scores)


def test_crowding_by_hand():
    scores = np.array([[0, 10], [1, 6], [3, 5], [4, 0], [0, 0]], float)
    distances = crowding_distances(scores, np.array([0, 0, 0, 0, 1]))
    assert distances.tolist() == pytest.approx([np.inf, 3 / 4 + 5 / 10, 3 / 4 + 6 / 10, np.inf, np.inf])


def schaffer(outputs):
    """Its Pareto set is the outputs from 0 to 2."""
    x = outputs[:, 0, 0].astype(float)
    return {"return": -(x**2), "far": (x - 2) ** 2}


SCHAFFER = neatgym.Task(
    table=neatgym.Table([[1.0]], Box(-10, 10, (1,)), schaffer), defaults={"deterministic": True}
)


def test_survivors_spread_along_a_known_front():
    evolution = neatgym.Evolution(1, 1, population=60, seed=0, selection="nsga2")
    for _ in range(40):
        x = 10 * evolution.ask().activate([[1.0]])[:, 0, 0]
        evolution.tell(np.column_stack([-(x**2), -((x - 2) ** 2)]))
    survivors = np.sort(x[:30])
    assert abs(survivors[0]) < 0.05 and abs(survivors[-1] - 2) < 0.05
    assert np.diff(survivors).max() < 0.25


def test_the_report_draws_the_front_and_escapes_its_names(tmp_path):
    task = neatgym.Task(
        table=neatgym.Table(
            [[1.0]], Box(-10, 10, (1,)), lambda out: schaffer(out) | {"<b>": schaffer(out)["far"]}
        )
    )
    fitness = {"name": "objectives", "of": ["return", "-<b>"]}
    result = neatgym.train(task, fitness=fitness, population=20, generations=5, seed=0, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert result.settings.selection["name"] == "nsga2"
    front = page.partition("Pareto front")[2].partition("</svg>")[0]
    assert front.count("<circle") == 20 + 2
    assert "-&lt;b&gt;" in front and "<b>" not in page


def test_several_objectives_are_refused_by_a_selection_that_takes_one():
    with pytest.raises(neatgym.NeatgymError, match=r"several objectives.*'species'"):
        neatgym.train(SCHAFFER, fitness="objectives", selection="species")


def test_scores_by_hand():
    episodes = {"return": np.array([[1.0, 3], [0, 2]]), "steps": np.array([[10.0, 20], [4, 4]])}
    assert Objectives().score(episodes).tolist() == [[2, -15], [1, -4]]
    assert Objectives().merit(episodes).tolist() == [2, 1]
    assert Reward(scale=2, bonus={"steps": 0.5}).score(episodes).tolist() == [19, 6]
    ending = Reward(bonus={"steps": 1}, bonus_generations=2)
    assert [ending.score(neatgym.Episodes(episodes, number)).tolist() for number in range(3)] == [
        [17, 5],
        [17, 5],
        [2, 1],
    ]
