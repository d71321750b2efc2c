"""The commands that score a finished policy."""

import json
import statistics
import sys
from typing import Any

import neatgym
from neatgym.cli.options import Assignments, env_keywords
from neatgym.core.estimates import interval_of


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def described(returns: list[float]) -> str:
    spread = f", from {min(returns):,.6g} to {max(returns):,.6g}" if len(returns) > 1 else ""
    interval = " (95% interval {:,.6g} to {:,.6g})".format(*ends) if (ends := interval_of(returns)) else ""
    episodes = counted(len(returns), "episode")
    return f"mean return {statistics.fmean(returns):,.6g}{interval} over {episodes}{spread}"


def evaluate(policy: str, assignments: Assignments = (), as_json: bool = False, **match: Any) -> None:
    returns = neatgym.evaluate(policy, env=env_keywords(assignments), **match)
    print(
        json.dumps({"mean": statistics.fmean(returns), "returns": returns}) if as_json else described(returns)
    )


def ablate(policy: str, assignments: Assignments = (), as_json: bool = False, **match: Any) -> None:
    scores = neatgym.ablate(policy, env=env_keywords(assignments), **match)
    rows = [
        {"removed": node, "mean": statistics.fmean(returns), "returns": returns}
        for node, returns in scores.items()
    ]
    if as_json:
        print(json.dumps({"rows": rows}))
        return
    for node, returns in scores.items():
        print(f"{'intact' if node is None else f'without node {node}':<22}{described(returns)}")
    if len(scores) == 1:
        print("This policy has no hidden node to take out.", file=sys.stderr)
