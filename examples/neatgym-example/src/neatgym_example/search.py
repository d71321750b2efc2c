import numpy as np

import neatgym


class HillClimber(neatgym.Search):
    """Each generation is the last one's best genome, and copies of it with other weights."""

    step: neatgym.Positive = 0.3

    def start(self, parts: neatgym.Parts, ancestor: neatgym.Genomes | None, rng: np.random.Generator) -> None:
        self.state["best"] = ancestor or neatgym.Breeder(self.setup, {}).found(1, rng)

    def ask(self, rng: np.random.Generator) -> neatgym.Candidates:
        best = neatgym.saved_genomes(self.state["best"], self.setup.layout)
        genomes = best.take([0] * self.setup.settings.population)
        weights = genomes.links["weight"][len(best.links) :]
        weights += rng.normal(0, self.step, len(weights))
        return neatgym.Candidates(genomes)

    def tell(
        self, candidates: neatgym.Candidates, evaluation: neatgym.Evaluation, rng: np.random.Generator
    ) -> None:
        self.state["best"] = candidates.genomes.take([evaluation.fitness.argmax()])
