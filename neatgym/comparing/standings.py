"""What a comparison found: as numbers, as a table, as a picture and as files."""

import csv
import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neatgym.core.estimates import CONFIDENCE, Estimate, margin, mean_of, rate_of
from neatgym.core.files import write_text
from neatgym.output.showing.charts import Series, escaped, line_chart

_COSTS = ("evaluations", "steps", "seconds")
_CURVE_POINTS = 200
_FORMULA_STARTS = ("=", "+", "-", "@")


class Attempt(NamedTuple):
    """One run. If it ended in an `error`, it has no figures."""

    seed: int
    solved: bool = False
    evaluations: int | None = None
    steps: int | None = None
    seconds: float | None = None
    test_score: float | None = None
    error: str | None = None


@dataclass
class Standing:
    """One combination's runs."""

    label: str
    settings: dict[str, Any]
    """The name and the options of each of its strategies."""
    has_goal: bool = True
    """Whether the task has a test of "solved". Without one there is no success to count."""
    runs: list[Attempt] = field(default_factory=list)
    curves: list[np.ndarray] = field(default_factory=list, repr=False)
    """For each run without an error, rows of evaluations so far and the champion's mean return."""

    @property
    def solved(self) -> int:
        return sum(run.solved for run in self.runs)

    @property
    def estimates(self) -> dict[str, Estimate | None]:
        """A run that stayed unsolved counts with all that it spent."""
        return {
            **({"success": rate_of(self.solved, len(self.runs))} if self.has_goal else {}),
            **{name: mean_of(self._measured(name), least=0) for name in _COSTS},
            "test_score": mean_of(self._measured("test_score")),
        }

    def _measured(self, name: str) -> list[float]:
        return [value for run in self.runs if (value := getattr(run, name)) is not None]


@dataclass
class Comparison:
    """What `compare` returns. Print it for the table; a notebook shows the learning curves too."""

    task: str
    rows: list[Standing]
    """One for each combination, with its `label`, its `runs` and their `estimates`."""
    refused: dict[str, str]
    """The reason for each combination that can't run."""
    folder: Path | None = None
    """Where its files were written, if anywhere."""

    def summary(self) -> dict[str, Any]:
        """All of it as a dict, which is what `--json` prints."""
        rows = [
            {"label": row.label, **row.settings}
            | ({"solved": row.solved, "failed": len(row.runs) - row.solved} if row.has_goal else {})
            | {name: estimate and estimate._asdict() for name, estimate in row.estimates.items()}
            | {"runs": [run._asdict() for run in row.runs]}
            for row in self.rows
        ]
        folder = self.folder and str(self.folder)
        return {"task": self.task, "rows": rows, "refused": self.refused, "folder": folder}

    def _repr_html_(self) -> str:
        head, *body = ("".join(f"<td>{escaped(cell)}</td>" for cell in row) for row in self._table())
        rows = "".join(f"<tr>{row}</tr>" for row in (head.replace("td>", "th>"), *body))
        notes = "".join(f"<p>{escaped(note)}</p>" for note in self._notes())
        return f"<table>{rows}</table>{notes}<div>{self.chart()}</div>"

    def _table(self) -> list[list[str]]:
        success = ("solved", "success") * all(row.has_goal for row in self.rows)
        return [
            ["combination", *success, *_COSTS, "test score"],
            *(_cells(row, bool(success)) for row in self.rows),
        ]

    def _notes(self) -> list[str]:
        notes = [f"Means over the seeds, with {CONFIDENCE:.0%} confidence intervals."]
        notes += [note for row in self.rows for note in _notes(row)]
        return notes + [f"{label} was refused: {reason}" for label, reason in self.refused.items()]

    def __str__(self) -> str:
        cells = self._table()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells]
        return "\n".join(map(printable, [*lines, "", *self._notes()]))

    def chart(self) -> str:
        """The learning curves as SVG. They show returns, which mean the same under every fitness."""
        series = [_series(row) for row in self.rows if row.curves]
        return line_chart(series, "evaluations", "the champion's mean return", self.task)

    def write(self, folder: Path) -> None:
        runs = io.StringIO()
        table = csv.writer(runs, lineterminator="\n")
        table.writerow(["combination", *Attempt._fields])
        table.writerows(map(_inert, (row.label, *run)) for row in self.rows for run in row.runs)
        write_text(folder / "runs.csv", runs.getvalue())
        write_text(folder / "comparison.json", json.dumps(self.summary(), indent=2) + "\n")
        write_text(folder / "table.txt", f"{self}\n")
        write_text(folder / "curves.svg", self.chart())


def printable(text: str) -> str:
    """A name or a message can't break a line or steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _inert(cell: object) -> object:
    """Text that a spreadsheet won't take for a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def _cells(row: Standing, with_success: bool) -> list[str]:
    rate = "{:.0%} ({:.0%} to {:.0%})".format(*rate_of(row.solved, len(row.runs)))
    figures = (_written(estimate) for name, estimate in row.estimates.items() if name != "success")
    return [row.label, *(f"{row.solved}/{len(row.runs)}", rate) * with_success, *figures]


def _written(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    mean, *ends = (
        f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
        for value in estimate
        if value is not None
    )
    return f"{mean} ({' to '.join(ends)})" if ends else mean


def _notes(row: Standing) -> list[str]:
    errors, total = [run for run in row.runs if run.error], len(row.runs)
    notes = []
    if row.has_goal and (unsolved := total - row.solved - len(errors)):
        notes.append(
            f"{row.label}: {unsolved} of {total} runs failed to solve the task. "
            "They count with all that they spent, so solving it costs more than is shown."
        )
    if errors:
        notes.append(
            f"{row.label}: {len(errors)} of {total} runs failed with an error, and count only as unsolved. "
            f"Seed {errors[0].seed}: {errors[0].error}"
        )
    return notes


def _series(row: Standing) -> Series:
    """A run that has ended stays at its last value, so that the quick ones don't drop out of the mean."""
    last = max(curve[-1, 0] for curve in row.curves)
    evaluations = np.linspace(row.curves[0][0, 0], last, _CURVE_POINTS)
    returns = np.array([np.interp(evaluations, *curve.T) for curve in row.curves])
    mean = returns.mean(axis=0)
    if len(returns) == 1:
        return Series(row.label, evaluations, mean)
    return Series(row.label, evaluations, mean, mean - margin(returns), mean + margin(returns))
