"""Default settings on the environments that people measure by."""

import argparse
import contextlib
import statistics
from typing import Any, NamedTuple

import neatgym


class Goal(NamedTuple):
    score: float
    seconds: float
    """On two cores."""
    enough: float | None = None
    """The run is stopped once its champion validates at this, or else when it is solved or out of time."""
    episodes: int = 100
    env: dict[str, Any] | None = None


GOALS = {
    "LunarLander-v3": Goal(200, 15),
    "Swimmer-v5": Goal(355, 15, 357),
    "Hopper-v5": Goal(3000, 120, 3080),
    "HalfCheetah-v5": Goal(4800, 60, 4900),
    "Walker2d-v5": Goal(3000, 300, 3200),
    "BipedalWalker-v3": Goal(300, 900),
    "Pendulum-v1": Goal(-200, 15),
    "FrozenLake-v1": Goal(0.70, 30, episodes=10_000),
    "Blackjack-v1": Goal(-0.06, 30, episodes=100_000),
    "MiniGrid-Empty-5x5-v0": Goal(0.9, 30, 0.9),
    "ALE/Breakout-v5": Goal(20, 600, 26, env={"obs_type": "ram"}),
}


class Enough(Exception):
    pass


class Referee:
    def __init__(self, enough: float | None) -> None:
        self.enough = enough

    @neatgym.hookimpl
    def neatgym_generation_end(self, run: neatgym.Run, generation: neatgym.Generation) -> None:
        self.run, self.seconds = run, run.seconds
        if self.enough is not None and generation.champion >= self.enough:
            raise Enough


def measure(env_id: str, seeds: list[int], workers: int | None, stretch: float) -> None:
    goal, scores, times = GOALS[env_id], [], []
    for seed in seeds:
        referee = Referee(goal.enough)
        settings = {
            "seed": seed,
            "env": goal.env or {},
            "workers": workers,
            "test_episodes": 0,
            "progress": False,
        }
        with contextlib.suppress(Enough):
            neatgym.train(env_id, minutes=stretch * goal.seconds / 60, plugins=[referee], **settings)
        history = referee.run.history
        scores.append(
            statistics.fmean(neatgym.evaluate(referee.run.policy(), episodes=goal.episodes, workers=workers))
        )
        times.append(referee.seconds)
        curve = " ".join(f"{row.champion:.4g}" for row in history[:: len(history) // 6 + 1])
        print(
            f"{env_id}, seed {seed}: {scores[-1]:.4g} after {times[-1]:.1f} s, {history[-1].steps:,} steps; "
            f"validated {curve} {history[-1].champion:.4g}",
            flush=True,
        )
    print(
        f"{env_id}: median {statistics.median(scores):.4g} after {statistics.median(times):.1f} s", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="*", default=[*GOALS])
    parser.add_argument("--seeds", type=int, nargs="+", default=[*range(9200, 9205)])
    parser.add_argument("--workers", type=int, help="default: every core")
    parser.add_argument("--stretch", type=float, default=1, help="a factor on the time limits")
    arguments = parser.parse_args()
    for name in arguments.envs:
        measure(name, arguments.seeds, arguments.workers, arguments.stretch)
