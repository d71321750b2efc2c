"""CMA-ES on one structure, which grows when the search stalls."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import neatgym

_SAVED = "optimiser."
_SMALLEST_POPULATION = 4
_LEAST_GAIN = 0.02
"""As a share of what the median has gained since the search began."""
# Many tasks are symmetric, and are solved far sooner by a search that all but leaves the bias out.
_QUIET_BIAS_SCALE = 0.01
_JUDGED_FROM = 0.75
"""The share of a scout's span after which its fitness counts."""
_REFINING_SPREAD = 0.1
"""As a share of the typical weight."""
_GENERATIONS_A_NOMINATION = 20
_WEIGHT_LIMIT = 1e6


class Cma(neatgym.Weights):
    """Every genome has the same structure, and CMA-ES draws its weights."""

    defaults: ClassVar[Mapping[str, Any]] = {
        "population": 10,
        "selection": {"name": "truncation", "elites": 0},
    }

    sigma: Annotated[float, Field(gt=0, le=1000)] = 0.6
    """The spread with which each search starts."""
    patience: Annotated[int, Field(ge=0)] = 30
    """Generations without a better median before the structure grows and a new search starts. 0 is never."""
    span: Annotated[int, Field(ge=0)] = 0
    """If above 0, the structure stays, and each search lasts so many generations whatever `patience` is."""
    scouts: Annotated[int, Field(ge=1)] = 1
    """With a `span`: so many searches start from zero. The best of them is then refined, again and again."""
    diagonal_above: Annotated[int, Field(ge=1, le=2000)] = 60
    """With more links than this, only the variances adapt: a full covariance costs their number cubed."""

    def check(self) -> None:
        settings = self.setup.settings
        if settings.selection.get("elites") != 0:
            raise neatgym.NeatgymError(
                "the weights 'cma' choose among the whole generation themselves, and need a selection "
                "that keeps nobody: truncation or tournament, with selection.elites = 0"
            )
        if settings.structure.prune or settings.structure.duplicate_module:
            raise neatgym.NeatgymError(
                "the weights 'cma' keep one structure for a whole search, so structure.prune and "
                "structure.duplicate_module would do nothing; structure.modules alone gives all modules"
            )
        if settings.population < _SMALLEST_POPULATION:
            raise neatgym.NeatgymError(
                f"the weights 'cma' need a population of {_SMALLEST_POPULATION} or more"
            )

    def start(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        links = genomes.take([0]).links
        # With structure.start_links, each was given links of its own.
        genomes.links[:] = np.tile(links, genomes.size)
        self._begin(genomes, self._scales(links, quiet_bias=not self.setup.settings.structure.hidden), rng)

    def adopt(self, genomes: neatgym.Genomes, rng: np.random.Generator) -> None:
        links = genomes.take([0]).links
        # A disabled link stays in at a weight of zero: crossover would bring it back in only some genomes.
        genomes.links["enabled"] = True
        centre = links["weight"] * links["enabled"]
        self._begin(genomes, np.ones(len(links)), rng, centre)
        self.state["samples"][0], genomes.links["weight"][: len(links)] = 0, centre

    def structure(self, structure: neatgym.Structure) -> neatgym.Structure:
        return structure if self._has_stalled() else structure.model_copy(update={"fixed": True})

    def vary(self, brood: neatgym.Brood, rng: np.random.Generator) -> neatgym.Genomes:
        if self._has_stalled():
            grown = brood.children.take([int(brood.children.link_counts.argmax())] * brood.children.size)
            grown.links["enabled"] = True
            # Every other search tries without the bias.
            quiet_bias = self.state["scales"].min(initial=1) == 1
            self._begin(grown, self._scales(grown.take([0]).links, quiet_bias), rng)
            return grown
        state, optimiser = self.state, self._optimiser()
        samples = state["samples"].reshape(brood.parents.size, -1)
        optimiser.tell(list(zip(samples, -brood.fitness, strict=True)))
        median = np.median(brood.fitness)
        trend = self._trend().after(median, _LEAST_GAIN)
        state["trend"] = np.array(trend)
        # Each generation has its own seeds, so a search is judged by many.
        state["level"] = np.array(state["level"] + median * (trend.age + 1 > _JUDGED_FROM * self.span))
        if trend.age + 1 == self.span:
            self._follow_up(brood.children, optimiser, rng)
        else:
            self._sample(brood.children, optimiser, rng)
        return brood.children

    def nominee(self) -> int | None:
        """Under noise the centre of a search is better than any sample, but rarely scores best."""
        age = self._trend().age
        return 0 if self.span and age and age % _GENERATIONS_A_NOMINATION == 0 else None

    def _follow_up(self, genomes: neatgym.Genomes, optimiser: Any, rng: np.random.Generator) -> None:
        """Scouts settle in basins of very different worth, and under noise any search freezes in time."""
        state = self.state
        searches, level, centre = state.get("searches", 0) + 1, state["level"], self._weights(optimiser.mean)
        if 1 < searches <= self.scouts and state["best_level"] > level:
            level, centre = state["best_level"], state["best_centre"]
        if searches < self.scouts:
            self._begin(genomes, state["scales"], rng)
        else:
            spread = _REFINING_SPREAD * np.sqrt(np.mean(centre**2))
            self._begin(genomes, np.full(len(centre), spread / self.sigma), rng, centre)
        state.update(searches=np.array(searches), best_level=level, best_centre=centre)

    def _weights(self, samples: np.ndarray) -> np.ndarray:
        scales = self.state["scales"]
        return (self.state["centre"] + samples[..., : len(scales)] * scales).clip(
            -_WEIGHT_LIMIT, _WEIGHT_LIMIT
        )

    def _scales(self, links: np.ndarray, quiet_bias: bool) -> np.ndarray:
        return np.where(quiet_bias & (links["source"] == self.setup.layout.inputs), _QUIET_BIAS_SCALE, 1.0)

    def _has_stalled(self) -> bool:
        return self.span == 0 and bool(0 < self.patience <= self._trend().waited)

    def _trend(self) -> neatgym.Trend:
        return neatgym.Trend(*self.state["trend"])

    def _begin(
        self, genomes: neatgym.Genomes, scales: np.ndarray, rng: np.random.Generator, centre: Any = 0.0
    ) -> None:
        self.state.clear()
        self.state.update(
            scales=scales, centre=np.array(centre), trend=np.array(neatgym.Trend()), level=np.zeros(())
        )
        self._sample(genomes, self._optimiser(), rng)

    def _optimiser(self) -> Any:
        """Built anew from `state` each generation, so that a resumed run can't differ."""
        import cmaes

        size = max(2, len(self.state["scales"]))
        kind = cmaes.SepCMA if size > self.diagonal_above else cmaes.CMA
        optimiser = kind(np.zeros(size), self.sigma, population_size=self.setup.settings.population, seed=0)
        saved = {name.removeprefix(_SAVED): value for name, value in self.state.items() if _SAVED in name}
        vars(optimiser).update(
            {name: value.copy() if value.ndim else value.item() for name, value in saved.items()}
        )
        return optimiser

    def _sample(self, genomes: neatgym.Genomes, optimiser: Any, rng: np.random.Generator) -> None:
        optimiser.reseed_rng(int(rng.integers(2**32)))
        samples = self.state["samples"] = np.array([optimiser.ask() for _ in range(genomes.size)])
        if self.nominee() is not None:
            samples[0] = optimiser.mean
        genomes.links["weight"] = self._weights(samples).ravel()
        for name, value in vars(optimiser).items():
            # Its history of values starts as stray memory, and serves only a test that we don't call.
            if isinstance(value, np.ndarray | float | int) and name != "_funhist_values":
                self.state[_SAVED + name] = np.array(value)
