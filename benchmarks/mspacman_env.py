"""Ms. Pac-Man's speed against the bare emulator, and the model's scores against the real ones.

python benchmarks/mspacman_env.py speed [--games N] [--features wide]
python benchmarks/mspacman_env.py fidelity [--games N]
"""

import argparse
import itertools
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium
import numba
import numpy as np

from neatgym_envs.mspacman import NearestPillPlayer, Player, RandomPlayer, RulePlayer, make_mspacman
from neatgym_envs.mspacman.model import step
from neatgym_envs.mspacman.sim import MsPacmanSim

MODEL_GAMES = 100


class Game(NamedTuple):
    actions: list[int]
    score: float


def play(env: gymnasium.Env[Any, Any], player: Player, seed: int) -> Game:
    player.reset()
    observation, info = env.reset(seed=seed)
    actions, terminated, truncated = [], False, False
    while not (terminated or truncated):
        actions.append(player.act(observation, info))
        observation, _, terminated, truncated, info = env.step(actions[-1])
    return Game(actions, info["score"])


def time_real_game(features: str, seed: int) -> tuple[int, int, float, float]:
    """A game's steps, frames and seconds in the env, and the bare emulator's seconds for as many frames."""
    env: Any = gymnasium.make("neatgym/MsPacman-v0", features=features)
    ale, actions = env.unwrapped.ale, play(env, RulePlayer(), seed).actions
    env.reset(seed=seed)
    first_frame, start = ale.getEpisodeFrameNumber(), time.process_time()
    for action in actions:
        env.step(action)
    seconds, frames = time.process_time() - start, ale.getEpisodeFrameNumber() - first_frame
    bare_seconds, left = 0.0, frames
    while left:
        env.reset(seed=seed)
        start = time.process_time()
        while left and not ale.game_over():
            ale.act(2 + left // 32 % 4)
            left -= 1
        bare_seconds += time.process_time() - start
    return len(actions), frames, seconds, bare_seconds


@numba.njit
def replay(constants: np.ndarray, state: np.ndarray, actions: np.ndarray, observation: np.ndarray) -> None:
    mask = np.zeros(4, np.int8)
    for index in range(len(actions)):
        step(constants, state, actions[index : index + 1], observation, mask)


def model_steps_a_second(features: str) -> float:
    env, games = MsPacmanSim(features), []
    for seed in range(MODEL_GAMES):
        actions = np.array(play(env, RulePlayer(), seed).actions, np.float32)
        observation = env.reset(seed=seed)[0].ravel()
        games.append((env.state.copy(), actions))
    replay(env.constants, env.state, actions, observation)
    start = time.process_time()
    for state, actions in games:
        replay(env.constants, state, actions, observation)
    return sum(len(actions) for _, actions in games) / (time.process_time() - start)


def speed(games: int, features: str) -> None:
    steps, frames, seconds, bare = np.sum([time_real_game(features, seed) for seed in range(games)], axis=0)
    model = model_steps_a_second(features)
    print(f"bare emulator   {frames / bare:12,.0f} frames/s")
    print(f"MsPacman-v0     {frames / seconds:12,.0f} frames/s, {bare / seconds:.0%} of the bare emulator")
    print(f"MsPacman-v0     {steps / seconds:12,.0f} steps/s")
    print(f"MsPacmanSim-v0  {model:12,.0f} steps/s, {model * seconds / steps:,.0f} times as many")


def players() -> Iterator[tuple[str, Player]]:
    yield "random", RandomPlayer(seed=0)
    yield "random, no reversing", RandomPlayer(reverse=False, seed=0)
    yield "nearest pill", NearestPillPlayer()
    for caution, reach in itertools.product((0, 1, 2, 4, 8, 14), (0, 5, 15)):
        if caution or reach:
            yield f"rule, caution {caution}, reach {reach}", RulePlayer(caution, reach)


def fidelity(games: int) -> None:
    real, model, means = make_mspacman(), MsPacmanSim(), []
    print("| player | real | model |\n|---|---|---|")
    for name, player in players():
        scores = [
            [play(env, player, seed).score for seed in range(count)]
            for env, count in ((real, games), (model, MODEL_GAMES))
        ]
        means.append([np.mean(each) for each in scores])
        cells = (f"{np.mean(each):,.0f} ± {np.std(each, ddof=1) / len(each) ** 0.5:,.0f}" for each in scores)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    ranks = np.argsort(np.argsort(means, axis=0), axis=0)
    print(f"\nrank correlation over {len(means)} players: {np.corrcoef(ranks.T)[0, 1]:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("speed", "fidelity"))
    parser.add_argument("--games", type=int, default=5, help="real games for each player")
    parser.add_argument("--features", choices=("ten", "wide", "deep"), default="ten")
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        speed(arguments.games, arguments.features)
    else:
        fidelity(arguments.games)
