"""For a task with many inputs: links start only from those that have shown something."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

import neatgym

_RECORD = "stimuli"


class Sensors(neatgym.Mutation):
    """For many inputs that are mostly zero: inputs start unlinked, and only active ones gain links."""

    sensors: Literal["all", "stimulated", "recent"] = "all"
    """Which inputs a new link may start from. `all` turns this mutation off.

    `stimulated`: those that have been other than zero in any episode so far. `recent`: those that were in
    the parent's last steps.
    """
    recent_steps: Annotated[int, Field(ge=1, lt=2**62)] = 10
    """How many steps count as recent."""

    def check(self) -> None:
        if self.sensors != "all" and not self.setup.has_task:
            raise neatgym.NeatgymError(
                "structure.sensors must be 'all' here: ask and tell don't see the stimuli"
            )
        # A row for each genome, or one for all.
        self.state["open"] = np.zeros((1, self.setup.layout.inputs), bool)

    def start(self, topology: neatgym.Topology) -> neatgym.Topology:
        return (
            topology
            if self.sensors == "all"
            else topology._replace(inputs=topology.inputs[:0], restart_hidden=0)
        )

    def recorders(self) -> Mapping[str, neatgym.Recorder]:
        interface, recent = self.setup.interface, self.sensors == "recent"
        if self.sensors == "all" or interface is None:
            return {}
        # A table's rows have no order, so all count as recent.
        last = self.recent_steps if recent and self.setup.has_env else None
        return {
            _RECORD: neatgym.Recorder(
                functools.partial(_stimuli, interface.rows, last), collect=None if recent else self._open
            )
        }

    def plan(
        self, parents: neatgym.Parents, genomes: neatgym.Genomes, evaluation: neatgym.Evaluation
    ) -> neatgym.Parents:
        if self.sensors == "recent":
            # An elite that wasn't played again keeps its row.
            opened = np.resize(self.state["open"], (genomes.size, self.setup.layout.inputs))
            for genome, records in enumerate(evaluation.records[_RECORD]):
                if played := [record for record in records if record is not None]:
                    opened[genome] = np.any(played, axis=0)
            self.state["open"] = opened[parents.matings(evaluation.fitness).fitter]
        return parents

    def mutate(self, offspring: neatgym.Offspring, rng: np.random.Generator) -> neatgym.Offspring:
        if self.sensors == "all":
            return offspring
        opened = self.state["open"]
        sources = neatgym.Sources.marked(
            np.column_stack([opened, np.full(len(opened), offspring.structure.bias)])
        )
        return offspring._replace(sources=sources.take(offspring.origins % len(opened)))

    def load(self, saved: Mapping[str, Any]) -> None:
        self.state["open"] = neatgym.saved_array(saved, "open", bool, None, self.setup.layout.inputs)
        neatgym.require(len(self.state["open"]), "it lacks its sensors")

    def migrate(self, checkpoint: Mapping[str, Any], own: neatgym.State) -> neatgym.State:
        ids, firsts, ends = checkpoint["sensors"]
        opened = np.zeros(
            (len(firsts) if self.sensors == "recent" else 1, self.setup.layout.inputs + 1), bool
        )
        for row, first, end in zip(opened, firsts, ends, strict=False):
            row[ids[first:end]] = True
        return {"open": opened[:, :-1]}

    def _open(self, records: list[np.ndarray]) -> None:
        self.state["open"] = self.state["open"] | np.any(records, axis=0)


def _stimuli(rows: int, last: int | None, trajectory: neatgym.Trajectory) -> np.ndarray:
    """Which inputs were other than zero in the `last` steps.

    Of several rows, a network sees the allowed ones.
    """
    steps = np.s_[last and -last :]
    seen = trajectory.observations[steps] != 0
    if rows > 1:
        seen = seen.reshape(len(seen), rows, -1)[trajectory.masks[steps] != 0]
    return seen.any(axis=0)
