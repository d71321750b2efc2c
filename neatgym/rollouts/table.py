"""A data set in place of an environment: an episode is one pass over its rows."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import gymnasium
import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.networks.acting import decode_rows
from neatgym.networks.batch import activate_rows
from neatgym.networks.interface import Interface
from neatgym.networks.ports import Ports
from neatgym.networks.single import members
from neatgym.rollouts.jobs import Jobs, Outcome
from neatgym.rollouts.recorders import Recording, Steps


@dataclass(frozen=True)
class Table:
    """A data set, in place of an environment. Each row is shown to a network with no memory of the others."""

    rows: np.ndarray
    """The inputs, shaped (rows, inputs)."""
    output_space: gymnasium.Space
    """The space of a network's answer to one row."""
    judge: Callable[..., Mapping[str, np.ndarray]]
    """Scores all networks' answers, which are shaped (genomes, rows) and then as the space is.

    It returns a dict with "return" and any other names, each with one number for each genome. If it has a
    parameter `raw`, that gets the neurons' own outputs, shaped (genomes, rows, output neurons).
    """
    held_out: Table | None = None
    """Rows that the search never sees, with their own judge. The test score is theirs."""
    input_names: Sequence[str] | None = None
    """For pictures and printed genes."""
    output_names: Sequence[str] | None = None
    """Likewise."""

    def __post_init__(self) -> None:
        try:
            rows = np.array(self.rows, np.float64)
        except (TypeError, ValueError) as error:
            raise NeatgymError(f"a table's rows must be numbers, shaped (rows, inputs): {error}") from None
        if rows.ndim != 2 or rows.size == 0:
            raise NeatgymError(f"a table's rows must be shaped (rows, inputs), not {rows.shape}")
        if len(bad := np.argwhere(~(np.abs(rows) <= np.finfo(np.float32).max))):
            raise NeatgymError(f"input {bad[0, 1]} of the table's row {bad[0, 0]} isn't a finite float32")
        if not isinstance(self.output_space, gymnasium.Space):
            raise NeatgymError(f"a table's output_space must be a Gymnasium space, not {self.output_space!r}")
        if self.held_out and (self.held_out.rows.shape[1], self.held_out.output_space) != (
            rows.shape[1],
            self.output_space,
        ):
            raise NeatgymError("a table's held-out rows must have its inputs and its output space")
        if self.input_names is not None and len(self.input_names) != rows.shape[1]:
            raise NeatgymError(
                f"a table of {rows.shape[1]} inputs can't have {len(self.input_names)} input_names"
            )
        object.__setattr__(self, "rows", rows)

    @property
    def ports(self) -> Ports:
        inputs = self.rows.shape[1] if self.input_names is None else [*self.input_names]
        return Ports.of(inputs, self.output_space, self.output_names)


class TableBackend:
    route, progress = "table", 0.0

    def __init__(self, table: Table, interface: Interface) -> None:
        self._table, self._interface = table, interface
        # Rounded as `Policy.act` would.
        self._observed = np.array(table.rows, np.float32, order="C")
        self._inputs = self._scaled(interface)
        self._wants_raw = "raw" in inspect.signature(table.judge).parameters
        self._held_out = table.held_out and TableBackend(table.held_out, interface)

    def run(self, jobs: Jobs) -> Outcome:
        if jobs.held_out and self._held_out:
            return self._held_out.run(jobs)
        count, rows, interface = len(jobs.start_of), len(self._inputs), self._interface
        outputs = np.empty((count, rows, interface.outputs))
        inputs = self._inputs if jobs.scaling is None else self._scaled(interface.scaled(jobs.scaling))
        activate_rows(jobs.phenotypes, inputs, True, outputs)
        actions = np.empty((count * rows, len(interface.heads)))
        decode_rows(
            interface.heads, outputs.reshape(count * rows, -1), np.ones(interface.choices, np.int8), actions
        )
        answers = members(interface, actions.reshape(count, rows, -1)).astype(
            interface.action_space.dtype or object
        )
        judged = self._table.judge(answers, raw=outputs) if self._wants_raw else self._table.judge(answers)
        if not isinstance(judged, Mapping) or "return" not in judged:
            raise NeatgymError(f'a table\'s judge must give a dict with "return", not {judged!r:.80}')
        numbers = {name: np.asarray(values, np.float64) for name, values in judged.items()}
        for name, values in numbers.items():
            if values.shape != (count,):
                raise NeatgymError(
                    f"the judge's {name!r} must have one number a genome, ({count},), not {values.shape}"
                )
        recording = Recording(jobs.recorders, jobs.phenotypes)
        for job in range(count * bool(jobs.recorders)):
            recording.add(job, Steps(self._observed, np.empty((rows, 0), np.int8), np.zeros(rows)))
        return Outcome(numbers | {"steps": np.full(count, float(rows))}, recording.records)

    def _scaled(self, interface: Interface) -> np.ndarray:
        return (self._observed - interface.offset) * (1 / interface.scale)

    def close(self) -> None:
        pass
