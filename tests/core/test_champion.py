"""Luck on the validation seeds doesn't keep a champion in place."""

import neatgym
from core.toys import train
from core.unruly import Guess
from neatgym.core import seeds
from neatgym.evaluation.evaluator import starts_for


class Script(neatgym.Search):
    """Puts forward a network that pushes one way, and from then on one that pushes the other."""

    def start(self, parts, ancestor, rng):
        self.state.update(genomes=neatgym.Breeder(self.setup, {}).found(12, rng), push=9.0)

    def ask(self, rng):
        genomes = self.state["genomes"].take([0] * 12)
        genomes.links["weight"] = self.state["push"] * (genomes.links["source"] == 1)
        return neatgym.Candidates(genomes)

    def tell(self, candidates, evaluation, rng):
        self.state["push"] = -abs(self.state["push"]) - 1


class Gamble(Guess):
    """Pays 1 for pushing one way. The other way pays 2 on the first `lucky` seeds that it is validated on."""

    def __init__(self, lucky):
        self.lucky = {start.seed for start in starts_for(0, seeds.VALIDATION, 20)[:lucky]}

    def reset(self, *, seed=None, options=None):
        self.stake = 2.0 * (seed in self.lucky)
        return super().reset(seed=seed)

    def step(self, action):
        return self.show(), self.stake if action else 1.0, True, False, {}


def test_a_champion_that_is_lucky_on_the_first_seeds_is_replaced_in_a_race_too():
    settings = {"search": Script, "validation_episodes": 20, "generations": 31, "workers": 1}
    history = train(Gamble, env={"lucky": 4}, **settings).history
    assert (history[0].champion, history[-1].champion) == (0.4, 1)


def test_a_rival_that_solves_the_task_replaces_a_champion_that_is_lucky_on_every_seed():
    result = train(Gamble, env={"lucky": 20}, search=Script, validation_episodes=20, target=1, workers=1)
    assert result.history[0].champion == 2 and result.solved and result.test_mean == 1
