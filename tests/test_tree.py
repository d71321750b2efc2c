"""The replay tree and mending, on a tiny deterministic game."""

import signal
import threading
import time
import weakref

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, MultiBinary

import neatgym
from core.toys import with_constants
from neatgym.genomes.founding import found
from neatgym.genomes.layout import Layout
from neatgym.networks.interface import Interface
from neatgym.rollouts.backends import Wishes
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.runner import Runner
from neatgym_plugins.weights.mend import Mend
from neatgym_plugins.weights.mend.detectors import with_detector

SIGHT = 12


class Saved:
    nbytes = 1000

    def __init__(self, state):
        self.state = state


class Hurdles(gymnasium.Env):
    """One button jumps, which costs a life except at a hurdle; one is worth a coin; the third is idle."""

    observation_space = Box(-1, 1, (SIGHT,), np.float32)
    action_space = MultiBinary(3)

    def __init__(self, length=60, lives=12, before_step=lambda env: None, saved=None):
        self.length, self.lives, self.before_step, self.saved = length, lives, before_step, saved

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = (options or {}).get("place", 0), 0, 0, seed % 3
        return self.look(), {}

    def step(self, action):
        self.before_step(self)
        place, coins, falls, course = self.state
        falls += bool(action[0]) != ((place + course) % 7 == 6)
        self.state = place + 1, coins + int(action[1]), falls, course
        info = {"coins": self.state[1], "falls": falls}
        if place % 5 == 0:
            info["action_mask"] = np.array([2, 0, 2], np.int8)
        return self.look(), 0.1 + 0.01 * action[1], falls >= self.lives, place + 1 >= self.length, info

    def look(self):
        place, coins, _, course = self.state
        view = np.zeros(SIGHT, np.float32)
        view[(place + course) % 7], view[7 + place // 12 % 5] = 1, 0.5 - coins % 2
        return view

    def snapshot(self):
        snapshot = Saved(self.state)
        if self.saved is not None:
            self.saved.add(snapshot)
        return snapshot

    def restore(self, snapshot):
        self.state = snapshot.state

    def canonical_action(self, action):
        return tuple(action[:2])


class Steered(Hurdles):
    """Continuous actions, no `canonical_action`, and snapshots that don't know their size."""

    action_space = Box(-1, 1, (3,), np.float32)

    def step(self, action):
        *outcome, info = super().step((action > 0).astype(int))
        return *outcome, {"push": action[2], "coins": info["coins"]}

    def snapshot(self):
        return self.state

    def restore(self, snapshot):
        self.state = snapshot


def random_networks(count, seed=0, plasticity=None, copies=1):
    rng, layout = np.random.default_rng(seed), Layout.of((SIGHT,), 3, hidden=2)
    genomes = found(layout, neatgym.Structure(hidden=[2], start_links=14), count, rng)
    genomes.links["weight"] = rng.standard_normal(len(genomes.links))
    return neatgym.Networks(genomes.take(np.arange(count).repeat(copies)), layout, plasticity)


def runner_for(env=Hurdles, threads=1, megabytes=100, **keywords):
    runner = Runner(env, keywords, None)
    interface = Interface(runner.observation_space, runner.action_space)
    return runner.connect(interface, Wishes(threads, tree_megabytes=megabytes))


@pytest.mark.parametrize("env", [Hurdles, Steered])
@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("megabytes", [100, 1, 0.05, 0.002, 1e-6])
def test_outcomes_are_those_of_the_plain_route(env, threads, megabytes):
    starts = [Start(0), Start(1), Start(0, {"place": 20})]
    with runner_for(env, threads, megabytes) as tree, runner_for(env, megabytes=None) as plain:
        assert (tree.backend.route, plain.backend.route) == ("tree", "plain")
        for seed, max_steps in [(0, None), (1, 9), (0, None), (2, None), (1, None)]:
            networks = random_networks(12, seed, neatgym.Plasticity(0.05) if seed else None)
            recorders = {"all": neatgym.Recorder(lambda episode: [part.tolist() for part in episode])}
            ours, theirs = (
                runner.play(networks, starts, max_steps=max_steps, recorders=recorders)
                for runner in (tree, plain)
            )
            np.testing.assert_equal(ours.episodes, theirs.episodes)
            assert ours.records["all"].tolist() == theirs.records["all"].tolist()
        assert tree.steps == plain.steps


def test_known_ground_is_not_emulated_again():
    calls = []
    with runner_for(before_step=calls.append) as runner:
        calls.clear()
        for _ in range(3):
            runner.play(random_networks(30), [Start(0)])
        assert runner.backend.steps_played == runner.steps
        assert len(calls) == runner.backend.steps_emulated < runner.steps / 3


def test_actions_with_the_same_effect_share_a_path():
    class Literal(Hurdles):
        def canonical_action(self, action):
            return tuple(action)

    with runner_for() as merged, runner_for(Literal) as apart:
        for runner in (merged, apart):
            runner.play(random_networks(60), [Start(0)])
        assert merged.backend.steps_emulated < 0.8 * apart.backend.steps_emulated


def test_threads_work_at_once_and_emulate_no_step_twice():
    workers, networks = set(), random_networks(8, copies=4)

    def slow(env):
        workers.add(threading.get_ident())
        time.sleep(0.0005)

    with runner_for() as alone, runner_for(threads=4, before_step=slow) as together:
        for runner in (alone, together):
            runner.play(networks, [Start(0)])
        assert together.backend.steps_emulated == alone.backend.steps_emulated
    assert len(workers) > 1


def test_memory_stays_under_the_cap_and_recent_ground_stays_known():
    saved, favourite = weakref.WeakSet(), random_networks(1)
    with runner_for(megabytes=0.8, saved=saved) as runner:
        tree = runner.backend._tree
        runner.play(favourite, [Start(0)])
        for seed in range(1, 60):
            runner.play(random_networks(3, seed), [Start(0)])
            before = runner.backend.steps_emulated
            runner.play(favourite, [Start(0)])
            assert runner.backend.steps_emulated == before
            assert len(saved) * Saved.nbytes + sum(column.nbytes for column in tree.nodes) < 800_000
        assert runner.backend.steps_emulated > 3 * len(tree.nodes.records)
    assert not saved


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_ends_the_batch_and_the_route_still_works(threads, error):
    steps, alive = iter(range(10**9)), threading.active_count()

    def fail_once(env):
        time.sleep(0.0001)
        if next(steps) == 100:
            if error is not KeyboardInterrupt:
                raise error
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    networks, handler = random_networks(20), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with (
            runner_for(threads=threads, before_step=fail_once) as runner,
            runner_for(megabytes=None) as plain,
        ):
            with pytest.raises(error):
                runner.play(networks, [Start(0)])
            np.testing.assert_equal(*(each.play(networks, [Start(0)]).episodes for each in (runner, plain)))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert threading.active_count() <= alive


def test_an_observation_that_is_not_finite_is_refused():
    class Broken(Hurdles):
        def look(self):
            return super().look() + (np.nan if self.state[0] == 3 else 0)

    with runner_for(Broken, threads=2) as runner, pytest.raises(neatgym.NeatgymError, match="isn't finite"):
        runner.play(random_networks(5), [Start(0)])


def test_a_snapshot_of_unknown_size_is_refused():
    class Opaque(Hurdles):
        def snapshot(self):
            return threading.Lock()

    with runner_for(Opaque) as runner, pytest.raises(neatgym.NeatgymError, match="nbytes"):
        runner.play(random_networks(1), [Start(0)])


def test_a_function_that_always_returns_one_env_gets_one_thread():
    env, networks = Hurdles(), random_networks(20)
    with runner_for(lambda: env, threads=4) as shared, runner_for(megabytes=None) as plain:
        np.testing.assert_equal(*(each.play(networks, [Start(0)]).episodes for each in (shared, plain)))


SMALL = {"deterministic": True, "seed": 0, "population": 16, "generations": 6}


@pytest.mark.parametrize(
    ("env", "settings", "route"),
    [
        (Hurdles, {}, "tree"),
        (Hurdles, {"deterministic": False}, "plain"),
        (Hurdles, {"route": "plain"}, "plain"),
        (lambda: gymnasium.wrappers.TimeLimit(Hurdles(), 5), {}, "tree"),
        (lambda: gymnasium.wrappers.ClipReward(Hurdles(), 0, 0.05), {}, "plain"),
    ],
)
def test_when_the_tree_is_used(env, settings, route):
    assert neatgym.train(env, **SMALL | {"generations": 1} | settings).route == route


@pytest.mark.parametrize("weights", ["neat", "hebb", "mend"])
def test_a_run_is_the_same_on_any_route_and_when_resumed(weights, tmp_path):
    settings = SMALL | {"weights": weights, "structure": {"sensors": "recent", "add_link": 1.5}}
    plain = neatgym.train(Hurdles, **settings, route="plain")
    assert neatgym.train(Hurdles, **settings, workers=3, tree_megabytes=0.1).history == plain.history
    neatgym.train(Hurdles, **settings | {"generations": 3}, out=tmp_path / "run")
    assert neatgym.resume(tmp_path / "run", Hurdles, generations=6).history == plain.history


def test_a_trial_replays_from_reset_and_so_sees_through_a_wrong_restore():
    class Flattering(Hurdles):
        def restore(self, snapshot):
            place, _, falls, course = snapshot.state
            self.state = place, 1000, falls, course

    scored, replayed = [], []

    def solved(trial):
        scored.append(trial.episodes["coins"][0])
        replayed.extend(trial.play()["coins"][0] for _ in range(3))
        return False

    task = neatgym.Task(env=Flattering, solved=solved)
    neatgym.train(task, **SMALL, fitness=lambda episodes: episodes["coins"][:, 0])
    assert max(replayed) <= 60 and max(scored) >= 1000


def test_mended_children_part_from_their_parents_near_the_end():
    class Signposted(Hurdles):
        """No two places look alike, so each has a detector."""

        observation_space = Box(0, 1, (61,), np.float32)

        def look(self):
            return np.eye(61, dtype=np.float32)[self.state[0]]

    def steps_a_child(tries, detectors, lead):
        counts = []

        class Counter:
            @neatgym.hookimpl
            def neatgym_generation_end(self, run):
                counts.append(run.setup.runner.backend.steps_emulated)

        weights = with_constants(Mend, detectors=detectors)(mutate=0, tries=tries, lead=lead)
        selection = {"name": "truncation", "crossover": 0}
        structure = {"sensors": "recent", "recent_steps": 60, "add_link": 1, "new_weight": 5}
        settings = {"weights": weights, "selection": selection, "structure": structure, "env": {"lives": 99}}
        for seed in range(2):
            neatgym.train(
                Signposted, **SMALL | {"generations": 4, "seed": seed}, **settings, plugins=[Counter()]
            )
        return (sum(counts[3::4]) - sum(counts[::4])) / (2 * 3 * 15)

    for tries, detectors in ((100, 0), (1, 1)):
        assert 0 < steps_a_child(tries, detectors, 3) < 0.5 * steps_a_child(tries, detectors, 40)


@pytest.mark.parametrize("seed", range(10))
def test_a_detector_changes_the_chosen_moment_and_nothing_before_it(seed):
    rng, layout = np.random.default_rng(seed), Layout.of((40,), 3)
    genome = found(layout, neatgym.Structure(), 1, rng)
    genome.links["weight"] = rng.standard_normal(len(genome.links))
    inputs = rng.integers(-1, 2, (100, 40)).astype(float)
    drives = np.column_stack([inputs, np.ones(100)]) @ genome.links["weight"].reshape(3, -1).T
    mutant = with_detector(genome, layout, 1000, np.arange(3), inputs, drives, 80, rng)
    before, after = (neatgym.Networks(each, layout).activate(inputs)[0] > 0 for each in (genome, mutant))
    assert (before != after).any(axis=1).argmax() == 80
    inputs[80], drives[80] = inputs[5], drives[5]
    assert with_detector(genome, layout, 1000, np.arange(3), inputs, drives, 80, rng) is None


@pytest.mark.parametrize("neuron", ["ctrnn", "izhikevich"])
def test_neurons_with_a_state_play_the_tree_as_they_play_the_env(neuron):
    settings = {"deterministic": True, "population": 12, "generations": 5, "seed": 0, "workers": 1}
    tree, plain = (
        neatgym.train(Hurdles, route=route, structure={"neuron": neuron}, **settings)
        for route in ("auto", "plain")
    )
    assert tree.route == "tree"
    assert [(row.best, row.mean) for row in tree.history] == [(row.best, row.mean) for row in plain.history]
