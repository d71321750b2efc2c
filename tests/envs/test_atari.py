import ale_py
import gymnasium
import numpy as np
import pytest

from neatgym_envs import families


@pytest.mark.parametrize(("game", "keywords"), [("Breakout", {"obs_type": "ram"}), ("Freeway", {"mode": 2})])
def test_a_quick_reset_gives_ales_own_episodes_and_loads_the_rom_once(game, keywords, monkeypatch):
    spec = gymnasium.spec(f"ALE/{game}-v5")
    quick, stock = gymnasium.make(families.quickest(spec), **keywords), gymnasium.make(spec, **keywords)
    quick.reset(seed=0)
    loads = []
    load = ale_py.AtariEnv.load_game
    monkeypatch.setattr(ale_py.AtariEnv, "load_game", lambda env: (loads.append(env), load(env)))
    for seed in (1, 2**31 - 1, 1, 7):
        np.testing.assert_equal(quick.reset(seed=seed), stock.reset(seed=seed))
        for action in np.random.default_rng(seed).integers(3, size=80):
            np.testing.assert_equal(quick.step(action), stock.step(action))
    assert loads == [stock.unwrapped] * 4
