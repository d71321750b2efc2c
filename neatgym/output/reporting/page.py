"""Filling in the page. The template escapes everything but the pictures, which escape their own text."""

import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
import numpy as np

from neatgym.evaluation.history import Generation
from neatgym.output.exporting.drawing import network_svg
from neatgym.output.reporting.recording import SEED, Recording
from neatgym.output.showing.charts import Series, line_chart, stacked_chart
from neatgym.runs.stored import StoredRun

MOST_LINKS_DRAWN = 1500
_LONGEST_SETTING = 160
_MOST_SPECIES = 3000
_MEASURED = ("input_offset", "input_scale")
"""A run fills these in by itself."""


@functools.cache
def _template() -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = _number
    return templates.get_template("report.html.jinja")


def page_text(
    run: StoredRun, recording: Recording | None, charts: list[tuple[str, str]], defaults: Mapping[str, Any]
) -> str:
    settings = dict(_flattened(run.settings))
    chosen = {
        name for name, value in settings.items() if defaults.get(name) != value and name not in _MEASURED
    }
    page = _template().render(
        run=run,
        recording=recording,
        recording_seed=SEED,
        charts=[*_charts(run), *charts],
        network=run.policy and network_svg(run.policy, MOST_LINKS_DRAWN),
        chosen={name: _written(value) for name, value in settings.items() if name in chosen},
        usual={name: _written(value) for name, value in settings.items() if name not in chosen},
    )
    # JSON can hold half of a surrogate pair, and UTF-8 can't.
    return page.encode(errors="replace").decode()


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def learning_curve(history: list[Generation]) -> str:
    short = " (short episodes)" * any(row.cut for row in history)
    return _lines(history, "fitness", best=f"best{short}", mean=f"mean{short}", champion="champion")


def _lines(history: list[Generation], y_label: str, **labels: str) -> str:
    generations = [row.generation for row in history]
    series = [
        Series(label, generations, [getattr(row, column) for row in history])
        for column, label in labels.items()
    ]
    return line_chart(series, "generation", y_label)


def _charts(run: StoredRun) -> Iterator[tuple[str, str]]:
    yield "Learning curve", learning_curve(run.history)
    if len(species := run.species):
        generations, when = np.unique(species["generation"], return_inverse=True)
        sizes = {
            f"species {number}": np.bincount(when, species["size"] * (species["species"] == number))
            for number in np.unique(species["species"])[:_MOST_SPECIES].tolist()
        }
        yield "Species", stacked_chart(generations, sizes, "generation", "genomes in each species")
    yield "Network size", _lines(run.history, "mean in a genome", links="enabled links", nodes="hidden nodes")


def _flattened(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Those that are set, under the names that `--set` takes."""
    for name, value in settings.items():
        pairs = (
            [(f"{name}.{key}", one) for key, one in value.items()]
            if isinstance(value, dict)
            else [(name, value)]
        )
        yield from (pair for pair in pairs if pair[1] is not None)


def _written(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_SETTING else f"{text[:_LONGEST_SETTING]}…"
