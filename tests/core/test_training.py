"""What a run plays, on which seeds, and whom it makes champion."""

import collections
import itertools
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete

import neatgym
from core.toys import CARTPOLE, Toy, outcome, train
from neatgym import NeatgymError


class Diary:
    """Makes envs that pay their action, and counts the episodes of each seed in each part of a run."""

    def __init__(self):
        self.parts = [collections.Counter()]

    def make(self):
        diary = self

        class Logged(Toy):
            def reset(self, *, seed=None, options=None):
                diary.parts[-1][seed] += 1
                return super().reset(seed=seed)

            def reward(self, action):
                return float(action[0])

        return Logged(action_space=Box(-1, 1, (1,), np.float64))

    @neatgym.hookimpl
    def neatgym_run_start(self):
        self.parts.append(collections.Counter())

    @neatgym.hookimpl
    def neatgym_generation_end(self):
        self.parts.append(collections.Counter())


def episodes_by_seed(**settings):
    """The result, a count for each generation, and one for what follows the last."""
    diary = Diary()
    result = train(diary.make, plugins=[diary], **settings)
    return result, diary.parts[1:-1], diary.parts[-1]


@pytest.fixture
def register(monkeypatch):
    def add(env_id, entry_point, **fields):
        monkeypatch.setitem(gymnasium.registry, env_id, EnvSpec(env_id, entry_point, **fields))
        return env_id

    return add


@pytest.mark.parametrize("task", ["xor", "cartpole", "double-pole"])
def test_the_named_tasks_get_solved(task):
    result = neatgym.train(task, population=150, seed=0, generations=300, workers=1, test_episodes=0)
    assert result.solved


def test_a_generation_shares_new_seeds_and_validation_and_test_have_their_own():
    result, generations, tested = episodes_by_seed(episodes=3, racing=False, test_episodes=5)
    common = [{seed for seed, count in played.items() if count == 12} for played in generations]
    validated = set().union(*generations) - set().union(*common)
    assert [len(seeds) for seeds in (*common, validated, tested)] == [3, 3, 3, 2, 5]
    assert not any(one & other for one, other in itertools.combinations([*common, validated, set(tested)], 2))
    assert len(result.test_returns) == 5
    assert result.steps == 3 * sum(played.total() for played in [*generations, tested])
    assert [row.evaluations for row in result.history] == [12, 24, 36]


def test_racing_halves_the_field_twice():
    _, (played,), _ = episodes_by_seed(episodes=8, racing=True, population=16, generations=1)
    assert list(played.values())[:8] == [16, 16, 8, 8, 4, 4, 4, 4]


def test_a_genome_that_left_the_race_stays_behind_those_that_beat_it():
    class FirstIsEasy(Toy):
        first_seed = None

        def reward(self, action):
            FirstIsEasy.first_seed = FirstIsEasy.first_seed or self.seed
            return float(action[0]) - 100 * (self.seed != self.first_seed)

    settings = {"episodes": 4, "racing": True, "generations": 1, "input_scale": [1, 1]}
    (row,) = train(lambda: FirstIsEasy(action_space=Box(-1, 1, (1,))), **settings).history
    assert row.mean <= row.best < -200


def test_in_a_deterministic_task_the_best_never_falls_and_elites_are_not_played_again():
    result, generations, _ = episodes_by_seed(deterministic=True, generations=12)
    bests = [row.best for row in result.history]
    assert bests == sorted(bests) == [row.champion for row in result.history]
    assert len(set().union(*generations)) == 1
    assert generations[0].total() == 12 > max(played.total() for played in generations[1:])


def test_the_champion_is_the_best_on_the_validation_seeds():
    result, generations, _ = episodes_by_seed(generations=8)
    seeds = [seed for seed, count in generations[0].items() if count == 1]
    returns = [neatgym.evaluate(result.policy, task=Diary().make, seed=seed, episodes=1) for seed in seeds]
    merits = [row.champion for row in result.history]
    assert merits == sorted(merits) and merits[-1] == pytest.approx(np.mean(returns))


