"""The deep features on hand-worked cases, against a slow search, and against what then happens."""

import heapq
import itertools
from functools import cache

import numpy as np
import pytest

from neatgym_envs.mspacman import Player, RulePlayer, features, rules
from neatgym_envs.mspacman.mazes import DOWN, FAR, LEFT, NOWHERE, RIGHT, UP, maze_tables
from neatgym_envs.mspacman.sim import MsPacmanSim
from pacman import MAZE, put_ghost, staged, start_level

both = pytest.mark.parametrize("game", ["real", "model"])


class Wary(Player):
    def scores(self, observation):
        safety = observation[:, [features.NEAR_LEAD, features.FAR_LEAD, features.ROOM_SHARE]].sum(axis=1)
        return safety + 0.4 * observation[:, features.TO_PILL] - 0.2 * observation[:, features.TURNS_BACK]


@cache
def late_steps(game):
    """From level 12: each decision's scene, observation and action, and whether she then died."""
    if game == "real":
        env, observation, info = start_level(12, "deep")
        scene = env._scene[0]
    else:
        env = MsPacmanSim("deep")
        env.reset(seed=0)
        env.game["level"], env.game["frames"] = 12, 0
        (observation, *_, info), scene = env.step(0), env.game["scene"]
    steps = []
    while info["lives"] and len(steps) < 900:
        before = scene.copy(), observation, Wary().act(observation, info)
        lives, (observation, *_, info) = info["lives"], env.step(before[2])
        steps.append((*before, info["lives"] < lives))
    assert len(steps) > 400
    return steps


def quickest(maze, start, direction, cost):
    """Dijkstra from the end of a move, never turning back: each cell's time, and the cell before it."""
    found, queue = {}, [(0, int(maze["neighbour"][start, direction]), int(start))]
    while queue:
        time, cell, before = heapq.heappop(queue)
        if cell not in found:
            found[cell] = time, before
            for way, other in enumerate(maze["neighbour"][cell].tolist()):
                if other not in (NOWHERE, before):
                    heapq.heappush(queue, (time + cost(cell, way), other, cell))
    return found


@pytest.mark.parametrize("number", range(4))
def test_the_tables_match_a_slow_search(number):
    maze = maze_tables()[number]

    def hers(cell, way):
        return maze["length"][cell, way] / rules.HER_SPEED[way]

    def its(cell, way):
        return maze["ghost_length"][cell, way] / rules.GHOST_SPEED[rules.NORMAL, 3, int(way in (UP, DOWN))]

    for start, direction in np.argwhere(maze["neighbour"] != NOWHERE)[::7]:
        for cell, (frames, _) in quickest(maze, start, direction, its).items():
            assert 2 * int(maze["ghost_time"][start, direction, cell]) == pytest.approx(frames, abs=5)
        found, (first, *legs) = (
            quickest(maze, start, direction, hers),
            maze["route"][start, direction].tolist(),
        )
        assert first == (maze["neighbour"][start, direction], start, round(3 * hers(start, direction)))
        ticks = {first[0]: 0}
        for cell, before, leg in legs:
            ticks[cell] = ticks[before] + leg
            assert before in maze["neighbour"][cell] and ticks[cell] / 3 == pytest.approx(found[cell][0])
        assert all(
            frames > max(ticks.values()) / 3 - 0.01 for at, (frames, _) in found.items() if at not in ticks
        )


def test_with_no_ghost_about_all_is_room():
    observation = staged(13, 4, RIGHT, "deep").step(RIGHT)[0]
    room = observation[[RIGHT, LEFT]][:, [features.ROOM, features.ROOM_SHARE, features.SLACK]]
    assert room.tolist() == [[112, 1, 1]] * 2
    assert observation[:, features.TURNS_BACK].tolist() == [0, 0, 1, 0]
    assert observation[RIGHT, features.PILLS_LEFT] == pytest.approx(149 / 154)


def test_two_ghosts_shut_her_in_a_corridor():
    # She arrives at row 13, column 5, between the junctions at columns 3 and 7.
    env = staged(13, 4, RIGHT, "deep")
    put_ghost(env, 0, 13, 9, LEFT)
    put_ghost(env, 1, 13, 1, RIGHT)
    rows = env.step(RIGHT)[0][[RIGHT, LEFT]]
    assert (rows[:, features.ROOM] <= 1).all() and (rows[:, features.FAR_LEAD] < 0).all()


def test_a_ghost_that_is_leaving_takes_less_room_than_one_that_is_coming():
    def room(column, heading):
        env = staged(13, 4, RIGHT, "deep")
        put_ghost(env, 3, 13, column, heading)
        return env.step(RIGHT)[0][RIGHT, features.ROOM]

    # After her step, both are within a few pixels of column 9.
    assert room(10, LEFT) <= 1 and room(8, RIGHT) > 40


def test_fruit_behind_a_ghost_is_near_but_not_safe():
    env = staged(13, 4, RIGHT, "deep")
    put_ghost(env, 0, 13, 8, LEFT)
    scene, env.game["fruit_moves_in"] = env.game["scene"], 30
    scene["fruit_cell"], scene["fruit_kind"] = MAZE["cell_at"][13, 9], 5
    row = env.step(RIGHT)[0][RIGHT]
    assert row[[features.FRUIT, features.SAFE_FRUIT, features.FRUIT_WORTH]] == pytest.approx([3, FAR, 0.4])


