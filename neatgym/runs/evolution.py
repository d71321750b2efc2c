"""Ask and tell, for a problem that the caller scores."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import MAX_INPUTS, EvolutionSettings
from neatgym.evaluation.candidates import Candidates, Evaluation
from neatgym.evaluation.champion import Champions
from neatgym.evaluation.history import Generation
from neatgym.evaluation.scores import checked_fitness, total
from neatgym.evaluation.strategy import Setup
from neatgym.genomes.genomes import Genomes
from neatgym.genomes.layout import Layout
from neatgym.networks.batch import Networks
from neatgym.networks.policy import Policy
from neatgym.runs.configuration import resolve
from neatgym.runs.loop import Run
from neatgym.runs.registry import registry_for
from neatgym.runs.starting import start_search


class Evolution:
    """Call `ask` for a generation's networks, score them, and `tell` the scores.

    The settings are `population`, `seed`, `recurrent`, `structure`, `search`, `selection`, `weights` and
    `mutations`.
    """

    def __init__(self, inputs: int, outputs: int, *, plugins: Iterable[object] = (), **settings: Any) -> None:
        for name, count in {"inputs": inputs, "outputs": outputs}.items():
            if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_INPUTS:
                raise NeatgymError(f"{name} must be a whole number from 1 to {MAX_INPUTS:,}, not {count!r}")
        registry = registry_for(plugins)
        self.settings, strategies = resolve(EvolutionSettings, registry, settings)
        structure = self.settings.structure
        layout = Layout.for_run((int(inputs),), int(outputs), structure)
        setup = Setup(self.settings, layout)
        start_search(strategies, setup)
        self._run = Run(setup, strategies, Champions(layout), registry.manager)
        self._candidates: Candidates | None = None
        self._networks: Networks | None = None
        self._asked = False
        self._observed = registry.manager.hook.neatgym_generation_end.get_hookimpls()
        registry.manager.hook.neatgym_run_start(run=self._run)

    @property
    def generation(self) -> int:
        """How many generations were told."""
        return len(self._run.history)

    @property
    def history(self) -> list[Generation]:
        return self._run.history

    @property
    def genomes(self) -> Genomes:
        """Those of the networks that `ask` gave, or will give next."""
        return self._coming().genomes

    @property
    def best_fitness(self) -> float:
        """The highest fitness told so far."""
        return self._run.champions.current.merit if self.history else -np.inf

    @property
    def policy(self) -> Policy:
        """The network that earned `best_fitness`. Its `act` maps inputs to outputs."""
        if not self.history:
            raise NeatgymError("there is no policy before the first tell()")
        return self._run.policy()

    def ask(self) -> Networks:
        if self._asked:
            raise NeatgymError("ask() was called twice: tell() the fitness of the last networks first")
        self._coming()
        networks, self._networks, self._asked = self._networks, None, True
        assert networks is not None
        return networks

    def tell(self, fitness: ArrayLike) -> None:
        """One number a genome: higher is better, at any sign and scale. After an error, tell again."""
        if not self._asked:
            raise NeatgymError("tell() was called with no ask() before it")
        run, candidates = self._run, self._coming()
        scores = checked_fitness(
            fitness, candidates.genomes.size, "the fitness", run.search.handles_objectives
        )
        merit = total(scores)
        run.tell(candidates, Evaluation(len(run.history), scores, merit, int(merit.argmax()), {}, {}))
        self._candidates, self._asked = None, False
        if self._observed:
            run.plugins.hook.neatgym_generation_end(run=run, generation=run.history[-1])

    def _coming(self) -> Candidates:
        if self._candidates is None:
            self._candidates, self._networks = self._run.ask()
        return self._candidates
