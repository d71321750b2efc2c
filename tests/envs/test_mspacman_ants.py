import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neatgym_envs.mspacman import AntPlayer, Instincts, RulePlayer
from neatgym_envs.mspacman.ants import COLLECTORS, COLONY, EXPLORERS, send_ants
from neatgym_envs.mspacman.mazes import FAR, LEFT, NOWHERE, RIGHT, maze_tables

REAL, MODEL = "neatgym/MsPacman-v0", "neatgym/MsPacmanSim-v0"
CELL = maze_tables()[0]["cell_at"]
# The first maze's bottom row is one corridor. Ways lead up from its columns 0, 4, 14 and 18.
BOTTOM = CELL[13]


def play(env, player, seed, steps=10**6):
    (observation, info), actions, ended = env.reset(seed=seed), [], False
    player.reset()
    while not ended and len(actions) < steps:
        actions.append(player.act(observation, info))
        assert info["action_mask"][actions[-1]]
        observation, _, terminated, truncated, info = env.step(actions[-1])
        ended = terminated or truncated
    return actions, info


def corridor(pills, ghost=None, edible_frames=0):
    """She is in the middle of the bottom row. A ghost is the columns that it moves from and to."""
    env = gymnasium.make(MODEL)
    env.reset(seed=0)
    scene = env.unwrapped.scene
    scene["cell"], scene["power_pills"], scene["pill_gap"] = BOTTOM[9], 0, FAR
    scene["pill_gap"][BOTTOM[pills]] = 0
    scene["ghost_cell"] = scene["ghost_from"] = scene["ghost_to"] = NOWHERE
    if ghost:
        scene["ghost_from"][3], scene["ghost_to"][3] = BOTTOM[ghost]
        scene["ghost_cell"][3], scene["edible"][3] = scene["ghost_to"][3], edible_frames > 0
    scene["edible_frames"] = edible_frames
    return env


@pytest.mark.parametrize(
    ("scene", "way", "caste"),
    [
        ({"pills": [5, 6]}, LEFT, COLLECTORS),
        ({"pills": [7, 12, 13, 14]}, RIGHT, COLLECTORS),
        ({"pills": [7, 8], "ghost": [5, 6]}, RIGHT, EXPLORERS),
        ({"pills": [10, 11], "ghost": [13, 12]}, LEFT, EXPLORERS),
        ({"pills": [10, 11], "ghost": [5, 6], "edible_frames": 400}, LEFT, COLLECTORS),
        ({"pills": [7, 8], "ghost": [5, 6], "edible_frames": 10}, RIGHT, EXPLORERS),
    ],
    ids=["pills", "more pills", "ghost on the left", "ghost on the right", "prey", "prey about to turn"],
)
def test_who_decides_and_which_way(scene, way, caste):
    env, info = corridor(**scene), {"level": 0, "lives": 3, "action_mask": np.array([0, 1, 1, 0])}
    assert {AntPlayer(env, seed).act(None, info) for seed in range(5)} == {way}
    colony = np.zeros(1, COLONY)[0]
    assert send_ants(maze_tables()[0], env.unwrapped.scene, colony, Instincts(), 8, 492) == caste


def test_ants_find_better_walks_where_trails_last():
    """Two colonies with one ant a direction watch the same game."""
    env, player, kinds = gymnasium.make(MODEL), RulePlayer(), (Instincts(), Instincts(evaporation=100.0))
    (observation, info), colonies, trails = env.reset(seed=0), np.zeros(2, COLONY), np.zeros(2)
    for _ in range(1200):
        scene = env.unwrapped.scene
        for index, (colony, instincts) in enumerate(zip(colonies, kinds, strict=True)):
            send_ants(maze_tables()[scene["maze"]], scene, colony, instincts, 1, 492)
            trails[index] += colony["pheromone"][COLLECTORS, scene["cell"]].max()
        observation, *_, info = env.step(player.act(observation, info))
    assert trails[0] > 1.04 * trails[1] > 0


def test_the_seed_fixes_its_moves_and_it_leaves_the_game_alone():
    env = gymnasium.make(MODEL)
    first, again, other = (play(env, AntPlayer(env, seed), 0, 300) for seed in (1, 1, 2))
    assert first[0] == again[0] != other[0]
    env.reset(seed=0)
    assert sum(env.step(action)[1] for action in first[0]) == first[1]["score"]


@settings(max_examples=20)
@given(st.integers(0, 1000), st.tuples(*[st.sampled_from([1e-9, 0.1, 3, 1e6])] * len(Instincts())))
def test_any_instincts_give_open_directions(seed, instincts):
    env = gymnasium.make(MODEL)
    assert play(env, AntPlayer(env, seed, 2, Instincts(*instincts)), seed, 150)[0]


def test_it_far_outscores_the_written_rule_in_the_model():
    env = gymnasium.make(MODEL)
    ants, rule = (
        np.mean([play(env, player, seed)[1]["score"] for seed in range(5)])
        for player in (AntPlayer(env, seed=0), RulePlayer())
    )
    assert ants > max(36_000, 1.5 * rule)


def test_it_clears_a_level_of_the_real_game():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make(REAL))
    _, info = play(env, AntPlayer(env, seed=0), 0, 600)
    assert info["level"] >= 1 and info["ghost_score"] > 3000


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"env": gymnasium.make("CartPole-v1")}, "needs neatgym/MsPacman-v0"),
        ({"env": MODEL}, "needs neatgym/MsPacman-v0"),
        ({"ants": 0}, "ants must be"),
        ({"instincts": Instincts(horizon=0)}, "horizon"),
        ({"instincts": Instincts(margin=np.nan)}, "margin"),
    ],
)
def test_bad_arguments_are_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        AntPlayer(**{"env": gymnasium.make(MODEL)} | keywords)
