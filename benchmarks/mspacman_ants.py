"""The ant colony: evolving its instincts in the model, and what a decision costs. It uses one core."""

import time

import cmaes
import numpy as np
import rows
from mspacman_games import MODEL, REAL, env_for, score

from neatgym_envs.mspacman import AntPlayer, Instincts

GUESS = Instincts(5, 2, 1.1, 10, 30, 30, 1.3, 10, 15, 0.01, 0.02, 0.5)
SPREAD = Instincts(0.4, 0.5, 0.15, 0.4, 0.6, 0.6, 0.3, 0.5, 0.5, 0.8, 0.8, 0.8)
"""Of each one's logarithm, at the start."""
GENERATIONS, POPULATION, GAMES = 9, 24, 4
FIRST_TUNING_SEED, TEST_SEEDS = 10**6, range(100)


def _scores(instincts: Instincts, seeds: range) -> list[float]:
    return [score(AntPlayer(env_for(MODEL), seed, instincts=instincts), seed, MODEL) for seed in seeds]


def _instincts(genes: np.ndarray) -> Instincts:
    return Instincts(*(float(f"{value:.3g}") for value in GUESS * np.exp(genes * SPREAD)))


def evolve() -> None:
    """CMA-ES. Under this much noise its centre is better than its best sample."""
    search = cmaes.SepCMA(np.zeros(len(GUESS)), 1.0, population_size=POPULATION, seed=0)
    for generation in range(GENERATIONS):
        first = FIRST_TUNING_SEED + generation * GAMES
        samples = [search.ask() for _ in range(POPULATION)]
        means = [np.mean(_scores(_instincts(genes), range(first, first + GAMES))) for genes in samples]
        search.tell([(genes, -mean) for genes, mean in zip(samples, means, strict=True)])
        print(f"generation {generation}: {np.mean(means):,.0f}, around {_instincts(search.mean)}", flush=True)


def gain() -> None:
    for name, instincts in {"the first guess": GUESS, "evolved": Instincts()}.items():
        print(f"{name}, in the model: {rows.interval(_scores(instincts, TEST_SEEDS))}", flush=True)


class _TimedAnts(AntPlayer):
    def reset(self) -> None:
        super().reset()
        self.seconds: list[float] = []

    def act(self, observation: np.ndarray, info: dict) -> int:
        began = time.thread_time()
        action = super().act(observation, info)
        self.seconds.append(time.thread_time() - began)
        return action


def decision() -> None:
    """Processor time over one real game, but for the first decision, which loads the compiled code."""
    player = _TimedAnts(env_for(REAL), seed=0)
    score(player, 0)
    micros = 1e6 * np.array(player.seconds[1:])
    print(f"{len(micros):,} decisions: mean {micros.mean():.0f} µs, slowest {micros.max():.0f} µs")


if __name__ == "__main__":
    rows.main(__doc__, evolve, gain, decision)
