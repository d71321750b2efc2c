"""A run that starts from a saved policy."""

import pytest

import neatgym
from core.toys import outcome

QUICK = {"population": 16, "seed": 3, "max_steps": 300, "stop_when_solved": False, "workers": 1}
GROWING = {"add_node": 0.5, "add_link": 1.5}


@pytest.mark.parametrize("weights", ["neat", "cma"])
@pytest.mark.parametrize(
    "first", [{"recurrent": True, "structure": GROWING}, {"structure": {"hidden": [3, 2]}}]
)
def test_the_first_generation_holds_the_policy_and_variations_of_it(weights, first):
    ancestor = neatgym.train("double-pole", generations=15, input_scale=[1, 2, 3, 1, 2, 3], **QUICK, **first)
    rows = neatgym.train(
        "double-pole", start_from=ancestor.policy, weights=weights, generations=5, **QUICK
    ).history
    assert rows[0].best >= ancestor.best_fitness > 30
    assert rows[0].mean != rows[0].best


def test_it_resumes_without_the_policy_and_its_config_repeats_it(tmp_path):
    file, harder = tmp_path / "policy.json", {"env": {"force": 5.0}}
    neatgym.train("cartpole", generations=5, structure=GROWING, **QUICK).policy.save(file)
    whole = neatgym.train(
        "cartpole", start_from=file, generations=6, out=tmp_path / "whole", **QUICK, **harder
    )
    neatgym.train("cartpole", start_from=file, generations=2, out=tmp_path / "part", **QUICK, **harder)
    file.unlink()
    assert outcome(neatgym.train(config=tmp_path / "whole" / "config.toml")) == outcome(whole)
    assert outcome(neatgym.resume(tmp_path / "part", generations=6)) == outcome(whole)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("cartpole", {"weights": "gp"}, "'gp' can't start from a saved policy"),
        ("cartpole", {"structure": {"hidden": [4]}}, "structure.hidden"),
        ("double-pole", {}, "the policy takes observations shaped"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(task, settings, message):
    policy = neatgym.train("cartpole", generations=1, **QUICK).policy
    with pytest.raises(neatgym.NeatgymError, match=message):
        neatgym.train(task, start_from=policy, generations=1, **QUICK, **settings)
