"""The end of a run: final model selection in the real environment, and the test score."""

import math

import numpy as np

from neatgym.core import clock, seeds
from neatgym.core.settings import Settings
from neatgym.evaluation.champion import Champion
from neatgym.evaluation.evaluator import Evaluator, starts_for
from neatgym.evaluation.scores import checked_returns
from neatgym.genomes.layout import Layout
from neatgym.networks.batch import Networks
from neatgym.rollouts.backends import cores
from neatgym.rollouts.jobs import Numbers, Start, joined, rows
from neatgym.rollouts.runner import OutOfTime, Runner

LEAST_TEST_EPISODES = 20
_MOST_TEST_EPISODES = 10_000
_TEST_SHARE = 0.05
"""Of the steps that the search played."""


def choose(
    finalists: list[Champion], real: Runner, evaluator: Evaluator, layout: Layout, generation: int
) -> Champion:
    """The newest champion, unless an earlier one clearly beats it in the `real` env.

    It won on many episodes of the model, and the few that `real` has time for must outweigh those.
    """
    newest_first, settings = finalists[::-1], evaluator.settings
    if len(finalists) == 1:
        return finalists[0]
    networks = [finalist.networks(layout) for finalist in newest_first]
    episodes = _play_in_time(
        real, networks, starts_for(settings.seed, seeds.FINAL, settings.final_episodes), False
    )
    if episodes["steps"].size == 0:
        return newest_first[0]
    leads, errors = evaluator.leads(episodes, generation)
    return newest_first[int(np.where(leads > 2 * errors, leads, 0).argmax())]


def test_count(settings: Settings, searched_steps: int, episode_steps: float) -> int:
    """How many episodes the test is to play."""
    if settings.test_episodes is not None:
        return min(settings.test_episodes, 1) if settings.deterministic else settings.test_episodes
    affordable = int(_TEST_SHARE * searched_steps / episode_steps)
    return 1 if settings.deterministic else min(max(affordable, LEAST_TEST_EPISODES), _MOST_TEST_EPISODES)


def test_returns(networks: Networks, runner: Runner, seed: int, count: int) -> list[float]:
    """Returns on seeds that the run never met, and on instances that the search never used."""
    if count == 0:
        return []
    episodes = _play_in_time(runner, [networks], starts_for(seed, seeds.TEST, count), True)
    return checked_returns(episodes["return"][0], "test episode").tolist()


def _play_in_time(runner: Runner, players: list[Networks], starts: list[Start], fresh: bool) -> Numbers:
    """The first so many of the starts as there is time for.

    To pick out those that ended would favour short ones.
    """
    rounds, done = [], 0
    count = len(starts) if runner.deadline == math.inf else cores()
    while done < len(starts):
        began = clock.now()
        played = [_play(runner, networks, starts[done : done + count], fresh) for networks in players]
        rounds.append(joined(played))
        if (unfinished := np.isnan(rounds[-1]["steps"]).any(axis=0)).any():
            rounds[-1] = rows(rounds[-1], np.s_[:, : unfinished.argmax()])
            break
        done += count
        if 4 * (clock.now() - began) < runner.deadline - clock.now():
            count *= 2
    return joined(rounds, axis=1)


def _play(runner: Runner, networks: Networks, starts: list[Start], fresh: bool) -> Numbers:
    try:
        return runner.play(networks, starts, fresh=fresh, held_out=fresh).episodes
    except OutOfTime as cut:
        return cut.episodes
