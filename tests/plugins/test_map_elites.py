import dataclasses
import re

import gymnasium
import numpy as np
import pytest

import neatgym
from neatgym import testing
from neatgym_envs.mario_sim import Layout, MarioSim
from neatgym_plugins.tasks.mario import MARIO

MAZE = {"task": "maze", "search": "map-elites", "seed": 0, "stop_when_solved": False}


def ending(policy):
    env, ended, earned = gymnasium.make("neatgym/Maze-v0"), False, 0.0
    observation, info = env.reset(seed=0)
    while not ended:
        observation, reward, terminated, truncated, info = env.step(policy.act(observation))
        earned, ended = earned + reward, terminated or truncated
    return info["x"], info["y"], earned


def test_each_cell_holds_the_best_genome_that_ever_ended_there(tmp_path):
    seen = []

    def witness(episodes):
        seen.extend(zip(*(episodes[name][:, 0] for name in ("x", "y", "return")), strict=True))
        return episodes["return"][:, 0]

    search = {"name": "map-elites", "behaviour": ["x", "y"], "cells": 6}
    result = neatgym.train(**MAZE | {"search": search}, generations=8, fitness=witness, out=tmp_path)
    best, widths = {}, result.search.state["widths"]
    for x, y, earned in seen:
        cell = tuple(np.array([x, y]) // widths)
        best[cell] = max(best.get(cell, -np.inf), earned)
    files = sorted((tmp_path / "archive").iterdir())
    endings = [ending(neatgym.load_policy(file)) for file in files]
    assert {tuple(np.array([x, y]) // widths): earned for x, y, earned in endings} == best
    assert 6 < len(files) == len(result.search.archive) == len(best) and np.max([*result.search.archive]) < 6
    drawn = re.findall(r"<title>archive/([\d-]+\.json)", (tmp_path / "report.html").read_text("utf-8"))
    assert sorted(drawn) == [file.name for file in files]
    assert result.evaluations == 8 * 48


def test_it_gets_through_the_maze():
    assert neatgym.train("maze", search="map-elites", seed=0).solved


@pytest.mark.parametrize(
    "settings",
    [{}, {"weights": "gp"}, {"weights": "cppn"}, {"weights": "hebb"}, {"structure": {"sensors": "recent"}}],
    ids=str,
)
def test_it_conforms_with_any_weights_and_mutations(settings):
    testing.check_search({"name": "map-elites", "greed": 1}, "maze", max_steps=50, **settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"search": {"name": "map-elites", "behaviour": ["z"]}}, "'z'.*only: reached"),
        ({"search": {"name": "map-elites", "cells": 5000}}, "limit"),
        ({"search": {"name": "map-elites", "widths": [1]}}, "one number for each name"),
        ({"selection": "tournament"}, "takes no selection"),
        ({"weights": "cma"}, "'cma' is a whole search"),
        ({"fitness": "objectives"}, "several objectives"),
    ],
)
def test_what_it_cannot_do_is_refused(settings, message):
    with pytest.raises(neatgym.NeatgymError, match=message):
        neatgym.train(**MAZE | settings)


def test_given_widths_stay():
    search = {"name": "map-elites", "behaviour": ["x", "y"], "widths": [0.003, 1000], "cells": 2}
    result = neatgym.train(**MAZE | {"search": search}, generations=3)
    places = {int(ending(policy)[0] // 0.003) for policy in result.search.archive.values()}
    assert result.search.state["widths"].tolist() == [0.003, 1000]
    assert len(places) == len(result.search.archive) > 2


def test_the_task_mario_leaves_a_corridor_that_leads_far_and_then_ends():
    """Only the roof of the first corridor leads on, and only the floor of the second."""
    layout, roof = Layout(pole=16 * 110), 1 << 7
    layout.solid[:120] = 3 << 11
    for span, wall in ((np.s_[20:40], 15 << 7), (np.s_[70:90], roof - 1)):
        layout.solid[span] |= roof
        layout.solid[span.stop - 1] |= wall

    class Corridors(MarioSim):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed, options={"layout": layout})

    task = dataclasses.replace(MARIO, env=Corridors)
    assert neatgym.train(task, seed=0, generations=200, workers=1).solved
