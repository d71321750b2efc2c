"""Whatever an env remembers or returns, the result is right or the run is refused."""

import os

import gymnasium
import numba
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from gymnasium.wrappers import NormalizeObservation, NormalizeReward, RecordEpisodeStatistics

import neatgym
from core.toys import Toy, outcome, play, train
from core.unruly import Drifting, GlobalChance, Guess, SharedSimulator, Softening, Traced
from neatgym import NeatgymError
from neatgym.rollouts.runner import Runner
from neatgym_envs.compiled import CompiledEnv


@pytest.fixture
def register(monkeypatch):
    def add(entry_point, **fields):
        monkeypatch.setitem(gymnasium.registry, "Unruly-v0", EnvSpec("Unruly-v0", entry_point, **fields))
        return "Unruly-v0"

    return add


@pytest.mark.parametrize("wrapper", [NormalizeObservation, NormalizeReward])
def test_the_normalising_wrappers_are_refused_by_name(wrapper):
    with pytest.raises(NeatgymError, match=f"{wrapper.__name__}.*take the wrapper off"):
        train(lambda: RecordEpisodeStatistics(wrapper(gymnasium.make("CartPole-v1"))))


@pytest.mark.parametrize("settings", [{}, {"workers": 2}, {"deterministic": True}], ids=str)
def test_what_the_searchs_instance_remembers_neither_solves_nor_scores(register, settings):
    task = register(Softening, reward_threshold=4)
    result = train(task, population=200, generations=2, test_episodes=20, **settings)
    assert result.best_fitness == 5
    assert (result.solved, result.test_mean) == (False, 0)


def test_a_tasks_own_test_is_not_fooled_either():
    task = neatgym.Task(env=Softening, solved=lambda trial: trial.episodes["return"].min() == 5)
    result = train(task, population=200, generations=2)
    assert result.history[0].champion == 5 and not result.solved


@pytest.mark.parametrize("task", [Drifting, "BipedalWalker-v3"])
def test_an_env_that_remembers_gives_one_history_for_any_workers_and_after_resume(task, tmp_path):
    whole = train(task, generations=4)
    train(task, generations=2, out=tmp_path)
    assert outcome(neatgym.resume(tmp_path, task, generations=4)) == outcome(whole)
    assert outcome(train(task, generations=4, workers=2)) == outcome(whole)
    make = task if callable(task) else lambda: gymnasium.make(task, max_episode_steps=40)
    by_hand = [play(whole.policy, make(), seed) for seed in range(5)]
    assert neatgym.evaluate(whole.policy, task=task if callable(task) else None, episodes=5) == pytest.approx(
        by_hand, abs=1e-5
    )


@pytest.mark.parametrize("settings", [{}, {"deterministic": True, "workers": 3}], ids=str)
def test_instances_that_share_a_simulator_play_as_if_each_had_its_own(settings):
    assert outcome(train(SharedSimulator, **settings)) == outcome(train(Guess, **settings | {"workers": 1}))


def test_an_env_that_seeds_global_chance_repeats():
    first, second = (train(GlobalChance) for _ in range(2))
    assert outcome(first) == outcome(second)
    assert neatgym.evaluate(first.policy, task=GlobalChance, episodes=9) == [
        play(first.policy, GlobalChance(), seed) for seed in range(9)
    ]


@pytest.mark.parametrize(("base", "comes_back"), [(Guess, True), (Guess, False), (Drifting, True)])
def test_an_env_that_allows_one_instance_trains(base, comes_back, tmp_path):
    class Only(base):
        taken = False

        def __init__(self):
            if Only.taken:
                raise RuntimeError("there can be only one")
            Only.taken = True

        def close(self):
            Only.taken = not comes_back

    assert outcome(train(Only, out=tmp_path)) == outcome(train(base))


def test_a_function_with_one_instance_is_refused_if_its_replays_differ():
    drifting, softening = Drifting(), Softening()
    with pytest.raises(NeatgymError, match="always returns the same instance"):
        train(lambda: drifting)
    with pytest.raises(NeatgymError, match="always returns the same instance"):
        train(lambda: softening, population=200)


