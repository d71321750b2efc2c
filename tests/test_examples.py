"""Each script in examples/ learns its task."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.mark.parametrize(
    ("name", "generations", "least"),
    [("flappy", 60, 40), ("car", 60, 2), ("tic_tac_toe", 30, 0.55), ("classifier", 200, 0.88)],
)
def test_the_champion_does_well_on_the_final_test(name, generations, least):
    assert example(name)["main"](generations=generations, seed=0, progress=False).test_mean >= least


def test_self_play_beats_an_opponent_that_it_never_met():
    pong = example("pong")
    first, last = (pong["share_won"](pong["main"](generations, seed=0)) for generations in (1, 25))
    assert first < last >= 0.7
