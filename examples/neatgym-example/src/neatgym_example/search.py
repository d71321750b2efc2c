import neatgym


class HillClimber(neatgym.Search):
    """Each generation is the last one's best genome, and copies of it with other weights."""

    step: neatgym.Positive = 0.3

    def start(self, parts, ancestor, rng):
        self.state["best"] = ancestor or neatgym.Breeder(self.setup, {}).found(1, rng)

    def ask(self, rng):
        best = neatgym.saved_genomes(self.state["best"], self.setup.layout)
        genomes = best.take([0] * self.setup.settings.population)
        weights = genomes.links["weight"][len(best.links) :]
        weights += rng.normal(0, self.step, len(weights))
        return neatgym.Candidates(genomes)

    def tell(self, candidates, evaluation, rng):
        self.state["best"] = candidates.genomes.take([evaluation.fitness.argmax()])