def test_an_env_with_chance_that_no_seed_reaches_trains_on_few_instances():
    made = []

    class Unseeded(Guess):
        def __init__(self):
            made.append(self)

        def draw(self):
            return np.random.default_rng().uniform(-1, 1)

    assert train(Unseeded).generations == 3 and len(made) < 10


@pytest.mark.parametrize(("workers", "fails"), [(1, False), (2, False), (2, True)])
def test_every_instance_that_we_made_is_closed(workers, fails, tmp_path):
    try:
        train(Traced, env={"folder": str(tmp_path), "fails": fails and os.getpid()}, workers=workers)
    except ZeroDivisionError:
        assert fails
    assert {path.suffix for path in tmp_path.iterdir()} == {".closed"}
    assert (len({path.name.partition("-")[0] for path in tmp_path.iterdir()}) > 1) == (workers > 1)


def test_the_users_own_instance_is_left_open_and_as_it_was(tmp_path):
    env = gymnasium.Wrapper(gymnasium.wrappers.TimeLimit(Traced(tmp_path), 3))
    result = train(lambda: env, max_steps=4, out=tmp_path / "run")
    neatgym.evaluate(result.policy, task=lambda: env)
    assert len([*tmp_path.glob("*.open")]) == 1
    assert env.env._max_episode_steps == 3


@pytest.mark.parametrize("after", [0, 2000])
@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (Box(-1, 1, (20,)), np.float32([0.5]), r"shape \(1,\).*Box.*\(20,\)"),
        (Box(-1, 1, (20,)), 0.5, r"shape \(\).*Box"),
        (Box(-1, 1, (2,)), "ab", "isn't an array of numbers"),
        (Discrete(5), -1, r"-1 .*Discrete\(5\)"),
        (Discrete(5, start=2), np.int64(7), "from 2 to 6"),
        (Discrete(5), 1.5, "whole number"),
        (MultiDiscrete([2, 3]), [2, 0], "out of range"),
        (Dict(a=Discrete(2), b=Box(0, 1, (3,))), {"a": 0, "b": [1]}, r"shape \(1,\)"),
        (Dict(a=Discrete(2), b=Box(0, 1, (3,))), {"a": 0}, "no part 'b'"),
        (Tuple([Discrete(2)]), (0, 1), "has 2 parts"),
    ],
)
def test_an_observation_outside_its_space_is_named(space, observation, message, after):
    shown = iter(range(10**9))

    class Stray(Toy):
        def observe(self):
            return super().observe() if next(shown) < after else (observation, {})

    with pytest.raises(NeatgymError, match=message):
        train(lambda: Stray(space), generations=100)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"step": lambda self, action: Toy.step(self, action)[:4]},
            "must return five values.*gave 4.*old Gym API",
        ),
        ({"step": lambda self, action: (self.seen, [1, 2], True, False, {})}, "one number as the reward"),
        ({"step": lambda self, action: (self.seen, 1, True, False, None)}, "a dict as info"),
        (
            {"reset": lambda self, **start: Toy.reset(self, **start)[0]},
            r"reset must return \(observation, info\)",
        ),
        ({"reset": lambda self: None}, "reset must take the keywords seed and options"),
    ],
)
def test_the_old_gym_api_is_told_what_to_return(changes, message, register):
    old = type("Old", (Toy,), changes)
    for task in (old, register(old)):
        with pytest.raises(NeatgymError, match=message):
            train(task)


def test_a_reward_with_one_element_is_that_number():
    class Boxed(Guess):
        def pay(self, action):
            return np.array([super().pay(action)])

    assert outcome(train(Boxed)) == outcome(train(Guess))


