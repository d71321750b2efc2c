"""Scoring a finished policy, whole or with one hidden node taken out."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from neatgym.errors import NeatgymError
from neatgym.genetics.genomes import Genomes
from neatgym.neural.expression import express
from neatgym.policy import Policy
from neatgym.registry import Registry
from neatgym.routes.arena import Arena
from neatgym.routes.environments import EnvMaker, stored_id
from neatgym.routes.jobs import Start
from neatgym.settings import MAX_EPISODES
from neatgym.storage.policy_file import load_policy
from neatgym.tasks import Table

PolicyLike = Policy | str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Match:
    """Where and how often a policy plays. Episode i starts from `reset(seed=seed + i)`."""

    episodes: int = 20
    seed: int = 0
    task: str | EnvMaker | None = None
    """A named task, an id or a function that returns an env. By default, where the policy was trained."""
    env: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    workers: int | None = None
    plugins: Iterable[object] = ()

    def __post_init__(self) -> None:
        if not 1 <= self.episodes <= MAX_EPISODES:
            raise NeatgymError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {self.episodes}")
        if self.seed < 0:
            raise NeatgymError(f"seed must be 0 or more, not {self.seed}")
        if self.workers is not None and not 1 <= self.workers <= 1024:
            raise NeatgymError(f"workers must be from 1 to 1,024, not {self.workers}")

    def ground(self, policy: Policy) -> tuple[str | EnvMaker | Table, dict[str, Any]]:
        """What to play, and its keywords."""
        registry, origin = Registry(self.plugins), policy.origin
        if isinstance(self.task, str) and (task := registry.entries["task"].get(self.task)):
            return task.table or task.final_env or task.env, task.defaults.get("env", {}) | dict(self.env)
        if self.task is not None:
            return self.task, dict(self.env)
        if origin.env_id is not None:
            return stored_id(origin.env_id), origin.env | dict(self.env)
        if origin.task and (task := registry.entries["task"].get(origin.task)):
            return task.table or task.env, origin.env | dict(self.env)
        raise NeatgymError(
            "this policy's task has no registered id or name: say where it plays with --task ID "
            "(in Python, task=), or if a plugin names the task, pass that with --plugin"
        )

    def max_steps(self, policy: Policy) -> int | None:
        """The limit under which it was trained, unless the env or its limit is another."""
        # An env that came from a function has to be given again.
        same_env = self.task is None or policy.origin.env_id is None
        return policy.origin.max_steps if same_env and "max_episode_steps" not in self.env else None

    def returns(self, policy: Policy, genomes: Genomes) -> np.ndarray:
        """(genomes, episodes), with each genome in the place of the policy's own."""
        with Arena(*self.ground(policy), self.max_steps(policy)) as arena:
            policy.interface.check_fit(arena.observation_space, arena.action_space)
            arena.connect(policy.interface, self.workers)
            starts = [Start(self.seed + episode) for episode in range(self.episodes)]
            return arena.play(express(genomes, policy.layout, policy.plasticity), starts).episodes["return"]


def as_policy(policy: PolicyLike) -> Policy:
    return policy if isinstance(policy, Policy) else load_policy(policy)


def evaluate(policy: PolicyLike, **match: Any) -> list[float]:
    """The return of each episode. The keywords are the fields of `Match`."""
    policy = as_policy(policy)
    return Match(**match).returns(policy, policy.genome)[0].tolist()


def ablate(policy: PolicyLike, **match: Any) -> dict[int | None, list[float]]:
    """The returns of the intact policy under `None`, and without each hidden node under that node's id."""
    policy = as_policy(policy)
    removed: list[int | None] = [None, *policy.hidden_nodes]
    genomes = policy.genome.take([0] * len(removed))
    links = genomes.links.reshape(len(removed), -1)
    for variant, node in zip(links, removed, strict=True):
        variant["enabled"] &= variant["source"] != node
    return dict(zip(removed, Match(**match).returns(policy, genomes).tolist(), strict=True))
