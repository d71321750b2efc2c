"""A stranger's search, mutation and recorder."""

import numpy as np
import pytest

import neatgym
from core.toys import CARTPOLE, outcome, train
from neatgym import NeatgymError, testing
from reference import unpack


class Climber(neatgym.Search):
    """Keeps the best genome under its id, and scatters the others around it."""

    def start(self, parts, ancestor, rng):
        self.state.update(best=neatgym.Breeder(self.setup, {}).found(1, rng), id=0, count=1)

    def ask(self, rng):
        size, best = self.setup.settings.population, neatgym.Genomes(*self.state["best"])
        genomes, ids = best.take([0] * size), self.state["count"] + np.arange(size)
        genomes.links["weight"][: -len(best.links)] += rng.normal(
            0, 0.3, len(genomes.links) - len(best.links)
        )
        ids[-1] = self.state["id"]
        return neatgym.Candidates(genomes, ids)

    def tell(self, candidates, evaluation, rng):
        best = candidates.genomes.take([evaluation.best])
        self.state.update(best=best, id=int(candidates.ids[evaluation.best]), count=self.state["count"] + 100)


def test_a_search_serves_train_compare_and_ask_and_tell():
    testing.check_search(Climber)
    comparison = neatgym.compare("xor", search=[Climber, "genetic"], seeds=2, generations=2)
    assert [row.label for row in comparison.rows] == ["Climber", "genetic"]
    evolution = neatgym.Evolution(1, 1, search=Climber, seed=0)
    for _ in range(20):
        evolution.tell(-abs(evolution.ask().activate([[1]])[:, 0, 0] - 0.5))
    assert evolution.policy.act([1]) == pytest.approx(0.5, abs=0.01)
    assert [row.evaluations for row in evolution.history] == list(range(48, 48 * 21, 48))


def test_scores_are_cached_by_id_and_not_by_place():
    table = neatgym.Registry().find("task", "xor").table
    cached, played = (
        train(neatgym.Task(table=table), search=Climber, deterministic=sure, generations=6)
        for sure in (True, False)
    )
    assert [row.mean for row in cached.history[:2]] == [row.mean for row in played.history[:2]]
    assert np.diff([row.steps for row in cached.history]).tolist() == [4 * 11] * 5


class Shortcut(neatgym.Mutation):
    shortcut: neatgym.Share = 0.0

    def mutate(self, offspring, rng):
        layout, children = self.setup.layout, offspring.pick(self.shortcut, rng)
        return offspring.with_links(
            children, rng.integers(layout.inputs, size=len(children)), layout.inputs + 1, 0.5
        )


@neatgym.hookimpl
def neatgym_register(registry):
    registry.mutation("shortcut", Shortcut)


def test_a_mutation_is_listed_or_switched_on_by_its_key(tmp_path):
    testing.check_mutation(Shortcut(shortcut=0.5), structure={"hidden": [2]})
    listed = train(mutations=[Shortcut(shortcut=0.5), "neat"], structure={"hidden": [2]})
    keyed = {"plugins": [neatgym_register], "structure": {"hidden": [2], "shortcut": 0.5}}
    assert (
        outcome(train(**keyed, out=tmp_path)) == outcome(listed) != outcome(train(structure={"hidden": [2]}))
    )
    assert outcome(neatgym.train(config=tmp_path / "config.toml", plugins=[neatgym_register])) == outcome(
        listed
    )
    with pytest.raises(NeatgymError, match=r"unknown setting 'structure\.shortcut'"):
        neatgym.resume(tmp_path)


def test_added_links_are_numbered_alike_never_doubled_and_within_the_cap():
    structure = {"start_links": 0, "max_links": 3}
    evolution = neatgym.Evolution(5, 1, seed=0, mutations=[Shortcut(shortcut=1)], structure=structure)
    for generation in range(8):
        evolution.ask()
        evolution.tell(np.random.default_rng(generation).random(48))
    links = evolution.genomes.links
    assert (
        len(set(links[["innovation", "source"]].tolist()))
        == len(set(links["source"]))
        == len(set(links["innovation"]))
    )
    assert (
        max(len(genome.links) for genome in unpack(evolution.genomes))
        == evolution.genomes.link_counts.max()
        == 3
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda offspring: offspring.with_links(offspring.genomes.size - 1, 0, 99, 1),
            "node that doesn't exist",
        ),
        (lambda offspring: offspring.with_links(offspring.genomes.size - 1, 3, 3, 1), "isn't recurrent"),
        (lambda offspring: offspring.genomes, "must return the Offspring"),
    ],
)
def test_an_unsound_mutation_is_named(change, message):
    class Unsound(neatgym.Mutation):
        def mutate(self, offspring, rng):
            return change(offspring)

    with pytest.raises(NeatgymError, match=f"the mutation 'Unsound'.*{message}"):
        train("xor", mutations=[Unsound])


def test_every_back_end_records_the_same_steps():
    def recorded(**settings):
        seen = []

        class Watching(neatgym.GeneticSearch):
            def recorders(self):
                def summarise(episode):
                    return episode.observations[[0, -1]].tolist(), episode.rewards.sum()

                return {"ends": neatgym.Recorder(summarise)}

            def tell(self, candidates, evaluation, rng):
                seen.append(evaluation.records["ends"].tolist())
                assert [[earned for _, earned in row] for row in seen[-1]] == evaluation.episodes[
                    "return"
                ].tolist()
                return super().tell(candidates, evaluation, rng)

        return outcome(train(CARTPOLE, search=Watching, episodes=2, racing=False, **settings)), seen

    fused = recorded()
    assert fused == recorded(route="plain") == recorded(route="plain", workers=2)
    assert fused[0] == outcome(train(episodes=2, racing=False))


def test_a_hook_that_is_gone_gets_its_upgrade_step():
    with pytest.raises(NeatgymError, match=r"Old\.practise would never be called: write develop"):

        class Old(neatgym.Weights):
            def practise(self, genomes, lab):
                return genomes
