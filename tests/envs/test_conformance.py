"""What every registered id must do."""

import copy
import importlib.util
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence

import neatgym  # noqa: F401

NEEDS_EXTRA = pytest.mark.skipif(
    importlib.util.find_spec("gym_super_mario_bros") is None, reason="the extra 'mario' is not installed"
)


@pytest.fixture(
    params=[
        pytest.param(spec.id, marks=[NEEDS_EXTRA] if spec.name == "Mario" else [])
        for spec in gymnasium.registry.values()
        if spec.namespace == "neatgym"
    ]
)
def env_id(request):
    return request.param


def transitions(env):
    env.action_space.seed(0)
    yield env.reset(seed=0)
    for _ in range(4):
        yield env.step(env.action_space.sample())


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checker_without_a_warning(env_id):
    with gymnasium.make(env_id) as env:
        check_env(env.unwrapped)
        assert env.observation_space.contains(env.reset(seed=0)[0])


def test_it_draws_pictures(env_id):
    with gymnasium.make(env_id, render_mode="rgb_array") as env:
        env.reset(seed=0)
        frame = env.render()
    assert frame.dtype == np.uint8 and frame.shape[2] == 3 and frame.min() < frame.max()


@pytest.mark.filterwarnings("ignore:.*HumanRendering")
def test_it_opens_a_window(env_id, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    with gymnasium.make(env_id, render_mode="human") as env:
        env.reset(seed=0)
        env.step(env.action_space.sample())
        assert env.get_wrapper_attr("window") is not None


def test_both_vector_modes_play_alike(env_id):
    played = []
    # Other tests leave threads in this process, and a fork among threads can hang.
    for mode, keywords in {"sync": {}, "async": {"context": "spawn"}}.items():
        envs = gymnasium.make_vec(env_id, 1, mode, keywords)
        played.append(list(transitions(envs)))
        envs.close()
    assert data_equivalence(*played, exact=True)


def test_it_is_rebuilt_from_its_spec(env_id):
    with gymnasium.make(env_id) as env, gymnasium.make(EnvSpec.from_json(env.spec.to_json())) as rebuilt:
        assert data_equivalence(list(transitions(env)), list(transitions(rebuilt)), exact=True)


def test_what_it_returned_stays_as_it_was(env_id):
    with gymnasium.make(env_id) as env:
        kept = [(result, copy.deepcopy(result)) for result in transitions(env)]
        env.reset(seed=1)
    assert all(data_equivalence(*pair, exact=True) for pair in kept)


def test_importing_neatgym_registers_the_ids_and_loads_nothing_heavy():
    script = "import sys, gymnasium, neatgym; gymnasium.spec('neatgym/CartPole-v0'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "ale_py", "nes_py", "gym_super_mario_bros"} & set(loaded)
