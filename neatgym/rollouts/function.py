"""A function of one network in place of an environment: an episode is one call."""

import contextlib
import functools
import inspect
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from neatgym.core import clock
from neatgym.core.errors import MIGRATION, NeatgymError
from neatgym.networks.interface import Interface
from neatgym.networks.policy import Policy
from neatgym.networks.ports import Ports
from neatgym.networks.single import Network
from neatgym.rollouts.jobs import Jobs, Outcome, as_columns, info_numbers
from neatgym.rollouts.recorders import Recording, Steps


@dataclass(frozen=True)
class ScoreFunction:
    score: Callable[..., Any]
    ports: Ports

    def __post_init__(self) -> None:
        if not callable(self.score):
            raise NeatgymError(f"the score must be a function of one network, not {self.score!r:.80}")
        needed = self._needed()
        if "config" in needed or "genomes" in needed:
            raise NeatgymError(f"the score takes one network, and returns its fitness. {MIGRATION}")
        if len(needed) > 2:
            raise NeatgymError(f"the score must take (network) or (network, rng), not ({', '.join(needed)})")

    @functools.cached_property
    def takes_rng(self) -> bool:
        return len(self._needed()) == 2 or [*inspect.signature(self.score).parameters][1:2] == ["rng"]

    def _needed(self) -> list[str]:
        parameters = inspect.signature(self.score).parameters.values()
        return [
            one.name
            for one in parameters
            if one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD
        ]


class FunctionBackend:
    route = "function"

    def __init__(self, function: ScoreFunction, interface: Interface) -> None:
        self._function, self._interface = function, interface
        self.progress = 0.0

    def run(self, jobs: Jobs) -> Outcome:
        interface, recording = (
            self._interface.scaled(jobs.scaling),
            Recording(jobs.recorders, jobs.phenotypes),
        )
        results: list[dict[str, float]] = [{}] * len(jobs.start_of)
        with _global_chance_kept():
            for job, start in enumerate(jobs.start_of.tolist()):
                if clock.now() >= jobs.deadline:
                    break
                seen: list[np.ndarray] | None = [] if recording.needs_steps else None
                policy = functools.partial(_policy, jobs, job, interface)
                results[job] = self._call(
                    Network(jobs.phenotypes, job, interface, policy, seen), jobs.starts[start].seed
                )
                if jobs.recorders:
                    rows = np.array(seen or [], np.float32).reshape(-1, interface.inputs)
                    recording.add(
                        job,
                        Steps(rows, np.ones((len(rows), interface.choices), np.int8), np.zeros(len(rows))),
                    )
                self.progress = (job + 1) / len(results)
        return Outcome(as_columns(results), recording.records)

    def _call(self, network: Network, seed: int) -> dict[str, float]:
        # Most game loops draw from these. Seeded, they deal each network the same games, in any process.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        score = self._function.score
        given = score(network, np.random.default_rng(seed)) if self._function.takes_rng else score(network)
        numbers = info_numbers(given) if isinstance(given, Mapping) else {}
        try:
            earned = float(np.asarray(given["return"] if isinstance(given, Mapping) else given).item())
        except KeyError, TypeError, ValueError:
            raise NeatgymError(
                f'the score must return a number, or a dict of them with "return", not {given!r:.80}'
            ) from None
        return numbers | {"return": earned, "steps": 1}

    def close(self) -> None:
        pass


def _policy(jobs: Jobs, job: int, interface: Interface) -> Policy:
    assert jobs.lineage is not None
    genomes, layout, plasticity, indices = jobs.lineage
    return Policy(genomes.take([indices[job]]), layout, interface, plasticity)


@contextlib.contextmanager
def _global_chance_kept() -> Iterator[None]:
    pythons, numpys = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
