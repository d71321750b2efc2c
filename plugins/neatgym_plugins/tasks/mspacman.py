"""Ms. Pac-Man: search in the compiled model, then choose and report on the real game."""

import neatgym

_SHARED = {"per_row": True, "minutes": 10, "max_steps": 20_000}

MSPACMAN = neatgym.Task(
    env="neatgym/MsPacmanSim-v0",
    final_env="neatgym/MsPacman-v0",
    description="Score as much as possible in Ms. Pac-Man, from ten features for each direction.",
    defaults=_SHARED | {"nearness": 2.0, "episodes": 16, "validation_episodes": 200},
)

MSPACMAN_PAPER = neatgym.Task(
    env="neatgym/MsPacmanSim-v0",
    final_env="neatgym/MsPacman-v0",
    description="The GP paper's Ms. Pac-Man: one formula weights a fixed 10-6-1 network.",
    defaults=_SHARED
    | {
        "population": 100,
        "weights": "gp",
        "selection": "tournament",
        "structure": {"hidden": [6], "bias": False, "fixed": True, "activations": ["tanh"]},
        "episodes": 16,
        "validation_episodes": 200,
    },
)