def test_a_nan_reward_in_the_test_is_refused(tmp_path):
    class Spoilt(Guess):
        spoilt = False

        def pay(self, action):
            return np.nan if self.spoilt else 1.0

        @neatgym.hookimpl
        def neatgym_generation_end(self, run):
            Spoilt.spoilt = run.over

    with pytest.raises(NeatgymError, match="test episode 0 is nan; it must be finite"):
        train(Spoilt, plugins=[Spoilt()], out=tmp_path)
    assert not (tmp_path / "result.json").exists()
    with pytest.raises(NeatgymError, match="is nan"):
        neatgym.evaluate(tmp_path, task=Spoilt)


def test_a_compiled_step_may_pay_a_whole_number():
    @numba.njit
    def step(constants, state, action, observation, mask):
        state[0] += 0.3 * action[0] + 0.1
        observation[0] = state[0]
        return 1, abs(state[0]) > 1

    class Leaning(CompiledEnv):
        def __init__(self):
            self.observation_space, self.action_space = Box(-2, 2, (1,)), Box(-1, 1, (1,))
            super().__init__(step, np.zeros(1), 1, None)

        def reset(self, *, seed=None, options=None):
            self.state[:] = 0
            return np.float32([0]), {}

    fused = train(Leaning)
    assert (fused.route, fused.best_fitness) == ("fused", 40)
    assert outcome(fused) == outcome(train(Leaning, route="plain"))


class Scaled(gymnasium.Wrapper):
    def __init__(self, factor):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.factor = factor

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, self.factor * reward, *rest


@pytest.mark.parametrize(
    "settings",
    [{"task": lambda: Scaled(10)}, {"task": lambda: Scaled(0.1)}, {"task": "CartPole-v1", "max_steps": 2000}],
)
@pytest.mark.parametrize("seed", range(3))
def test_solved_means_solved_on_the_registered_env(settings, seed):
    result = neatgym.train(**settings, seed=seed, generations=60, population=12, workers=1, test_episodes=0)
    env = gymnasium.make("CartPole-v1")
    assert result.solved
    assert np.mean([play(result.policy, env, seed) for seed in range(30)]) >= 475


@pytest.mark.parametrize("deterministic", [False, True])
def test_a_longer_limit_does_not_make_solving_easier(register, deterministic):
    class Steady(Guess):
        def step(self, action):
            return self.show(), 1.0, False, False, {}

    for threshold, solved in ((11, False), (10, True)):
        task = register(Steady, max_episode_steps=10, reward_threshold=threshold)
        for given in (task, lambda task=task: RecordEpisodeStatistics(gymnasium.make(task))):
            result = train(given, max_steps=30, deterministic=deterministic)
            assert (result.solved, result.test_mean) == (solved, 30)


def test_a_wrapper_that_ends_episodes_early_solves_nothing():
    class Impatient(gymnasium.Wrapper):
        def step(self, action):
            return *self.env.step(action)[:3], True, {}

    result = train(lambda: Impatient(gymnasium.make("MountainCar-v0")), max_steps=None)
    assert (result.solved, result.test_mean) == (False, -1)


def test_max_steps_counts_our_steps_under_a_wrapper_that_skips_frames():
    def make():
        skipping = gymnasium.wrappers.MaxAndSkipObservation(gymnasium.make("MountainCar-v0"), 4)
        return RecordEpisodeStatistics(skipping)

    def steps(max_steps):
        return train(
            make, max_steps=max_steps, generations=1, fitness=lambda e: e["steps"].max(axis=1)
        ).best_fitness

    assert (steps(None), steps(55)) == (50, 55)


def test_an_env_that_keeps_a_longer_limit_itself_is_not_cut_short():
    class Patient(Guess):
        def __init__(self):
            self.max_steps = 10_050

        def step(self, action):
            self.left += 1
            return np.float32([0]), 1.0, False, self.left == self.max_steps + 5, {}

    assert train(Patient, population=2, generations=1, max_steps=None, deterministic=True).test_mean == 10_050
    with Runner("ale_py:ALE/Breakout-v5", {}, None) as runner:
        assert runner.instances.current.limit >= 27_000
