"""Scoring a finished policy, whole or with one hidden node taken out."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.core.settings import MAX_EPISODES
from neatgym.evaluation.scores import checked_returns
from neatgym.evaluation.tasks import Task
from neatgym.networks.batch import Networks
from neatgym.networks.fitting import fitted
from neatgym.networks.policy import Policy, as_policy
from neatgym.rollouts.backends import Wishes
from neatgym.rollouts.environments import EnvMaker, stored_id, takes
from neatgym.rollouts.jobs import Start
from neatgym.rollouts.runner import Ground, Runner
from neatgym.runs.registry import registry_for

PolicyLike = Policy | str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Match:
    """Where and how often a policy plays. Episode i starts from `reset(seed=seed + i)`."""

    episodes: int = 20
    seed: int = 0
    task: str | EnvMaker | Task | None = None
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

    def ground(self, policy: Policy) -> tuple[Ground, dict[str, Any]]:
        """What to play, and its keywords.

        The saved ones hold, unless they are overridden or the env is another.
        """
        origin, tasks = policy.origin, registry_for(self.plugins).entries["task"]
        given = self.task or (origin.env_id and stored_id(origin.env_id)) or tasks.get(origin.task or "")
        if given is None and origin.task in (None, "<function>") and not origin.env:
            raise NeatgymError(
                "this policy has no environment: call its activate or predict, "
                "or say where it plays with --task ID (in Python, task=)"
            )
        if given is None:
            raise NeatgymError(
                "this policy's task has no registered id or name: say where it plays with --task ID "
                "(in Python, task=), or if a plugin names the task, pass that with --plugin"
            )
        task = tasks.get(given, given) if isinstance(given, str) else given
        ground, usual = (
            (task.final_ground, task.defaults.get("env", {})) if isinstance(task, Task) else (task, {})
        )
        saved = [name for name in (*origin.env, *origin.unsaved) if self._carries(name, ground, policy)]
        if missing := [name for name in saved if name not in origin.env and name not in self.env]:
            raise NeatgymError(
                f"this policy was trained with env.{missing[0]}, which a file can't hold: "
                "pass it again, in env"
            )
        return ground, usual | {name: origin.env.get(name) for name in saved} | dict(self.env)

    def _carries(self, keyword: str, ground: Ground, policy: Policy) -> bool:
        """Whether a saved keyword is meant for this ground. Another named task has its own."""
        if callable(ground):
            return takes(ground, keyword)
        if self.task is None or self.task == policy.origin.task:
            return True
        own_id = (policy.origin.env_id or "").rpartition(":")[2]
        named = isinstance(self.task, str) and self.task != ground
        return isinstance(ground, str) and ground.rpartition(":")[2] == own_id and not named

    def max_steps(self, policy: Policy) -> int | None:
        """The limit under which it was trained, unless the env or its limit is another."""
        # An env that came from a function has to be given again.
        same_env = self.task is None or policy.origin.env_id is None
        return policy.origin.max_steps if same_env and "max_episode_steps" not in self.env else None

    def returns(self, policy: Policy, removed: Sequence[int | None] = (None,)) -> np.ndarray:
        """(removed, episodes), with each of those nodes taken out in turn. None takes none out."""
        with Runner(*self.ground(policy), self.max_steps(policy)) as runner:
            policy = fitted(policy, runner.observation_space, runner.action_space)
            genomes = policy.genome.take([0] * len(removed))
            for variant, node in zip(genomes.links.reshape(len(removed), -1), removed, strict=True):
                variant["enabled"] &= variant["source"] != node
            runner.examine(policy.interface, wishes := Wishes(self.workers), genomes.size * self.episodes)
            runner.connect(policy.interface, wishes)
            starts = [Start(self.seed + episode) for episode in range(self.episodes)]
            played = runner.play(Networks(genomes, policy.layout, policy.plasticity), starts)
        return checked_returns(played.episodes["return"], "episode")


def evaluate(policy: PolicyLike, **match: Any) -> list[float]:
    """Play a policy, a policy file or a run's champion, and return each episode's return.

    - `episodes` is how many to play, by default 20.
    - `seed` is the first episode's, by default 0. Episode i starts from `reset(seed=seed + i)`. Training
      never uses seeds below 2²⁷.
    - `task` is a name, a Gymnasium id or a function that returns an environment. By default the policy plays
      where it was trained.
    - `env` has keywords for the environment, which override the saved ones.
    - `workers` and `plugins` are as for `train`.
    """
    policy = as_policy(policy, match.get("plugins", ()))
    return Match(**match).returns(policy)[0].tolist()


def ablate(policy: PolicyLike, **match: Any) -> dict[int | None, list[float]]:
    """Find out which hidden nodes matter, by playing the policy with each taken out in turn.

    Returns the episodes' returns under each node's id, and those of the intact policy under `None`. The
    keywords are those of `evaluate`.
    """
    policy = as_policy(policy, match.get("plugins", ()))
    removed: list[int | None] = [None, *policy.hidden_nodes]
    return dict(zip(removed, Match(**match).returns(policy, removed).tolist(), strict=True))
