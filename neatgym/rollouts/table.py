"""A data set in place of an environment: an episode is one pass over its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import gymnasium
import numpy as np

from neatgym.core.errors import NeatgymError
from neatgym.networks.acting import decode_rows
from neatgym.networks.batch import activate_rows
from neatgym.networks.interface import Interface
from neatgym.rollouts.jobs import Jobs, Outcome
from neatgym.rollouts.recorders import Recording, Steps


@dataclass(frozen=True)
class Table:
    """A data set. Each row is shown to a network in a clean state."""

    rows: np.ndarray
    """(rows, inputs)"""
    output_space: gymnasium.spaces.Box
    judge: Callable[[np.ndarray], Mapping[str, np.ndarray]]
    """From outputs, shaped (genomes, rows, outputs), to "return" and any other number a genome."""

    def __post_init__(self) -> None:
        try:
            rows = np.array(self.rows, np.float64)
        except (TypeError, ValueError) as error:
            raise NeatgymError(f"a table's rows must be numbers, shaped (rows, inputs): {error}") from None
        if rows.ndim != 2 or rows.size == 0:
            raise NeatgymError(f"a table's rows must be shaped (rows, inputs), not {rows.shape}")
        if len(bad := np.argwhere(~(np.abs(rows) <= np.finfo(np.float32).max))):
            raise NeatgymError(f"input {bad[0, 1]} of the table's row {bad[0, 0]} isn't a finite float32")
        if not isinstance(self.output_space, gymnasium.spaces.Box):
            raise NeatgymError(f"a table's output_space must be a Box, not {self.output_space!r}")
        object.__setattr__(self, "rows", rows)


class TableBackend:
    route = "table"

    def __init__(self, table: Table, interface: Interface) -> None:
        self._table, self._interface = table, interface
        # Rounded and scaled as `Policy.act` would.
        self._observed = np.array(table.rows, np.float32, order="C")
        self._inputs = self._scaled(interface)

    def run(self, jobs: Jobs) -> Outcome:
        count, rows, interface = len(jobs.start_of), len(self._inputs), self._interface
        outputs = np.empty((count, rows, interface.outputs))
        inputs = self._inputs if jobs.scaling is None else self._scaled(interface.scaled(jobs.scaling))
        activate_rows(jobs.phenotypes, inputs, True, outputs)
        actions = np.empty((count * rows, interface.outputs))
        decode_rows(interface.heads, outputs.reshape(actions.shape), np.ones(0, np.int8), actions)
        judged = self._table.judge(actions.astype(self._table.output_space.dtype).reshape(outputs.shape))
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
