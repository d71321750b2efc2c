"""The model of Mario, and the general player. The rows that train take up to hours."""

import dataclasses
import statistics
import time
from typing import Any

import gymnasium
import numpy as np
import rows

import neatgym
from neatgym_envs.mario import BUTTONS, BlindPlayer, game, make_mario, objects
from neatgym_envs.mario_sim import MarioSim
from neatgym_envs.mario_sim.reading import read_layout

UNSEEN = ["5-1", "5-2", "6-1", "6-2", "6-3", "7-1", "8-1", "8-2", "8-3"]
SEEDS = range(9000, 9003)
IDLE_STEPS = range(31)
_PRESS_CHANCES = [0.5, 0.6, 0.1, 0.1, 0.1, 0.05, 0.15, 0.85]
IN_THE_MODEL: dict[str, Any] = {"minutes": None, "workers": 1, "finalists": 1, "test_episodes": 0}
"""One core, with no time limit, and no choice or test in the real game."""


def last_info(env: gymnasium.Env, player: Any, idle_steps: int = 0) -> dict[str, Any]:
    player.reset()
    observation, info = env.reset()
    for _ in range(idle_steps):
        observation, *_, info = env.step([0] * len(BUTTONS))
    over = False
    while not over:
        observation, _, terminated, truncated, info = env.step(player.act(observation, info))
        over = terminated or truncated
    return info


def _real(stage: str, senses: str = "gauges") -> gymnasium.Env:
    return gymnasium.make("neatgym/Mario-v0", stages=[stage], senses=senses)


def on_unseen_stages(name: str, player: Any) -> float:
    infos = []
    for stage in UNSEEN:
        with _real(stage) as env:
            infos.append(last_info(env, player))
    mean = statistics.fmean(info["distance"] for info in infos)
    cells = " | ".join(f"{info['distance']:,}{' won' * info['flag_get']}" for info in infos)
    print(f"| {name} | {cells} | {mean:,.0f} |", flush=True)
    return mean


def after_idling(player: Any) -> None:
    with _real("1-1") as env:
        wins = sum(last_info(env, player, steps)["flag_get"] for steps in IDLE_STEPS)
    print(f"1-1 after {IDLE_STEPS[0]} to {IDLE_STEPS[-1]} idle steps: {wins} of {len(IDLE_STEPS)} won")


def speed() -> None:
    """Target: at least 2,000 times Mario-v0's steps a second. Both are in processor time on one core."""
    with _real("1-1", "tiles") as env:
        last_info(env, BlindPlayer())
        counted, began = gymnasium.wrappers.RecordEpisodeStatistics(env), time.process_time()
        real = sum(last_info(counted, BlindPlayer())["episode"]["l"] for _ in range(3))
        real_rate = real / (time.process_time() - began)
    sparse = {"search": "genetic", "structure": {"hidden": [], "start_links": 20}, "env": {"senses": "tiles"}}
    for work, settings in (("mario-general", {}), ("NEAT on the tiles", sparse)):
        neatgym.train("mario-general", generations=1, **IN_THE_MODEL, **settings)
        began = time.process_time()
        steps = neatgym.train(
            "mario-general", seed=SEEDS[0], generations=30, **IN_THE_MODEL, **settings
        ).steps
        rows.ratio(work, steps / (time.process_time() - began), real_rate, "steps/s", "Mario-v0")


def physics() -> None:
    """Target: in 5 s of random buttons with no enemy, the two Marios stay within 2 pixels."""
    errors = []
    for world, stage in ((1, 1), (2, 1), (3, 1), (4, 1)):
        real, model = make_mario(world, stage, patience=None), MarioSim(patience=None)
        ram, scene = memoryview(real.unwrapped.ram), model.game["scene"]  # type: ignore[attr-defined]
        layout = dataclasses.replace(read_layout(world, stage), cast=[])
        for seed in range(10):
            real.reset()
            model.reset(options={"layout": layout})
            errors.append(0)
            for action in np.random.default_rng([9000, world, seed]).random((75, 8)) < _PRESS_CHANCES:
                ram[objects.ACTIVE : objects.ACTIVE + 6] = bytes(6)
                over = real.step(action)[2] | model.step(action)[2]
                apart = abs(scene["x"] - game.mario_x(ram)), abs(scene["y"] - game.mario_y(ram))
                errors[-1] = max(errors[-1], *map(int, apart))
                if over:
                    break
    close = sum(error <= 2 for error in errors)
    print(f"{errors.count(0)} of {len(errors)} stretches exact, {close} within 2 pixels; worst {max(errors)}")


def _general(**settings: Any) -> None:
    print(f"| player | {' | '.join(UNSEEN)} | mean |")
    on_unseen_stages("blind", BlindPlayer())
    policies = {seed: neatgym.train("mario-general", seed=seed, **settings).policy for seed in SEEDS}
    means = {seed: on_unseen_stages(f"seed {seed}", policy) for seed, policy in policies.items()}
    after_idling(policies[sorted(SEEDS, key=means.__getitem__)[len(SEEDS) // 2]])


def short_runs() -> None:
    _general(generations=300, **IN_THE_MODEL)


def full_runs() -> None:
    """Targets, for the median run: 1,710 pixels and two wins on the unseen stages, and 80% of 1-1 won."""
    _general()


def strategies() -> None:
    """NEAT's four kinds of weights on the tiles and the gauges, scored on made-up stages."""
    settings: dict[str, Any] = {
        "search": "genetic",
        "episodes": 4,
        "validation_episodes": 50,
        "generations": 60,
    }
    settings |= {"env": {"senses": "both"}, "structure": {"hidden": []}, "seed": SEEDS[0], **IN_THE_MODEL}
    for weights in ("neat", "hebb", "gp", "cppn"):
        began = time.process_time()
        result = neatgym.train("mario-general", weights=weights, **settings)
        cost = f"{result.steps:,} steps, {time.process_time() - began:.0f} s"
        env = {"senses": "both"}
        returns = neatgym.evaluate(
            result.policy, task="neatgym/MarioSim-v0", env=env, episodes=300, workers=1
        )
        print(f"{weights}: {rows.interval(returns)} pixels; {cost}", flush=True)


if __name__ == "__main__":
    rows.main(__doc__, speed, physics, short_runs, full_runs, strategies)
