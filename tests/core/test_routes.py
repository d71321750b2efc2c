"""Every route gives the same run, and the fused one is taken only where it can."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformReward

import neatgym
from core.toys import CARTPOLE, Toy, Witness, outcome, play, train
from neatgym.rollouts.wrappers import STEPS_WITHOUT_LIMIT
from neatgym_envs.cartpole import CartPole


class Plastic(neatgym.Weights):
    """Learns in a training pass, and in the scored episodes too."""

    def vary(self, brood, rng):
        brood.weights[:] += rng.normal(0, 0.3, len(brood.weights))

    def develop(self, candidates, lab):
        genomes, rule = lab.mutate(candidates.genomes), neatgym.Plasticity(correlation=0.05)
        learned = lab.play(genomes, neatgym.Recorder(lambda episode: episode.synapses, steps=False), rule)
        for first, synapses in zip(genomes.link_starts[lab.elites :], learned, strict=False):
            genomes.links["weight"][first + synapses["gene"]] = synapses["weight"]
        return candidates._replace(genomes=genomes, plasticity=rule)


RUNS = {
    "racing": {"task": CARTPOLE, "episodes": 4, "population": 60, "max_steps": 300},
    "recurrent": {"task": "double-pole-no-velocity", "max_steps": 120, "weights": "neat"},
    "plastic": {"task": CARTPOLE, "weights": Plastic, "episodes": 2, "structure": {"sensors": "stimulated"}},
    "masked": {"task": "neatgym/MsPacmanSim-v0", "per_row": True, "structure": {"sensors": "recent"}},
}


@pytest.mark.parametrize("name", RUNS)
def test_fused_and_plain_give_the_same_run(name):
    plain = train(**RUNS[name], route="plain")
    for threads in (1, 3):
        fused = train(**RUNS[name], workers=threads)
        assert (fused.route, plain.route) == ("fused", "plain")
        assert outcome(fused) == outcome(plain)


@pytest.mark.parametrize(("name", "workers"), [("racing", 2), ("plastic", 3)])
def test_worker_processes_give_the_same_run(name, workers):
    assert outcome(train(**RUNS[name], route="plain", workers=workers)) == outcome(train(**RUNS[name]))


class Doubled(CartPole):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, 2 * reward, *rest


def wrapped():
    return TransformReward(gymnasium.make(CARTPOLE), lambda reward: 2 * reward)


def patched():
    env = CartPole()
    env.step = lambda action: (CartPole.step(env, action)[0], 2, False, False, {})
    return env


@pytest.mark.parametrize("task", [Doubled, wrapped, patched])
def test_whatever_changes_the_step_rules_the_fused_route_out(task):
    result = train(task, max_steps=2, generations=1)
    assert (result.route, result.best_fitness) == ("plain", 4)


def test_a_time_limit_and_another_start_keep_the_fused_route():
    class Leaning(CartPole):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed, options={"state": [0, 0, 0.3, 0]})

    limited = train(lambda: gymnasium.make(CARTPOLE, max_episode_steps=2), max_steps=None)
    leaning = train(Leaning)
    assert [(run.route, run.best_fitness) for run in (limited, leaning)] == [("fused", 2), ("fused", 1)]


class Endless(Toy):
    def step(self, action):
        return self.seen, 1, False, False, {}


def longest_episode(task):
    settings = {"population": 2, "generations": 1, "deterministic": True, "test_episodes": 0}
    return train(task, max_steps=None, **settings).best_fitness


def test_an_env_with_no_time_limit_is_cut_off():
    assert longest_episode(Endless) == STEPS_WITHOUT_LIMIT


def test_a_time_limit_under_a_wrapper_is_honoured():
    limit = STEPS_WITHOUT_LIMIT + 5
    assert longest_episode(lambda: gymnasium.Wrapper(gymnasium.wrappers.TimeLimit(Endless(), limit))) == limit


def test_a_function_that_always_returns_the_same_env_gives_the_same_run():
    env = Toy()
    assert outcome(train(lambda: env)) == outcome(train(Toy))


def test_the_fitness_sees_each_number_of_the_last_info():
    class Telling(Toy):
        def observe(self):
            return super().observe()[0], {"left": self.left, "won": np.True_, "name": "toy", "map": [1]}

    train(Telling, fitness=(witness := Witness()), episodes=2, racing=False)
    first = {name: (values.shape, values.max()) for name, values in witness.shown[0].items()}
    assert first.pop("return")[0] == (12, 2)
    assert first == {"left": ((12, 2), 0), "won": ((12, 2), 1), "steps": ((12, 2), 3)}


@pytest.mark.parametrize("route", ["auto", "plain"])
def test_an_observation_that_is_not_finite_stops_the_run(route):
    class Blind(CartPole):
        def reset(self, **arguments):
            return np.float32([0, np.nan, 0]), super().reset(**arguments)[1]

    with pytest.raises(neatgym.NeatgymError, match="observation that isn't finite"):
        train(Blind, route=route)


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        (CARTPOLE, {"weights": Plastic}),
        ("neatgym/DoublePole-v0", {"recurrent": True, "structure": {"add_link": 3}}),
        ("Pendulum-v1", {}),
    ],
)
def test_a_hand_written_loop_earns_what_training_and_eval_say(env_id, settings, tmp_path):
    def make():
        return gymnasium.make(env_id, max_episode_steps=40)

    class SameStart(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            return self.env.reset(seed=7)

    result = train(lambda: SameStart(make()), deterministic=True, out=tmp_path, **settings)
    policy = neatgym.load_policy(tmp_path)
    by_hand = [play(policy, make(), seed) for seed in (7, 8, 9)]
    assert by_hand[0] == result.best_fitness
    assert by_hand == neatgym.evaluate(tmp_path, task=make, seed=7, episodes=3)


def test_a_policy_answers_a_table_as_it_did_in_training():
    rows, targets = np.float32([[0, 1], [2, 0], [1, 1]]), np.array([[3.0], [4], [5]])

    def judge(outputs):
        return {"return": -np.abs(outputs - targets).sum(axis=(1, 2))}

    result = train(neatgym.Task(table=neatgym.Table(rows, Box(2, 6, (1,)), judge)), deterministic=True)
    outputs = np.array([[result.policy.act(row) for row in rows]])
    assert (result.route, judge(outputs)["return"]) == ("table", result.best_fitness)
