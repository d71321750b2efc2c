"""The runs whose results are kept in this folder. Running this file records the named ones again.

`runs.json` holds each history and champion. `format-1/` holds runs as commit c181c6c stored them, stopped at
half their generations: those are never made again.
"""

import json
import sys
from pathlib import Path

import neatgym

FOLDER = Path(__file__).parent
FIELDS = "generation best mean champion species population nodes links evaluations steps episodes".split()  # noqa: SIM905
_SHARED = {"population": 16, "generations": 12, "stop_when_solved": False, "test_episodes": 3}
_POLES = {"task": "double-pole", "max_steps": 200}
_CART = {"task": "cartpole", "max_steps": 200}
_RESTARTING = {"selection": {"name": "species", "patience": 2}, "generations": 30}
_MENDING = {"weights": {"name": "mend", "mutate": 0.0, "tries": 20}, "selection": "frontier"}
_PRUNING = {"prune": True, "prune_patience": 1, "add_link": 3, "add_node": 1}
_PACMAN = {"task": "neatgym/MsPacmanSim-v0", "per_row": True, "max_steps": 60, "validation_episodes": 3}

_CASES = {
    "xor": {"task": "xor", "population": 48, "generations": 40, "stop_when_solved": True},
    "restarts": {"task": "maze", **_RESTARTING},
    "noisy-restarts": {**_CART, **_RESTARTING},
    "racing": {**_CART, "episodes": 4},
    "resampling": {"task": "FrozenLake-v1", "search": "genetic", "generations": 20},
    "plain": {"task": "CartPole-v1", "stop_when_solved": True, "generations": 30},
    "pendulum": {"task": "Pendulum-v1", "max_steps": 30, "selection": "tournament"},
    "blackjack": {"task": "Blackjack-v1", "selection": "truncation"},
    "recurrent": {"task": "double-pole-no-velocity", "max_steps": 150},
    "hebb": {**_POLES, "weights": "hebb"},
    "noisy-hebb": {**_CART, "weights": {"name": "hebb", "passes": 2}},
    "plastic": {**_CART, "weights": {"name": "hebb", "passes": 0, "rate": 0.01}},
    "gp": {"task": "xor", "weights": "gp", **_RESTARTING},
    "cppn": {"task": "xor", "weights": "cppn", **_RESTARTING},
    "novelty": {"task": "maze", "fitness": "novelty"},
    "objectives": {**_CART, "fitness": "objectives"},
    "modules": {**_PACMAN, "structure": {"modules": 3, "duplicate_module": 0.3}},
    "pruning": {**_POLES, **_RESTARTING, "structure": _PRUNING},
    "pruning-hebb": {**_POLES, "weights": "hebb", "structure": _PRUNING},
    "recent": {**_PACMAN, "episodes": 4, "structure": {"sensors": "recent", "recent_steps": 2}},
    "recent-table": {"task": "xor", "structure": {"sensors": "recent", "recent_steps": 1}},
    "stimulated": {**_POLES, "weights": "hebb", "structure": {"sensors": "stimulated", "link_share": 0.05}},
    "mend": {**_CART, **_MENDING, "deterministic": True, "structure": {"bias": True, "sensors": "recent"}},
    "mend-table": {"task": "xor", **_MENDING},
    "mario": {
        "task": "mario",
        "selection": {"name": "frontier", "width": 24.0},
        "population": 8,
        "generations": 4,
        "max_steps": 60,
    },
    "cma": {**_POLES, "weights": {"name": "cma", "patience": 0}},
}
CASES = {
    f"{name}-{seed}": _SHARED | settings | {"seed": seed}
    for name, settings in _CASES.items()
    for seed in ((1,) if name == "mario" else (1, 2))
}


def summary(result):
    genome = result.policy.genome
    return json.loads(
        json.dumps(
            {
                "history": [[getattr(row, name) for name in FIELDS] for row in result.history],
                "links": genome.links[["innovation", "source", "target", "weight", "enabled"]].tolist(),
                "nodes": genome.nodes[["id", "depth", "x", "y", "activation"]].tolist(),
                "formula": result.policy.formula,
                "solved": result.solved,
                "test_returns": result.test_returns,
            }
        )
    )


def recorded():
    return json.loads((FOLDER / "runs.json").read_text("utf-8"))


if __name__ == "__main__":
    runs = recorded() | {name: summary(neatgym.train(**CASES[name])) for name in sys.argv[1:]}
    lines = (f"{json.dumps(name)}: {json.dumps(run, separators=(',', ':'))}" for name, run in runs.items())
    (FOLDER / "runs.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