@pytest.mark.parametrize(("threshold", "solved", "generations"), [(-3, True, 1), (4, False, 3)])
def test_an_id_is_solved_at_its_reward_threshold(register, threshold, solved, generations):
    result = train(register("Toy-v0", Toy, reward_threshold=threshold), stop_when_solved=True)
    assert (result.solved, result.generations) == (solved, generations)


def test_a_time_limit_ends_the_run_after_a_whole_generation():
    assert train(minutes=1e-9, generations=None).generations == 1


def test_the_champion_is_chosen_and_reported_in_the_final_env(register):
    def paying(sign):
        env = Toy(action_space=Box(-1, 1, (1,)))
        env.reward = lambda action: sign * float(action[0])
        return env

    model, real = register("Model-v0", lambda: paying(1)), register("Real-v0", lambda: paying(-1))
    task = neatgym.Task(env=model, final_env=real)
    settings = {"generations": 20, "validation_episodes": 30, "test_episodes": 50, "workers": 1}
    last, chosen = (train(task, finalists=count, **settings) for count in (1, 100))
    assert last.test_mean < min(0, chosen.test_mean)
    assert np.mean(neatgym.evaluate(last.policy)) < 0


@pytest.mark.parametrize(("final_env", "message"), [("Nope-v0", "Nope-v0"), ("Pendulum-v1", "acts in")])
def test_a_final_env_that_does_not_fit_is_refused_before_the_run(final_env, message, tmp_path):
    with pytest.raises(NeatgymError, match=message):
        train(neatgym.Task(env=CARTPOLE, final_env=final_env), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("sensors", ["stimulated", "recent"])
def test_only_a_sensor_that_met_its_stimulus_gets_links(sensors):
    sources = []

    class Watcher:
        @neatgym.hookimpl
        def neatgym_generation_end(self, run):
            sources.extend(run.search.genomes.links["source"].tolist())

    space = Box(np.float32([0, 0.5, 0]), np.float32([0, 1, 0]))
    structure = {"sensors": sensors, "add_link": 2, "bias": False}
    train(lambda: Toy(space, Discrete(2)), structure=structure, plugins=[Watcher()])
    assert set(sources) & {0, 1, 2, 3} == {1}


def test_an_id_a_module_with_an_id_and_a_function_give_the_same_run():
    tasks = CARTPOLE, f"neatgym:{CARTPOLE}", lambda **keywords: gymnasium.make(CARTPOLE, **keywords)
    first, *others = (outcome(train(task, env={"length": 0.3})) for task in tasks)
    assert others == [first, first] != [outcome(train())] * 2


def test_training_leaves_no_file_and_global_random_state_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    train("CartPole-v1", seed=None)
    np.testing.assert_equal((random.getstate(), np.random.get_state()), before)  # noqa: NPY002
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": lambda: 5}, "must return a gymnasium.Env"),
        ({"task": 5}, "the task must be"),
        ({"task": Toy, "env": {"stesp": 1}}, "did you mean 'env.steps'"),
        ({"fitness": lambda episodes: episodes["coins"]}, "'coins'.*return, steps"),
        ({"fitness": lambda episodes: episodes["return"]}, r"<lambda>.*\(12, 1\)"),
        ({"fitness": lambda episodes: None}, "must be 12 numbers"),
        ({"selection": len}, "subclass of neatgym.Selection"),
        ({"input_scale": [1]}, "input_scale needs 3"),
    ],
)
def test_mistakes_in_python_name_their_cause(settings, message):
    with pytest.raises(NeatgymError, match=message):
        train(**settings)


