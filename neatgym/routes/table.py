"""A data set in place of an environment: an episode is one pass over its rows."""

from collections.abc import Mapping

import numpy as np

from neatgym.errors import NeatgymError
from neatgym.neural.acting import decode_rows
from neatgym.neural.interface import Interface
from neatgym.neural.networks import activate_rows
from neatgym.routes.jobs import Jobs, Outcome
from neatgym.tasks import Table


class TableRoute:
    name = "table"

    def __init__(self, table: Table, interface: Interface) -> None:
        self._table, self._interface = table, interface
        # Rounded and scaled as `Policy.act` would.
        self._observed = np.array(table.rows, np.float32, order="C")
        self._inputs = (self._observed - interface.offset) * (1 / interface.scale)

    def run(self, jobs: Jobs) -> Outcome:
        count, rows, interface = len(jobs.start_of), len(self._inputs), self._interface
        outputs = np.empty((count, rows, interface.outputs))
        activate_rows(jobs.wiring, self._inputs, True, outputs)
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
        quiet = np.where(self._observed.any(axis=0), 0, np.inf)[: interface.inputs * jobs.watching]
        steps = np.full(count, float(rows))
        return Outcome(numbers | {"steps": steps}, np.tile(quiet, (count, 1)), jobs.wiring.synapses)

    def close(self) -> None:
        pass
