import itertools

import gymnasium
import pytest

import neatgym

ENTRIES = neatgym.Registry().entries
SEAMS = ("selection", "weights", "fitness")
WHOLE_SEARCHES = ("cma", "es")
STEPS = 120


class Watcher:
    generations, champion = 0, None

    @neatgym.hookimpl
    def neatgym_generation_end(self, run):
        self.generations += 1
        self.champion = run.champions.current.episodes


def last_step(policy):
    env = gymnasium.make("neatgym/DoublePole-v0", max_episode_steps=STEPS)
    (observation, info), ended, steps = env.reset(seed=0), False, 0
    while not ended:
        observation, _, terminated, truncated, info = env.step(policy.act(observation, info))
        ended, steps = terminated or truncated, steps + 1
    return steps, info["wobble"]


@pytest.mark.parametrize("names", list(itertools.product(*(ENTRIES[seam] for seam in SEAMS))), ids="-".join)
def test_a_combination_resumes_exactly_and_acts_as_scored_or_is_refused(names, tmp_path):
    settings = dict(zip(SEAMS, names, strict=True)) | {"seed": 1, "population": 16, "workers": 1}
    settings |= {"max_steps": STEPS, "stop_when_solved": False}
    if names[0] == "truncation" and names[1] in WHOLE_SEARCHES:
        del settings["selection"]
    watcher = Watcher()
    try:
        whole = neatgym.train("double-pole", generations=5, plugins=[watcher], **settings)
    except neatgym.NeatgymError as refusal:
        assert watcher.generations == 0
        selection, weights, fitness = names
        assert (
            fitness in ("mario", "xor-2002")
            or (fitness == "objectives" and selection != "nsga2")
            or (weights in WHOLE_SEARCHES and "takes no selection" in str(refusal))
        ), "refused for no good reason"
        return
    neatgym.train("double-pole", generations=2, out=tmp_path, **settings)
    resumed, saved = neatgym.resume(tmp_path, generations=5), neatgym.load_policy(tmp_path)
    assert resumed.history == whole.history
    assert saved.genome.links.tolist() == whole.policy.genome.links.tolist()
    assert last_step(saved) == (watcher.champion["steps"].item(), watcher.champion["wobble"].item())
