"""Where networks play: an environment or a table, on the fastest route that it allows."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from neatgym import networks
from neatgym.activation import Wiring
from neatgym.environments import EnvMaker, env_maker, offers, peel
from neatgym.errors import NeatgymError
from neatgym.interface import Interface
from neatgym.routes.fused import FusedRoute
from neatgym.routes.jobs import Jobs, Route, Start
from neatgym.routes.plain import PlainRoute
from neatgym.routes.table import TableRoute
from neatgym.tasks import Table

STEPS_WITHOUT_LIMIT = 10_000
"""Where an episode is cut off in an env that has no time limit."""


class Played(NamedTuple):
    episodes: dict[str, np.ndarray]
    """Each number, shaped (networks, episodes)."""
    quiet: np.ndarray
    """(networks, inputs): the fewest steps from each input's last stimulus to the end of an episode."""
    synapses: np.ndarray
    """As the episodes left them."""


class Arena:
    """Make one, look at its spaces, then `connect` it to the networks' interface."""

    def __init__(
        self, ground: str | EnvMaker | Table, keywords: Mapping[str, Any], max_steps: int | None
    ) -> None:
        self.steps = 0
        self.env: gymnasium.Env | None = None
        self._ground, self._routes = ground, list[Route]()
        if isinstance(ground, Table):
            if keywords:
                raise NeatgymError(
                    f"this task is a table, so it takes no env settings: {', '.join(keywords)}"
                )
            self.observation_space: gymnasium.Space = gymnasium.spaces.Box(
                -np.inf, np.inf, ground.rows.shape[1:]
            )
            self.action_space: gymnasium.Space = ground.output_space
            self.max_steps = len(ground.rows)
            return
        self._make = env_maker(ground, keywords)
        self.env = self._make()
        self.observation_space, self.action_space = self.env.observation_space, self.env.action_space
        self.max_steps = max_steps or peel(self.env)[1] or STEPS_WITHOUT_LIMIT

    def connect(self, interface: Interface, workers: int | None = None, plain: bool = False) -> Self:
        """Choose the route. Without `workers`, threads use every core and no process is started."""
        if isinstance(self._ground, Table):
            self._routes = [TableRoute(self._ground, interface)]
            return self
        assert self.env is not None
        bare = peel(self.env)[0]
        if not plain and offers(bare, "compiled"):
            self._routes = [FusedRoute(bare, interface, workers or cores())]
        elif workers and workers > 1:
            from neatgym.routes.workers import ProcessRoute

            self._routes = [ProcessRoute(self._make, interface, workers)]
        else:
            self._routes = [PlainRoute(self._make, interface)]
        return self

    @property
    def route(self) -> str:
        return self._routes[0].name

    def play(
        self, wiring: Wiring, starts: list[Start], max_steps: int | None = None, watching: bool = False
    ) -> Played:
        """Every network plays from every start."""
        count, episodes = len(wiring.outputs), len(starts)
        if episodes == 1:
            copies = networks.fresh_copy(wiring)
        else:
            copies = networks.take(wiring, np.arange(count).repeat(episodes))
        jobs = Jobs(
            copies, starts, np.arange(count * episodes) % episodes, max_steps or self.max_steps, watching
        )
        numbers, quiet, synapses = self._routes[0].run(jobs)
        self.steps += int(numbers["steps"].sum())
        shaped = {name: numbers[name].reshape(count, episodes) for name in sorted(numbers)}
        return Played(shaped, quiet.reshape(count, episodes, -1).min(axis=1), synapses)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for route in self._routes:
            route.close()
        if self.env is not None:
            self.env.close()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
