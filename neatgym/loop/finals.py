"""The end of a run: choosing among the last champions in the real environment, and the test score."""

import time

import numpy as np

from neatgym import seeds
from neatgym.genetics.genomes import Genomes
from neatgym.genetics.layout import Layout
from neatgym.loop.judging import Contender
from neatgym.loop.scoring import Numbers, Scorer, starts_for
from neatgym.neural.activation import Wiring
from neatgym.neural.expression import express
from neatgym.routes.arena import Arena, cores
from neatgym.routes.jobs import Start, joined
from neatgym.settings import Settings


def choose(
    finalists: list[Contender],
    arena: Arena,
    scorer: Scorer,
    layout: Layout,
    settings: Settings,
    deadline: float,
) -> Contender:
    """The newest champion, unless an earlier one clearly beats it in `arena`.

    It won on many episodes of the model, and the few that `arena` has time for must outweigh those.
    """
    newest_first = finalists[::-1]
    if len(finalists) == 1 or time.monotonic() >= deadline:
        return newest_first[0]
    genomes = Genomes.join([finalist.genome for finalist in newest_first])
    wiring = express(genomes, layout, finalists[-1].plasticity)
    starts = starts_for(settings, seeds.FINAL, settings.final_episodes)
    leads, errors = scorer.leads(_play_until(deadline, arena, wiring, starts, 1))
    return newest_first[int(np.where(leads > 2 * errors, leads, 0).argmax())]


def test_returns(wiring: Wiring, arena: Arena, settings: Settings, deadline: float) -> list[float]:
    """Returns on seeds that the run never met."""
    count = min(settings.test_episodes, 1) if settings.deterministic else settings.test_episodes
    if count == 0:
        return []
    starts = starts_for(settings, seeds.TEST, count)
    return _play_until(deadline, arena, wiring, starts, settings.workers or cores())["return"][0].tolist()


def _play_until(deadline: float, arena: Arena, wiring: Wiring, starts: list[Start], a_round: int) -> Numbers:
    """At least one round, and then more while the next should end in time."""
    if deadline == np.inf:
        return arena.play(wiring, starts).episodes
    rounds = []
    for first in range(0, len(starts), a_round):
        began = time.monotonic()
        rounds.append(arena.play(wiring, starts[first : first + a_round]).episodes)
        if 2 * time.monotonic() - began > deadline:
            break
    return joined(rounds, axis=1)