@pytest.mark.parametrize(
    ("task", "env", "inputs"),
    [("cartpole", {"observe_position": True}, 4), ("double-pole", {"velocities": False}, 3)],
)
def test_a_tasks_own_scale_gives_way_when_the_observation_changes(task, env, inputs):
    assert len(train(task, env=env, generations=1).settings.input_scale) == inputs


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("MountainCar-v0", {"max_steps": 50}),
        ("MountainCar-v0", {"max_steps": None, "env": {"max_episode_steps": 50}}),
        (
            lambda: gymnasium.wrappers.TransformReward(gymnasium.make("MountainCar-v0"), lambda r: r / 10),
            {"max_steps": None},
        ),
    ],
)
def test_a_threshold_does_not_count_for_shorter_episodes_or_other_rewards(task, settings):
    result = train(task, generations=1, **settings)
    assert result.best_fitness > -110 and not result.solved


def test_episodes_rise_only_where_luck_decides():
    class Lottery(Toy):
        def reward(self, action):
            return float(np.random.default_rng([self.seed, int(1e6 * abs(action[0]))]).normal())

    class Fair(Toy):
        def reward(self, action):
            return float(action[0] > 0)

    def counts(env, **settings):
        result = train(
            lambda: env(Discrete(1), Box(-1, 1, (1,))),
            search="genetic",
            generations=60,
            validation_episodes=20,
            **settings,
        )
        return [row.episodes for row in result.history]

    rising = counts(Lottery, episodes=None)
    assert rising == sorted(rising) and rising[0] == 1 and rising[-1] >= 4
    assert set(counts(Fair, episodes=None)) == set(counts(Lottery, episodes=1)) == {1}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rows": [1, 2]}, r"shaped \(rows, inputs\)"),
        ({"rows": [[1], [np.nan]]}, "row 1 isn't a finite"),
        ({"rows": [["a"]]}, "must be numbers"),
        ({"output_space": 2}, "must be a Gymnasium space"),
        ({"judge": lambda outputs: outputs}, 'a dict with "return"'),
        ({"judge": lambda outputs: {"return": outputs}}, "one number a genome"),
    ],
)
def test_a_bad_table_names_its_fault(fields, message):
    good = {"rows": [[1]], "output_space": Box(0, 1, (1,)), "judge": lambda out: {"return": out[:, 0, 0]}}
    with pytest.raises(NeatgymError, match=message):
        train(neatgym.Task(table=neatgym.Table(**good | fields)))


def test_a_policy_plays_a_named_task_or_under_another_limit():
    policy = train("cartpole", generations=8, max_steps=30).policy
    assert max(neatgym.evaluate(policy)) == 30
    assert max(neatgym.evaluate(policy, env={"max_episode_steps": 35})) == 35
    assert max(neatgym.evaluate(policy, task="cartpole")) > 35


def test_rounding_is_not_mistaken_for_luck():
    for seed in range(3):
        result = train("neatgym/Maze-v0", seed=seed, generations=60, episodes=None, validation_episodes=20)
        assert result.history[-1].episodes == 1


def test_a_deterministic_run_goes_on_with_one_episode_after_it_is_solved():
    settings = {"stop_when_solved": False, "generations": 40, "seed": 0}
    task = neatgym.Task(
        table=neatgym.Registry().find("task", "xor").table,
        defaults={"deterministic": True},
        solved=lambda trial: trial.episodes["return"].mean() < 3.1,
    )
    last = neatgym.train(task, **settings).history[-1]
    assert last.best > last.champion and last.episodes == 1


def test_a_policy_keeps_its_step_limit_when_its_env_is_given_again():
    class Endless(Toy):
        def reward(self, action):
            return 1.0

    def make():
        return Endless(steps=1000)

    assert neatgym.evaluate(train(make, max_steps=7).policy, task=make, episodes=1) == [7]


def test_episodes_rise_at_once_where_they_are_simply_won_or_lost():
    class Coin(Toy):
        def reward(self, action):
            return float(np.random.default_rng([self.seed, int(1e6 * abs(action[0]))]).integers(2))

    settings = {"population": 48, "generations": 7, "episodes": None, "validation_episodes": 20}
    result = train(lambda: Coin(Discrete(1), Box(-1, 1, (1,)), steps=1), **settings)
    assert [row.episodes for row in result.history] == [1, 1, 1, 2, 2, 2, 4]
