"""Results, policies and networks as HTML, for a notebook."""

from neatgym.networks.policy import Policy, as_policy
from neatgym.networks.single import Network
from neatgym.output.exporting.drawing import network_svg
from neatgym.output.reporting.page import MOST_LINKS_DRAWN, learning_curve
from neatgym.output.showing.charts import escaped
from neatgym.runs.results import Result


def html_of(shown: Result | Policy | Network) -> str:
    if not isinstance(shown, Result):
        return f"<div>{network_svg(as_policy(shown), MOST_LINKS_DRAWN)}</div>"
    figures = {name: value for name, value in shown.summary().items() if value is not None}
    cells = ((name.replace("_", " "), escaped(_written(value))) for name, value in figures.items())
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in cells)
    return f"<table>{rows}</table><div>{learning_curve(shown.history)}</div>{html_of(shown.policy)}"


def _written(value: object) -> str:
    if isinstance(value, tuple):
        return " to ".join(map(_written, value))
    return f"{value:,.6g}" if isinstance(value, float) else str(value)