@pytest.mark.parametrize(("edible_frames", "is_prey"), [(400, True), (30, False)])
def test_an_edible_ghost_is_prey_only_if_she_gets_there_in_time(edible_frames, is_prey):
    env = staged(13, 4, RIGHT, "deep")
    put_ghost(env, 0, 13, 11, LEFT, rules.EDIBLE)
    env.game["scene"]["edible_frames"] = edible_frames
    observation = env.step(RIGHT)[0]
    assert (observation[RIGHT, features.SAFE_PREY] < 7) == is_prey
    assert observation[:, features.TO_PREY].tolist() == [0, is_prey, 0, 0]


@pytest.mark.parametrize(("level", "frames", "ambush"), [(0, 492, (1 - 5 / 21.5) / 4), (9, 60, 0)])
def test_a_power_pill_is_worth_most_early_and_with_a_ghost_near(level, frames, ambush):
    # She arrives at row 13, column 0, just below a power pill, and the ghost at column 5.
    env = staged(13, 1, LEFT, "deep")
    env.game["level"] = level
    put_ghost(env, 3, 13, 6, LEFT)
    observation = env.step(LEFT)[0]
    columns = [features.GHOST_WORTH, features.TO_POWER_PILL, features.SPENDS, features.AMBUSH]
    assert observation[UP, columns] == pytest.approx([frames / 508] * 3 + [ambush])
    assert not observation[RIGHT, columns[1:]].any()


@both
def test_late_observations_are_in_their_space_and_agree_with_the_plain_distances(game):
    space = features.feature_space("deep")
    for _, observation, _, _ in late_steps(game):
        assert observation in space
        for row in observation[observation.any(axis=1)]:
            # The middle column's cells are nearer together than a cell's time.
            assert row[features.SAFE_PILL] > 0.8 * row[features.PILL] - 1
            assert row[features.SAFE_POWER_PILL] > 0.8 * row[features.POWER_PILL] - 1
            assert row[features.GHOST_WORTH] == pytest.approx(60 / 508)


@both
def test_no_ghost_comes_sooner_than_its_table_allows(game):
    """Ten of her moves take at most 17 frames each."""
    steps, checked = late_steps(game), 0
    for first in range(len(steps) - 10):
        scenes = [step[0] for step in steps[first : first + 11]]
        if any(step[3] for step in steps[first : first + 10]) or len({s["power_pills"] for s in scenes}) > 1:
            continue
        maze, start, end = maze_tables()[scenes[0]["maze"]], scenes[0], scenes[-1]
        for ghost in np.flatnonzero((start["ghost_start"] != NOWHERE) & (end["ghost_start"] != NOWHERE)):
            if all(scene["ghost_cell"][ghost] != NOWHERE for scene in scenes):
                times = maze["ghost_time"][start["ghost_start"][ghost], start["ghost_heading"][ghost]]
                assert 2 * int(times[end["ghost_start"][ghost]]) <= 170
                checked += 1
    assert checked > 500


@both
def test_a_move_with_a_clear_lead_is_survived(game):
    clear = [died for _, rows, action, died in late_steps(game) if rows[action, features.NEAR_LEAD] > 0.3]
    assert len(clear) > 300 and not any(clear)


@both
def test_she_is_on_a_pill_just_when_she_has_taken_one(game):
    pairs = [(a[0], b[0]) for a, b in itertools.pairwise(late_steps(game)) if a[0]["maze"] == b[0]["maze"]]
    taken = [np.count_nonzero(before["pill_gap"] != after["pill_gap"]) for before, after in pairs]
    assert np.mean(np.equal(taken, [after["on_pill"] for _, after in pairs])) > 0.99


def test_the_two_games_show_a_ghosts_pixels_alike():
    def pixels(game):
        scenes = np.array([step[0] for step in late_steps(game)])
        left = scenes["ghost_pixels"][(scenes["ghost_start"] != NOWHERE) & (scenes["ghost_cell"] != NOWHERE)]
        # A ghost that is on a cell has ended its move in one game, and may have begun the next in the other.
        return left[(left > 0) & (left < 8)]

    assert pixels("real").mean() == pytest.approx(pixels("model").mean(), abs=0.3)


def test_all_players_of_a_seed_are_offered_the_same_late_fruit_and_a_quarter_of_it_is_bananas():
    def kinds(player):
        env = MsPacmanSim("deep")
        observation, info = env.reset(seed=0)
        for level in range(rules.LATE_LEVEL, 800):
            env.game["level"], env.game["lives"], env.game["frames"] = level, 3, 1
            env.game["eaten"] = 0
            observation, *_, info = env.step(player.act(observation, info))
            env.game["scene"]["pill_gap"], env.game["scene"]["power_pills"] = FAR, 0
            env.game["eaten"] = maze_tables()[env.game["scene"]["maze"]]["pills"]
            observation, *_, info = env.step(player.act(observation, info))
            yield int(env.game["scene"]["fruit_kind"])

    offered = list(kinds(Wary()))
    assert offered == list(kinds(RulePlayer()))
    assert np.bincount(offered) / len(offered) == pytest.approx([1 / 8] * 6 + [1 / 4], abs=0.05)
