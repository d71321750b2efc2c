"""Ms. Pac-Man: search in the compiled model, then choose and report on the real game."""

import dataclasses

import neatgym

# A ghost that is one cell away rather than two matters far more than one at 20 rather than 21.
_FEATURES = {"per_row": True, "nearness": 3.0}
# The game's own limit of 108,000 frames always comes first.
_WHOLE_GAMES = {"max_steps": 108_000}
_SPAN, _SCOUTS = 450, 16

MSPACMAN = neatgym.Task(
    env="neatgym/MsPacmanSim-v0",
    final_env="neatgym/MsPacman-v0",
    description="Score as much as possible in Ms. Pac-Man, from ten features for each direction.",
    defaults={
        **_FEATURES,
        **_WHOLE_GAMES,
        "minutes": 10,
        "population": 200,
        "episodes": 8,
        "validation_episodes": 500,
        "weights": {"name": "cma", "sigma": 0.5, "patience": 0},
        "structure": {"hidden": [8]},
    },
)

MSPACMAN_WIDE = dataclasses.replace(
    MSPACMAN,
    description="The same from seventeen features for each direction, for half an hour.",
    defaults={
        **MSPACMAN.defaults,
        "minutes": 30,
        "final_share": 0.05,
        "env": {"features": "wide"},
        "population": 100,
        "episodes": 4,
        "validation_episodes": 300,
        "weights": {"name": "cma", "sigma": 0.5, "span": _SPAN, "scouts": _SCOUTS},
        # Otherwise the scouts settle for staying alive and eating fruit.
        "fitness": {
            "name": "reward",
            "bonus": {"ghost_score": 2, "fruit_score": -0.8},
            "bonus_generations": _SPAN * _SCOUTS,
        },
    },
)

# Games this long and this varied are too few on the emulator to choose between champions.
_DEEP = {"env": {"features": "deep"}, "minutes": 30, "finalists": 1, "final_share": 0.05}

MSPACMAN_DEEP = dataclasses.replace(
    MSPACMAN,
    description="The same from 37 features, which tell where she gets before any ghost can.",
    defaults={
        **_FEATURES,
        **_WHOLE_GAMES,
        **_DEEP,
        "population": 128,
        "episodes": 1,
        "validation_episodes": 150,
        "weights": {"name": "cma", "sigma": 0.5, "span": _SPAN},
        "structure": {"hidden": [6]},
        # Otherwise the search settles for staying alive and eating fruit.
        "fitness": {"name": "reward", "bonus": {"ghost_score": 2}, "bonus_generations": 150},
    },
)

MSPACMAN_MODULES = dataclasses.replace(
    MSPACMAN,
    description="MM-NEAT's Ms. Pac-Man: modules that duplicate, with the score and ghosts as two objectives.",
    defaults={
        **_FEATURES,
        **_WHOLE_GAMES,
        **_DEEP,
        "population": 50,
        "episodes": 2,
        "validation_episodes": 50,
        "fitness": {"name": "objectives", "of": ["return", "ghost_score"]},
        "structure": {"modules": 3, "duplicate_module": 0.1},
    },
)

MSPACMAN_PAPER = neatgym.Task(
    env="neatgym/MsPacmanSim-v0",
    final_env="neatgym/MsPacman-v0",
    description="The GP paper's Ms. Pac-Man: one formula weights a fixed network of ten inputs.",
    defaults={
        **_FEATURES,
        **_WHOLE_GAMES,
        "generations": 300,
        "population": 100,
        "episodes": 4,
        "validation_episodes": 100,
        "weights": "gp",
        "selection": "tournament",
        "structure": {"hidden": [6], "bias": False, "fixed": True, "activations": ["tanh"]},
    },
)
