"""Where networks play: an environment or a table, on the fastest route that it allows."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import gymnasium
import numpy as np

from neatgym.errors import NeatgymError
from neatgym.neural import networks
from neatgym.neural.activation import Wiring
from neatgym.neural.interface import Interface
from neatgym.routes.environments import EnvMaker, env_maker, inner_limit, offers, peel, with_registration
from neatgym.routes.fused import FusedRoute
from neatgym.routes.jobs import Jobs, Route, Start, Trace
from neatgym.routes.plain import PlainRoute
from neatgym.routes.table import TableRoute
from neatgym.routes.tracing import trace_plainly
from neatgym.routes.tree import TreeRoute, has_snapshots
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
        self.tree: TreeRoute | None = None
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
        if callable(ground):
            self._make = with_registration(self._make, self.env)
        self.observation_space, self.action_space = self.env.observation_space, self.env.action_space
        self.max_steps = max_steps or peel(self.env)[1] or max(inner_limit(self.env), STEPS_WITHOUT_LIMIT)

    def connect(
        self,
        interface: Interface,
        workers: int | None = None,
        plain: bool = False,
        cluster: str | None = None,
        tree_megabytes: float | None = None,
    ) -> Self:
        """Choose the route. Without `workers`, threads use every core and no process is started.

        Give `tree_megabytes` only for a deterministic task: it allows the replay tree.
        """
        self.interface = interface
        if isinstance(self._ground, Table):
            if cluster is not None:
                raise NeatgymError("this task is a table, so it has no episodes for a cluster to play")
            self._routes = [TableRoute(self._ground, interface)]
            return self
        assert self.env is not None
        bare = peel(self.env)[0]
        fused = not plain and offers(bare, "compiled")
        if cluster is not None:
            from neatgym.routes.cluster import ClusterRoute

            self._routes = [ClusterRoute(self._make, interface, cluster, fused)]
        elif fused:
            self._routes = [FusedRoute(bare, interface, workers or cores())]
        elif tree_megabytes and not plain and has_snapshots(bare):
            self.tree = TreeRoute(self._make, interface, workers or cores(), tree_megabytes)
            self._routes = [self.tree]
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
        self,
        wiring: Wiring,
        starts: list[Start],
        max_steps: int | None = None,
        watching: bool = False,
        from_reset: bool = False,
    ) -> Played:
        """Every network plays from every start. With `from_reset`, no snapshot stands in for real play."""
        count, episodes = len(wiring.outputs), len(starts)
        if episodes == 1:
            copies = networks.fresh_copy(wiring)
        else:
            copies = networks.take(wiring, np.arange(count).repeat(episodes))
        jobs = Jobs(
            copies, starts, np.arange(count * episodes) % episodes, max_steps or self.max_steps, watching
        )
        if from_reset and self._routes == [self.tree]:
            self._routes.append(PlainRoute(self._make, self.interface))
        numbers, quiet, synapses = self._routes[-1 if from_reset else 0].run(jobs)
        self.steps += int(numbers["steps"].sum())
        shaped = {name: numbers[name].reshape(count, episodes) for name in sorted(numbers)}
        return Played(shaped, quiet.reshape(count, episodes, -1).min(axis=1), synapses)

    def trace(self, wiring: Wiring, start: Start) -> list[Trace]:
        """What each network is shown in an episode of the env."""
        assert self.env is not None
        indices = np.arange(len(wiring.outputs))
        jobs = Jobs(networks.fresh_copy(wiring), [start], np.zeros_like(indices), self.max_steps, False)
        known = self.tree.trace(jobs) if self.tree else [None] * len(indices)
        jobs = jobs._replace(wiring=networks.fresh_copy(wiring))
        traces = [
            trace or trace_plainly(self.env, self.interface, jobs, job) for job, trace in enumerate(known)
        ]
        self.steps += sum(len(trace.observations) for trace in traces)
        return traces

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for route in self._routes:
            route.close()
        if self.env is not None:
            self.env.close()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
