"""An evolution strategy whose cost grows only as the number of weights does."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from gymnasium.spaces import Box
from pydantic import Field, PrivateAttr

import neatgym
from neatgym_plugins.search.input_statistics import InputStatistics

_CHOICE_SPREAD = 0.5
_HIDDEN_SPREAD = 0.5
_USUAL_LAYER = 16
_AVERAGING = 0.7
"""The champion's challenger is a running average of the centre, of which this share stays each time."""
_RAMP = 1.2
# Between two nominations, as multiples of the steps that the last one cost.
_SHORTEST_WAIT, _LONGEST_WAIT = 4, 8
_WAIT_SHARE = 0.2
"""Within those bounds, of all the steps so far."""


class Es(neatgym.Search):
    """Mirrored samples around one set of weights, which moves towards the best of them.

    The structure is fixed.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"population": 24, "racing": False}

    sigma: Annotated[float, Field(gt=0, le=1000)] = 0.5
    """The spread of the change that a sample makes to a neuron's sum."""
    cooling: neatgym.Positive | None = None
    """In generation g, the spread has shrunk to `sigma` / √(1 + g / `cooling`). Unset, it stays.

    Large steps find a gait and small ones make it steady, but they also get stuck sooner.
    """
    bias_spread: Annotated[float, Field(ge=0, le=1000)] = 1.0
    """That of a bias link, as a share of an input link's."""
    decay: neatgym.Share = 0.0
    """The share that the weights lose each generation."""
    step: Annotated[float, Field(gt=0, le=10)] = 1.0
    """How far the centre moves, as a share of the way to the better samples. Lower it where luck is large."""
    follow_inputs: bool = True
    """Whether the inputs are standardised by all the steps played so far."""

    _statistics: InputStatistics | None = PrivateAttr()
    _spreads: np.ndarray = PrivateAttr()
    _changes: np.ndarray = PrivateAttr()
    _steps_before: int = PrivateAttr()

    def check(self) -> None:
        if getattr(self.setup.settings.structure, "sensors", "all") != "all" or any(
            getattr(self.setup.settings.structure, key, None) for key in ("prune", "duplicate_module")
        ):
            raise neatgym.NeatgymError(
                "'es' keeps one structure, so structure.sensors, prune and duplicate_module would do nothing"
            )

    def start(self, parts: neatgym.Parts, ancestor: neatgym.Genomes | None, rng: np.random.Generator) -> None:
        interface = self.setup.interface
        self._statistics = (
            InputStatistics(interface) if self.follow_inputs and interface and not ancestor else None
        )
        genome = ancestor.take([0]) if ancestor else self._founded(rng)
        centre = genome.links["weight"] * genome.links["enabled"]
        genome.links["enabled"] = True
        self.state.update(genome=genome, centre=centre, average=centre, due=0, generation=0)
        self._spreads = self._spreads_of(genome)

    def recorders(self) -> Mapping[str, neatgym.Recorder]:
        return {"input statistics": self._statistics.recorder()} if self._statistics else {}

    def ask(self, rng: np.random.Generator) -> neatgym.Candidates:
        """When it is time to challenge the champion, the average of the centre comes last, as one more."""
        state, size = self.state, self.setup.settings.population
        half = self._noise((size + 1) // 2, rng) / math.sqrt(
            1 + state["generation"] / (self.cooling or math.inf)
        )
        self._changes = np.vstack([half, -half])[:size]
        weights = np.vstack([state["centre"] + self._changes, *[state["average"]] * self._is_due()])
        genomes = state["genome"].take([0] * len(weights))
        genomes.links["weight"] = weights.ravel()
        return neatgym.Candidates(genomes, scaling=self._statistics.scaling() if self._statistics else None)

    def nominate(self, evaluation: neatgym.Evaluation) -> Sequence[int]:
        """The best sample is mostly the luckiest, and validating each would cost as much as the search."""
        self._steps_before = self._steps()
        return range(len(self._changes), len(evaluation.fitness))

    def tell(
        self, candidates: neatgym.Candidates, evaluation: neatgym.Evaluation, rng: np.random.Generator
    ) -> None:
        state, changes, steps = self.state, self._changes, self._steps()
        # Not a matrix product, whose rounding depends on the machine's threads.
        step = (_utilities(evaluation.fitness[: len(changes)])[:, None] * changes).sum(axis=0)
        centre = state["centre"] + self.step * step
        state["average"] = _AVERAGING * state["average"] + (1 - _AVERAGING) * centre
        state["centre"], state["generation"] = (1 - self.decay) * centre, evaluation.generation + 1
        if len(evaluation.fitness) > len(changes) and self.setup.has_task:
            cost = steps - self._steps_before
            state["due"] = steps + int(
                min(max(_WAIT_SHARE * steps, _SHORTEST_WAIT * cost), _LONGEST_WAIT * cost)
            )

    def save(self) -> neatgym.State:
        return self.state | {"sums": self._statistics.sums if self._statistics else None}

    def load(self, saved: Mapping[str, Any]) -> None:
        genome = neatgym.saved_genomes(saved["genome"], self.setup.layout, 1)
        self.state.update(genome=genome, due=int(saved["due"]), generation=int(saved["generation"]))
        neatgym.require(self.state["generation"] >= 0, "its generation is negative")
        for name in ("centre", "average"):
            self.state[name] = neatgym.saved_array(saved, name, np.float64, len(genome.links))
        self._spreads = self._spreads_of(genome)
        if saved["sums"] is None:
            self._statistics = None
        elif self._statistics:
            self._statistics.sums = neatgym.saved_array(
                saved, "sums", np.float64, 3, self.setup.layout.inputs
            )
            neatgym.require(np.isfinite(self._statistics.sums).all(), "its input statistics aren't finite")

    def _steps(self) -> int:
        return self.setup.runner.steps if self.setup.runner else 0

    def _is_due(self) -> bool:
        """Under ask and tell, a generation must have exactly `population` networks."""
        return self.setup.has_task and self._steps() >= self.state["due"]

    def _founded(self, rng: np.random.Generator) -> neatgym.Genomes:
        """Beside any hidden layers, the inputs lead straight to the outputs. Those start at rest."""
        layout, interface = self.setup.layout, self.setup.interface
        breeder = neatgym.Breeder(self.setup, {})
        genome, outputs = breeder.found(1, rng), np.arange(layout.inputs + 1, layout.first_hidden)
        if self.setup.settings.structure.hidden:
            direct = np.zeros((len(outputs), layout.inputs), neatgym.LINK)
            direct["source"], direct["target"] = np.arange(layout.inputs), outputs[:, None]
            direct["innovation"], direct["enabled"] = neatgym.UNNUMBERED, True
            genome = genome.with_genes(
                np.zeros(direct.size, int), direct.ravel(), outputs[:0], genome.nodes[:0]
            )
            breeder.mutator.number(genome)
        targets = genome.links["target"]
        draws = rng.standard_normal(len(targets)) / np.sqrt(np.bincount(targets)[targets])
        genome.links["weight"] = draws * (targets >= layout.first_hidden)
        usual = self.setup.settings.structure.activations == neatgym.Structure().activations
        if usual and interface and isinstance(interface.action_space, Box):
            # A soft curve never reaches full force, which walkers need.
            genome.nodes["activation"][: len(outputs)] = neatgym.ACTIVATIONS.index("linear")
        return genome

    def _spreads_of(self, genome: neatgym.Genomes) -> np.ndarray:
        """For each link."""
        layout, interface, sources = self.setup.layout, self.setup.interface, genome.links["source"]
        of_sensors = np.append(np.ones(layout.inputs), self.bias_spread)
        for space, inputs in interface.parts() if interface else ():
            of_sensors[inputs] = 1 if isinstance(space, Box) else _CHOICE_SPREAD
        targets, inner = genome.links["target"], sources > layout.inputs
        of_neurons = _HIDDEN_SPREAD / np.sqrt(
            np.maximum(1, np.bincount(targets, inner)[targets] / _USUAL_LAYER)
        )
        spreads = np.where(inner, of_neurons, of_sensors.take(sources, mode="clip"))
        return self.sigma / math.sqrt(layout.inputs + 1) * spreads

    def _noise(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Neighbouring values of a choice mostly call for one action, so they also move on a ramp."""
        noise = self._spreads * rng.standard_normal((count, len(self._spreads)))
        links = self.state["genome"].links
        if self._statistics:
            parts, values = self._statistics.ramps()
            ramped = np.flatnonzero(np.isin(links["source"], np.flatnonzero(parts >= 0)))
            sources, targets = links["source"][ramped], links["target"][ramped]
            pairs, ramp_of = np.unique(parts[sources] * 2**32 + targets, return_inverse=True)
            slopes = rng.standard_normal((count, len(pairs)))[:, ramp_of]
            noise[:, ramped] += _RAMP * slopes * values[sources] * self._spreads[ramped]
        return noise


def _utilities(fitness: np.ndarray) -> np.ndarray:
    """CMA-ES's weights by rank, which favour the better half and add up to 1. Equal scores share theirs."""
    by_rank = np.maximum(0, math.log(len(fitness) / 2 + 0.5) - np.log(np.arange(1, len(fitness) + 1)))
    utilities = np.empty(len(fitness))
    utilities[(-fitness).argsort(kind="stable")] = by_rank / by_rank.sum()
    level = np.unique(fitness, return_inverse=True)[1]
    return (np.bincount(level, utilities) / np.bincount(level))[level]
