"""Default settings on Gymnasium's own environments, beside neat-python."""

import itertools
import math
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import peer
import rows

import neatgym

FRESH = range(100)
# Each env's seeds, either side's limit in seconds, and the peer's example and episodes a genome.
RACES = {
    "CartPole-v1": (range(9200, 9240), 60, "lunar-lander", 1),
    "Acrobot-v1": (range(9200, 9215), 60, "lunar-lander", 1),
    "MountainCar-v0": (range(9100, 9105), 60, "lunar-lander", 5),
    "LunarLander-v3": (range(9100, 9105), 150, "lunar-lander", 5),
}
# Enough runs that none false would put the share under 1%, with 95% confidence.
CLAIMS = {"CartPole-v1": 150, "Acrobot-v1": 100, "MountainCar-v0": 50, "LunarLander-v3": 10}
AUDIT_EPISODES = 1000


def _peer_champions(env: gymnasium.Env, seed: int, example: str, episodes: int) -> Iterator[Any]:
    population = peer.population(env.observation_space.shape[0], peer.outputs_for(env), seed, example)
    env.reset(seed=seed)
    while True:
        yield peer.generation(
            population, lambda net: np.mean([peer.episode(env, net)[0] for _ in range(episodes)])
        )


def _peer_seconds(env_id: str, seed: int, limit: float, example: str, episodes: int) -> float:
    """Until a generation's best reaches the threshold on fresh seeds. Only the check that passes is timed."""
    env, spent = gymnasium.make(env_id), 0.0
    champions = _peer_champions(env, seed, example, episodes)
    while spent < limit:
        began = time.perf_counter()
        champion = next(champions)
        spent, began = spent + time.perf_counter() - began, time.perf_counter()
        returns = (peer.episode(env, champion, fresh)[0] for fresh in FRESH)
        first = list(itertools.islice(returns, 10))
        hopeful = np.mean(first) + np.std(first) >= env.spec.reward_threshold
        if hopeful and np.mean([*first, *returns]) >= env.spec.reward_threshold:
            return spent + time.perf_counter() - began
    return math.inf


def _our_seconds(env_id: str, seed: int, limit: float) -> float:
    result = neatgym.train(env_id, seed=seed, minutes=limit / 60, workers=1)
    holds = (
        np.mean(neatgym.evaluate(result.policy, episodes=len(FRESH)))
        >= gymnasium.spec(env_id).reward_threshold
    )
    return result.seconds if result.solved and holds else math.inf


def _race(env_id: str) -> None:
    seeds, limit, *setup = RACES[env_id]
    neatgym.train(env_id, population=10, generations=2, test_episodes=0, validation_episodes=1)
    _median(f"{env_id}, neatgym", [_our_seconds(env_id, seed, limit) for seed in seeds], limit)
    _median(f"{env_id}, neat-python", [_peer_seconds(env_id, seed, limit, *setup) for seed in seeds], limit)


def _median(work: str, times: list[float], limit: float) -> None:
    listed, median = ", ".join(f"{taken:.2f}" for taken in times), statistics.median(times)
    print(f"{work}: median {median:.2f} s ({listed}; inf is over {limit:.0f} s)", flush=True)


def cartpole() -> None:
    _race("CartPole-v1")


def acrobot() -> None:
    _race("Acrobot-v1")


def mountain_car() -> None:
    _race("MountainCar-v0")


def lunar_lander() -> None:
    _race("LunarLander-v3")


def false_claims() -> None:
    """A "solved" is false if the saved policy's mean over many fresh episodes is below the threshold."""
    verdicts = []
    for env_id, runs in CLAIMS.items():
        threshold, limit, means = gymnasium.spec(env_id).reward_threshold, RACES[env_id][1], []
        for seed in range(9300, 9300 + runs):
            with tempfile.TemporaryDirectory() as folder:
                out = Path(folder, "run")
                if neatgym.train(env_id, seed=seed, minutes=limit / 60, workers=1, out=out).solved:
                    means.append(np.mean(neatgym.evaluate(out, episodes=AUDIT_EPISODES, workers=1)))
        false = [f"{mean:.1f}" for mean in means if mean < threshold]
        verdicts += [mean < threshold for mean in means]
        print(f"{env_id}, {runs} runs: {len(false)} of {len(means)} claims are false", *false, flush=True)
    print(f"false claims: {sum(verdicts)} of {len(verdicts)}, or {np.mean(verdicts):.2%}")


def walker_peer() -> None:
    """The peer's champion is the best of its last ten generations' on 20 seeds, which are not timed."""
    env, deadline = gymnasium.make("BipedalWalker-v3"), time.perf_counter() + 30 * 60
    champions = _peer_champions(env, 9000, "bipedal-walker", 1)
    last = list(itertools.takewhile(lambda _: time.perf_counter() < deadline, champions))[-10:]
    best = max(last, key=lambda net: sum(peer.episode(env, net, seed)[0] for seed in range(1000, 1020)))
    print(
        f"BipedalWalker-v3, neat-python: {np.mean([peer.episode(env, best, seed)[0] for seed in FRESH]):.1f}"
    )


class Costly(gymnasium.Wrapper):
    """Pendulum, with about 0.1 ms of arithmetic added to each step."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("Pendulum-v1"))

    def step(self, action: Any) -> Any:
        deadline = time.thread_time() + 1e-4
        while time.thread_time() < deadline:
            pass
        return self.env.step(action)


def two_workers() -> None:
    """Steps a second from the tenth generation on, when the workers have started."""

    class Pace:
        @neatgym.hookimpl
        def neatgym_generation_end(self, run: neatgym.Run, generation: neatgym.Generation) -> None:
            marks.append((generation.steps, run.seconds))

    for name, env in {"an env of 0.1 ms a step": Costly, "Swimmer-v5": "Swimmer-v5"}.items():
        rates = []
        for workers in (2, 1):
            marks: list[tuple[int, float]] = []
            settings = {"generations": 20, "workers": workers, "test_episodes": 0, "progress": False}
            neatgym.train(env, seed=9000, plugins=[Pace()], **settings)
            steps, seconds = np.subtract(marks[-1], marks[9])
            rates.append(steps / seconds)
        rows.ratio(f"two workers on {name}", *rates, "steps/s", "one")


def overhead() -> None:
    class Clock:
        """Times all the observers, by wrapping their hooks."""

        seconds = 0.0

        @neatgym.hookimpl(wrapper=True)
        def neatgym_run_start(self) -> Any:
            began = time.perf_counter()
            result = yield
            self.seconds += time.perf_counter() - began
            return result

        neatgym_generation_end = neatgym_run_end = neatgym_run_start

    clock = Clock()
    with tempfile.TemporaryDirectory() as folder:
        settings = {"seed": 9000, "minutes": 1, "stop_when_solved": False, "workers": 1}
        neatgym.train("CartPole-v1", out=Path(folder, "run"), plugins=[clock], **settings)
    print(f"progress, history, checkpoints and report: {clock.seconds / 60:.2%} of a one-minute run")


if __name__ == "__main__":
    rows.main(
        __doc__,
        cartpole,
        acrobot,
        mountain_car,
        lunar_lander,
        false_claims,
        two_workers,
        overhead,
        walker_peer,
    )
