"""The features against the screen and a slow path search, and the model's rules against the emulator."""

from collections import deque
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest

from neatgym_envs.mspacman import RulePlayer, rules
from neatgym_envs.mspacman.features import FRUIT_WORTH
from neatgym_envs.mspacman.mazes import NOWHERE, maze_tables
from pacman import start_level

XS = [*range(18, 83, 8), 88, *range(94, 159, 8), 168]
YS = list(range(2, 159, 12))
STEPS = [(-1, 0), (0, 1), (0, -1), (1, 0)]
POWER_PILLS = {(1, 0): 5, (1, 18): 3, (12, 0): 4, (12, 18): 2}
HER_COLOUR, FLOOR = (210, 164, 74), (0, 28, 136)
GHOST_COLOURS = [(180, 122, 48), (84, 184, 153), (198, 89, 179), (200, 72, 72)]
each_maze = pytest.mark.parametrize("level", [0, 2, 4, 6])


class Moment(NamedTuple):
    observation: np.ndarray
    info: dict
    ram: list
    screen: np.ndarray
    scene: np.void


@cache
def moments(level):
    env, observation, info = start_level(level)
    player, record = RulePlayer(), []
    for _ in range(260):
        observation, _, terminated, _, info = env.step(player.act(observation, info))
        if terminated or info["level"] != level:
            break
        ram = env.unwrapped.ale.getRAM().tolist()
        if ram[39] == 255:
            record.append(Moment(observation, info, ram, env.render(), env._scene.copy()[0]))
    assert len(record) > 60
    return record


