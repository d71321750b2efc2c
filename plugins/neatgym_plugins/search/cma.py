"""CMA-ES on one structure, which grows when the search stalls."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PrivateAttr

import neatgym

_SAVED = "optimiser."
_LEARNED = ("_mean", "_sigma", "_C", "_p_sigma", "_pc", "_g")
"""What an optimiser of the `cmaes` package learns. All else follows from the sizes."""
_SMALLEST_POPULATION = 4
_USUAL_SIGMA = 0.6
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


class Cma(neatgym.Search):
    """CMA-ES draws the weights of one structure, from a normal distribution that it fits to the best samples.

    It suits noisy scores and small networks. When it stalls, the structure mutates and it starts again. A
    generation's best may fall, but the champion is kept. The optimiser is the `cmaes` package's.
    """

    defaults: ClassVar[Mapping[str, Any]] = {"population": 10}

    sigma: Annotated[float, Field(gt=0, le=1000)] = _USUAL_SIGMA
    """The standard deviation with which each start samples the weights.

    If `population` > 8 + 6 ln(links), it never grows beyond max(`sigma`, 0.6), since it
    would saturate the neurons.
    """
    patience: Annotated[int, Field(ge=0)] = 30
    """After this many generations without a clearly better median, it starts again from zero. 0 is never."""
    span: Annotated[int, Field(ge=0)] = 0
    """If above 0, the structure stays, and each start lasts this many generations whatever `patience` is.

    The distribution's mean then challenges the champion in every twentieth generation.
    """
    scouts: Annotated[int, Field(ge=1)] = 1
    """With a `span`, this many starts are from zero. The next goes on from the best of them.

    From then on each start refines the last, with a standard deviation of a tenth of its typical weight.
    """
    diagonal_above: Annotated[int, Field(ge=1, le=2000)] = 60
    """With more links than this, only the variances adapt: a full covariance costs their number cubed."""

    _breeder: neatgym.Breeder = PrivateAttr()
    _optimiser: Any = PrivateAttr()
    _samples: np.ndarray = PrivateAttr()

    def check(self) -> None:
        settings = self.setup.settings
        if any(getattr(settings.structure, key, None) for key in ("prune", "duplicate_module")):
            raise neatgym.NeatgymError(
                "'cma' keeps one structure for a whole search, so structure.prune and "
                "structure.duplicate_module would do nothing; structure.modules alone gives all modules"
            )
        if settings.population < _SMALLEST_POPULATION:
            raise neatgym.NeatgymError(f"'cma' needs a population of {_SMALLEST_POPULATION} or more")

    def start(self, parts: neatgym.Parts, ancestor: neatgym.Genomes | None, rng: np.random.Generator) -> None:
        self._breeder = neatgym.Breeder(self.setup, parts.mutations)
        genome = self._breeder.found(1, rng)
        if ancestor is None:
            self._begin(genome, self._scales(genome, quiet_bias=not self.setup.settings.structure.hidden))
            return
        genome, centre = ancestor.take([0]), ancestor.links["weight"] * ancestor.links["enabled"]
        self._breeder.mutator.count_from(genome)
        self._begin(genome, np.ones(len(centre)), centre)
        self.state["adopted"] = np.array(True)

    def ask(self, rng: np.random.Generator) -> neatgym.Candidates:
        optimiser, size = self._optimiser, self.setup.settings.population
        optimiser.reseed_rng(int(rng.integers(2**32)))
        samples = self._samples = np.array([optimiser.ask() for _ in range(size)])
        if self._shows_centre():
            samples[0] = optimiser.mean
        genomes = self.state["genome"].take([0] * size)
        genomes.links["weight"] = self._weights(samples).ravel()
        return neatgym.Candidates(genomes)

    def nominate(self, evaluation: neatgym.Evaluation) -> Sequence[int]:
        """Under noise the centre of a search is better than any sample, but rarely scores best."""
        return [evaluation.best, *[0] * self._shows_centre()]

    def tell(
        self, candidates: neatgym.Candidates, evaluation: neatgym.Evaluation, rng: np.random.Generator
    ) -> None:
        state, median = self.state, np.median(evaluation.fitness)
        self._optimiser.tell(list(zip(self._samples, -evaluation.fitness, strict=True)))
        self._hold_sigma()
        trend = self._trend().after(median, _LEAST_GAIN)
        state["trend"] = np.array(trend)
        state.pop("adopted", None)
        # Each generation has its own seeds, so a search is judged by many.
        state["level"] = np.array(state["level"] + median * (trend.age + 1 > _JUDGED_FROM * self.span))
        if trend.age + 1 == self.span:
            self._follow_up()
        elif self.span == 0 and 0 < self.patience <= trend.waited:
            self._grow(candidates.genomes, evaluation, rng)

    def save(self) -> neatgym.State:
        optimiser = {_SAVED + name: np.asarray(getattr(self._optimiser, name)) for name in _LEARNED}
        return self.state | optimiser | {"next_innovation": self._breeder.mutator.next_innovation}

    def load(self, saved: Mapping[str, Any]) -> None:
        genome = neatgym.saved_genomes(saved["genome"], self.setup.layout, 1)
        self._begin(genome, neatgym.saved_array(saved, "scales", np.float64, len(genome.links)))
        self._breeder.mutator.count_on(genome, saved["next_innovation"])
        for name, like in self.save().items():
            if isinstance(like, np.ndarray) and name != "centre":
                fits = np.shape(saved[name]) == like.shape and (
                    name == "trend" or np.isfinite(saved[name]).all()
                )
                neatgym.require(fits, f"its {name!r} is unsound")
                if name.startswith(_SAVED):
                    setattr(
                        self._optimiser,
                        name.removeprefix(_SAVED),
                        saved[name].copy() if like.ndim else saved[name].item(),
                    )
        kept = ("centre", "trend", "level", "searches", "best_level", "best_centre", "adopted")
        self.state.update({name: saved[name] for name in kept if name in saved})
        neatgym.require(np.isfinite(self._weights(self._optimiser.mean)).all(), "its centre is unsound")

    def migrate(self, checkpoint: Mapping[str, Any], own: neatgym.State) -> neatgym.State:
        genome = neatgym.saved_genomes(checkpoint["genomes"], self.setup.layout).take([0])
        return checkpoint["strategies"]["weights"] | {
            "genome": genome,
            "next_innovation": checkpoint["next_innovation"],
        }

    def _hold_sigma(self) -> None:
        """Once the neurons saturate, only the direction of the weights counts, and nothing brings sigma back.

        A large population follows that direction so steadily that its sigma would grow without end.
        """
        optimiser = self._optimiser
        if optimiser.population_size > 2 * (4 + 3 * math.log(optimiser.dim)):
            optimiser._sigma = min(optimiser._sigma, max(self.sigma, _USUAL_SIGMA))

    def _shows_centre(self) -> bool:
        age = self._trend().age
        return "adopted" in self.state or bool(self.span and age and age % _GENERATIONS_A_NOMINATION == 0)

    def _grow(
        self, genomes: neatgym.Genomes, evaluation: neatgym.Evaluation, rng: np.random.Generator
    ) -> None:
        """The largest of a generation of mutants is the next search's structure."""
        best = np.full(genomes.size, evaluation.best)
        self._breeder.plan(neatgym.Parents(best[:0], best, best), genomes, evaluation)
        mutants = self._breeder.mutate(genomes.take(best), 0, rng)
        grown = mutants.take([int(mutants.link_counts.argmax())])
        # Every other search tries without the bias.
        self._begin(grown, self._scales(grown, quiet_bias=self.state["scales"].min(initial=1) == 1))

    def _follow_up(self) -> None:
        """Scouts settle in basins of very different worth, and under noise any search freezes in time."""
        state = self.state
        searches, level, centre = (
            state.get("searches", 0) + 1,
            state["level"],
            self._weights(self._optimiser.mean),
        )
        if 1 < searches <= self.scouts and state["best_level"] > level:
            level, centre = state["best_level"], state["best_centre"]
        if searches < self.scouts:
            self._begin(state["genome"], state["scales"])
        else:
            spread = _REFINING_SPREAD * np.sqrt(np.mean(centre**2))
            self._begin(state["genome"], np.full(len(centre), spread / self.sigma), centre)
        state.update(searches=np.array(searches), best_level=level, best_centre=centre)

    def _weights(self, samples: np.ndarray) -> np.ndarray:
        scales = self.state["scales"]
        return (self.state["centre"] + samples[..., : len(scales)] * scales).clip(
            -_WEIGHT_LIMIT, _WEIGHT_LIMIT
        )

    def _scales(self, genome: neatgym.Genomes, quiet_bias: bool) -> np.ndarray:
        return np.where(
            quiet_bias & (genome.links["source"] == self.setup.layout.inputs), _QUIET_BIAS_SCALE, 1.0
        )

    def _trend(self) -> neatgym.Trend:
        return neatgym.Trend(*self.state["trend"])

    def _begin(self, genome: neatgym.Genomes, scales: np.ndarray, centre: Any = 0.0) -> None:
        """A new search. A disabled link stays in, since its weight can be found to be zero."""
        import cmaes

        genome.links["enabled"] = True
        self.state.clear()
        self.state.update(genome=genome, scales=scales, centre=np.array(centre))
        self.state.update(trend=np.array(neatgym.Trend()), level=np.zeros(()))
        size = max(2, len(scales))
        kind = cmaes.SepCMA if size > self.diagonal_above else cmaes.CMA
        self._optimiser = kind(
            np.zeros(size), self.sigma, population_size=self.setup.settings.population, seed=0
        )
