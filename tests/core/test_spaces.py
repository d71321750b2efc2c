"""Every kind of space, as observation and as action, and action masks."""

import copy

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

import neatgym
from core.toys import Toy, play, train

SERVED = [
    Box(-3, 7, (2,)),
    Box(-1, 1, ()),
    Box(0, 1, (2, 3, 2), np.float64),
    Box(-0.1, 0.3, (2,), np.float16),
    Box(np.float32([-np.inf, 2, -np.inf, 5]), np.float32([np.inf, np.inf, -2, 5])),
    Box(0, 255, (2, 2), np.uint8),
    Box(-4, 9, (2,), np.int64),
    Box(-np.inf, np.inf, (2,), np.int32),
    Box(-np.inf, np.inf, (2,), np.int8),
    Box(0, np.inf, (2,), np.int64),
    Box(0, 1, (3,), bool),
    Discrete(1),
    Discrete(2, start=5),
    Discrete(4, start=-2),
    Discrete(3, dtype=np.uint8),
    MultiDiscrete([3, 2, 1], start=[-1, 4, 0]),
    MultiDiscrete([[2, 3], [4, 2]], np.int8),
    MultiBinary(3),
    MultiBinary([2, 2]),
    Tuple([Discrete(3), Box(0, 1, (2,))]),
    Dict([("z", MultiBinary(2)), ("a", Dict(inner=Tuple([Box(2, 3, (1, 2)), Discrete(2, start=1)])))]),
]
ROLES = ["observation_space", "action_space"]


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("space", SERVED, ids=lambda space: " ".join(str(space).split()))
def test_a_saved_policy_plays_the_space_as_training_did(space, role, tmp_path):
    def make():
        return Toy(**{role: copy.deepcopy(space)})

    # A given scale spares each run its random play, which the next test covers.
    inputs = spaces.flatdim(make().observation_space)
    trained = train(make, population=4, generations=1, input_scale=[1] * inputs).policy
    trained.save(tmp_path / "policy.json")
    loaded = neatgym.load_policy(tmp_path / "policy.json")
    assert [play(loaded, make(), seed) for seed in range(3)] == neatgym.evaluate(
        trained, task=make, episodes=3
    )


def test_inputs_of_any_size_are_scaled_to_about_one():
    space = Dict(wide=Box(-1e4, 1e4), high=Box(500, 501), flat=Box(5, 5), open=SERVED[4], kind=Discrete(3))
    interface = train(lambda: Toy(copy.deepcopy(space)), generations=1).policy.interface
    space.seed(0)
    samples = np.array([spaces.flatten(space, space.sample()) for _ in range(50)])
    reach = np.abs((samples - interface.offset) / interface.scale).max(axis=0)
    assert (reach < 10).all() and (reach[samples.std(axis=0) > 0] > 0.1).all()


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize(
    ("space", "name"),
    [
        (spaces.Text(3), "Text"),
        (spaces.Sequence(Discrete(2)), "Sequence"),
        (spaces.Graph(Box(0, 1), None), "Graph"),
        (Dict(part=spaces.OneOf([Discrete(2)])), "OneOf"),
        (Dict(), "0 numbers"),
        (Discrete(10**9), "1,000,000,000 numbers"),
    ],
)
def test_a_space_that_is_not_served_is_refused_by_name(space, name, role):
    with pytest.raises(neatgym.NeatgymError, match=name):
        train(lambda: Toy(**{role: space}))


def random_mask(space, rng):
    """In the form that `space.sample` takes, with one choice left."""
    if isinstance(space, Dict):
        return {key: random_mask(part, rng) for key, part in space.items()}
    if isinstance(space, Tuple):
        return tuple(random_mask(part, rng) for part in space)
    if isinstance(space, MultiDiscrete):
        return tuple(random_mask(space[index], rng) for index in range(space.shape[0]))
    if isinstance(space, MultiBinary):
        return rng.integers(2, size=space.shape, dtype=np.int8)
    return np.eye(space.n, dtype=np.int8)[rng.integers(space.n)]


class Masked(Toy):
    def observe(self):
        self.mask = random_mask(self.action_space, self.np_random)
        return super().observe()[0], {"action_mask": self.mask}

    def reward(self, action):
        np.testing.assert_equal(action, self.action_space.sample(self.mask))
        return 1.0


@pytest.mark.parametrize(
    "space",
    [
        Discrete(2),
        Discrete(4, start=3),
        MultiDiscrete([2, 3]),
        MultiDiscrete([[2, 3], [4, 2]]),
        MultiBinary(3),
        Dict(a=Discrete(3), b=Tuple([MultiBinary(2), Discrete(2)])),
    ],
    ids=str,
)
def test_only_allowed_actions_are_taken(space):
    policy = train(lambda: Masked(action_space=space), generations=1).policy
    assert play(policy, Masked(action_space=space), seed=0) == 3


def test_a_mask_of_the_wrong_length_is_refused():
    with pytest.raises(neatgym.NeatgymError, match="2 entries for 3"):
        train(Toy, generations=1).policy.act([0, 0], {"action_mask": np.ones(2, np.int8)})


class PickTheHighest(Toy):
    def __init__(self):
        super().__init__(Box(-1, 1, (4, 1)), Discrete(4))

    def reward(self, action):
        return float(action == self.seen.argmax())


def test_per_row_scores_every_row_with_one_network():
    policy = train(PickTheHighest, per_row=True).policy
    rows = np.float32([[0.1], [0.4], [-0.3], [0.2]])
    assert (policy.layout.inputs, policy.layout.outputs) == (1, 1)
    assert [policy.act(np.roll(rows, shift)) for shift in range(4)] == [1, 2, 3, 0]
    assert policy.act(rows, {"action_mask": np.int8([1, 0, 1, 1])}) == 3


@pytest.mark.parametrize(
    ("task", "recurrent", "reason"), [(Toy, False, "a row for each"), (PickTheHighest, True, "recurrent")]
)
def test_per_row_is_refused_where_it_makes_no_sense(task, recurrent, reason):
    with pytest.raises(neatgym.NeatgymError, match=reason):
        train(task, per_row=True, recurrent=recurrent)
