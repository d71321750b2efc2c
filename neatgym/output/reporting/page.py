"""Filling in the page. The template escapes everything but the pictures, which escape their own text."""

import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2

from neatgym.evaluation.history import Generation
from neatgym.output.exporting.drawing import network_svg
from neatgym.output.reporting.recording import SEED, Recording
from neatgym.output.showing.charts import Series, line_chart
from neatgym.runs.stored import StoredRun

_MOST_LINKS_DRAWN = 1500
_LONGEST_SETTING = 160
# Each chart's title, its y axis, and the label of each column of the history that it shows.
_CHARTS = [
    ("Learning curve", "fitness", {"best": "best", "mean": "mean", "champion": "champion"}),
    ("Species", "species", {"species": "species"}),
    ("Network size", "mean in a genome", {"links": "enabled links", "nodes": "hidden nodes"}),
]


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


def page_text(run: StoredRun, recording: Recording | None, charts: list[tuple[str, str]]) -> str:
    page = _template().render(
        run=run,
        recording=recording,
        recording_seed=SEED,
        charts=[*_charts(run.history), *charts],
        network=run.policy and network_svg(run.policy, _MOST_LINKS_DRAWN),
        settings=_setting_groups(run.settings),
    )
    # JSON can hold half of a surrogate pair, and UTF-8 can't.
    return page.encode(errors="replace").decode()


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _charts(history: list[Generation]) -> Iterator[tuple[str, str]]:
    generations = [row.generation for row in history]
    for title, y_label, columns in _CHARTS:
        series = [
            Series(label, generations, [getattr(row, column) for row in history])
            for column, label in columns.items()
        ]
        yield title, line_chart(series, "generation", y_label)


def _setting_groups(settings: Mapping[str, Any]) -> list[dict[str, str]]:
    """The plain settings, and then each table's, under the names that `--set` takes."""
    tables = {name: value for name, value in settings.items() if isinstance(value, dict)}
    groups = [{name: value for name, value in settings.items() if name not in tables}]
    groups += [{f"{name}.{key}": value for key, value in table.items()} for name, table in tables.items()]
    return [
        {name: _written(value) for name, value in group.items() if value is not None}
        for group in groups
        if group
    ]


def _written(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_SETTING else f"{text[:_LONGEST_SETTING]}…"