def place(level, cell):
    maze = maze_tables()[level // 2]
    return int(maze["row"][cell]), int(maze["column"][cell])


@cache
def graph(level):
    """Each cell's neighbour in each direction, from pixels that are always the colour of the walls."""
    screens = np.array([moment.screen for moment in moments(level)[::10]])
    wall = (screens == screens[0, 1, 20]).all(axis=3).mean(axis=0) > 0.7

    def is_floor(row, x):
        return 0 <= row < 14 and not wall[[3 + 12 * row, 12 + 12 * row], (x - 9) % 160].any()

    links, queue = {}, [(8, 9)]
    while queue:
        row, column = cell = queue.pop()
        links[cell] = {}
        for way, (down, right) in enumerate(STEPS):
            other = row + down, (column + right) % 20
            if is_floor(other[0], XS[other[1]]) and is_floor(row, XS[column] + 4 * right):
                links[cell][way] = other
                queue += [other] * (other not in links)
    return links


@cache
def distances(level, start):
    found, queue = {start: 0}, deque([start])
    while queue:
        cell = queue.popleft()
        for other in graph(level)[cell].values():
            if other not in found:
                found[other] = found[cell] + 1
                queue.append(other)
    return found


def nearest_cell(level, x, y):
    return min(sorted(graph(level)), key=lambda c: abs((x - XS[c[1]] + 80) % 160 - 80) + abs(y - YS[c[0]]))


def ghosts_in_play(level, ram):
    for state, x, y in zip(ram[1:5], ram[6:10], ram[12:16], strict=True):
        if state & 0x78 == 0x78:
            yield (4, 9), state > 127
        elif state >> 4 & 7 in (0, 1, 2, 3, 5):
            yield nearest_cell(level, x, y), state > 127


def slow_row(level, moment, cell):
    far = distances(level, cell)
    ghosts = sorted((far[at], 1 if edible else -1) for at, edible in ghosts_in_play(level, moment.ram))
    ghosts += [(50, -1)] * (4 - len(ghosts))
    pills = [far[place(level, pill)] for pill in np.flatnonzero(moment.scene["pill_gap"] == 0)]
    power = [far[at] for at, bit in POWER_PILLS.items() if moment.ram[117] >> bit & 1]
    return [*np.ravel(ghosts), min(pills, default=50), min(power, default=50)]


@each_maze
def test_the_maze_is_the_one_on_the_screen(level):
    maze = maze_tables()[level // 2]
    links = {
        place(level, cell): {
            way: place(level, to) for way, to in enumerate(maze["neighbour"][cell]) if to != NOWHERE
        }
        for cell in range(maze["cells"])
    }
    assert links == graph(level)
    assert maze["pills"] == (154, 150, 158, 154)[level // 2]


@each_maze
def test_the_features_match_a_slow_search(level):
    for moment in moments(level):
        ways = graph(level)[nearest_cell(level, moment.ram[10], moment.ram[16])]
        if moment.ram[10] in (
            85,
            91,
        ):  # Halfway between two cells, where only her heading tells which is hers.
            ways = graph(level)[place(level, moment.scene["cell"])]
        assert np.flatnonzero(moment.info["action_mask"]).tolist() == list(ways)
        for way, cell in ways.items():
            assert moment.observation[way, :10].tolist() == slow_row(level, moment, cell)


@each_maze
def test_the_pills_are_those_on_the_screen(level):
    for moment in moments(level)[::3]:
        pills = {place(level, cell) for cell in np.flatnonzero(moment.scene["pill_gap"] == 0)}
        for row, column in graph(level).keys() - POWER_PILLS.keys() - {place(level, moment.scene["cell"])}:
            pixel = tuple(moment.screen[7 + 12 * row, XS[column] - 9])
            # Any other colour is a sprite that hides the cell.
            if pixel in (FLOOR, tuple(moment.screen[1, 20])):
                assert ((row, column) in pills) == (pixel != FLOOR)


@each_maze
def test_the_power_pills_are_those_that_blink_on_the_screen(level):
    for index, (row, column) in enumerate(POWER_PILLS):
        lit = {True: [], False: []}
        for moment in moments(level):
            pixel = moment.screen[8 + 12 * row, XS[column] - 9]
            lit[bool(moment.scene["power_pills"] >> index & 1)].append((pixel == moment.screen[1, 20]).all())
        assert any(lit[True]) and not any(lit[False][1:])


@each_maze
def test_she_and_the_ghosts_are_where_the_screen_shows_them(level):
    seen = 0
    for moment in moments(level):
        sprites = zip(
            [HER_COLOUR, *GHOST_COLOURS], [moment.scene["cell"], *moment.scene["ghost_cell"]], strict=True
        )
        for colour, cell in sprites:
            ys, xs = np.nonzero((moment.screen[:172] == colour).all(axis=2))
            if cell != NOWHERE and len(xs) > 30 and np.ptp(xs) < 9 and place(level, cell) != (4, 9):
                row, column = place(level, cell)
                assert abs((xs.mean() + 9 - XS[column] + 80) % 160 - 80) <= 8
                assert abs(ys.mean() - 5 - YS[row]) <= 9
                seen += 1
    assert seen > 2 * len(moments(level))


@each_maze
def test_the_score_is_the_games_and_its_parts_are_plausible(level):
    for moment in moments(level):
        digits = int(bytes(moment.ram[122:119:-1]).hex())
        assert moment.info["score"] == digits - digits % 10
    assert moment.info["ghost_score"] % 200 == 0
    assert moment.info["fruit_score"] in (0, rules.FRUIT_POINTS[level], 2 * rules.FRUIT_POINTS[level])
    if level == 0:
        power_pills = 4 - int(moment.scene["power_pills"]).bit_count()
        assert moment.info["pill_score"] == 10 * moment.ram[119] + 40 * power_pills
        assert moment.info["ghost_score"] > 0


def test_a_fruit_is_seen_and_counted_as_fruit():
    env, observation, info = start_level(3)
    env.unwrapped.ale.setRAM(119, 50)
    for _ in range(60):
        action = np.where(info["action_mask"], observation[:, 16], 99).argmin()
        observation, *_, info = env.step(action)
    assert (info["fruit_score"], info["ghost_score"]) == (700, 0)


def test_mazes_and_edible_times_follow_the_models_rules():
    env, _, info = start_level(0)
    ale = env.unwrapped.ale
    for level in range(26):
        assert (info["level"], ale.getRAM()[0]) == (level, rules.maze_number(level))
        state = ale.cloneState()
        while ale.getRAM()[39] != 255:
            ale.act(0)
        ale.setRAM(10, 18), ale.setRAM(16, 14)
        while not ale.getRAM()[116]:
            ale.act(0)
        frames = 0
        while ale.getRAM()[116] and frames < 600:
            # Keep the ghosts in a far corner, since a meeting would pause the timer.
            for ghost in range(4):
                ale.setRAM(6 + ghost, 158), ale.setRAM(12 + ghost, 158)
            ale.act(0)
            frames += 1
        assert abs(frames - rules.edible_frames(level, info["lives"])) <= 4
        ale.restoreState(state)
        ale.setRAM(119, int(maze_tables()["pills"][ale.getRAM()[0]]))
        *_, info = env.step(1)


def test_late_fruit_is_of_any_kind_and_pays_what_the_deep_features_say():
    env, observation, info = start_level(rules.LATE_LEVEL, "deep")
    ale, paid = env.unwrapped.ale, set()
    for _ in range(8):
        before, level, worth = info["fruit_score"], info["level"], observation[:, FRUIT_WORTH].max()
        ale.setRAM(119, 50)
        for _ in range(60):
            # Keep the ghosts in a corner, and her alive.
            for ghost in range(4):
                ale.setRAM(6 + ghost, 158), ale.setRAM(12 + ghost, 2)
            observation, *_, info = env.step(np.where(info["action_mask"], observation[:, 16], 99).argmin())
            if info["fruit_score"] > before:
                assert info["fruit_score"] - before == pytest.approx(5000 * worth)
                paid.add(info["fruit_score"] - before)
                break
        while info["level"] == level and info["lives"]:
            ale.setRAM(119, int(maze_tables()["pills"][ale.getRAM()[0]]))
            observation, *_, info = env.step(1)
    assert len(paid) >= 3


@pytest.mark.parametrize("level", [1, 18])
def test_the_ghosts_speeds_are_the_models(level):
    env, observation, info = start_level(level)
    console, frames, player = env._console, [], RulePlayer()
    play_frame = console._play_frame
    console._play_frame = lambda way: (play_frame(way), frames.append(list(console.ram)))[0]
    while info["level"] == level and info["lives"]:
        observation, *_, info = env.step(player.act(observation, info))
    ram = np.array(frames)
    for ghost in range(4):
        state, x, y = ram[1:, 1 + ghost], ram[:, 6 + ghost], ram[:, 12 + ghost]
        pixels = abs(np.diff(x)) + abs(np.diff(y))
        free = (ram[1:, 39] == 255) & np.isin(state >> 4 & 7, (0, 1, 2, 3, 5)) & (abs(x[1:] - 88) < 70)
        for edible, vertical in np.ndindex(2 if level < rules.LATE_LEVEL else 1, 2):
            speed = pixels[free & (state >> 7 == edible) & (state & 1 != vertical)].mean()
            assert speed == pytest.approx(rules.GHOST_SPEED[edible, ghost, vertical], rel=0.08)
