"""Super Mario Bros.: one stage by our recipe or the slides' own, and a player for any stage."""

import neatgym

# Those above ground in worlds 1 to 4, so that worlds 5 to 8 can test the player. The first counts thrice.
_SCHOOL = ["1-1", "1-1", "1-1", "1-3", "2-1", "2-3", "3-1", "3-2", "3-3", "4-1", "4-3"]


def _reaches_the_goal(trial: neatgym.Trial) -> bool:
    """The scored episode may have gone through snapshots, so a replay from reset has to confirm it."""
    return bool(trial.episodes["flag_get"].all() and trial.play()["flag_get"].all())


MARIO = neatgym.Task(
    env="neatgym/Mario-v0",
    description="Reach the goal of a Super Mario Bros. stage: 1-1, or that of env.world and env.stage.",
    defaults={
        "deterministic": True,
        "population": 12,
        "generations": 10_000,
        "fitness": {"name": "mario", "speed": 0.0, "coins": 0.0, "enemies": 0.0},
        "search": {
            "name": "map-elites",
            "behaviour": ["distance", "height"],
            "widths": [64, 32],
            "greed": 1.5,
        },
        "weights": {"name": "mend", "mutate": 0.0},
        "structure": {
            "sensors": "recent",
            "recent_steps": 30,
            "add_link": 1.5,
            "add_node": 0.1,
            "remove_link": 0.01,
            "remove_node": 0.01,
            "toggle_link": 0.05,
            "new_weight": 2.0,
        },
    },
    solved=_reaches_the_goal,
)

MARIO_SLIDES = neatgym.Task(
    env="neatgym/Mario-v0",
    description="The slides' Mario: 100 minimal genomes, four Hebbian training passes and one test pass.",
    defaults={
        "deterministic": True,
        "population": 100,
        "fitness": "mario",
        "selection": {"name": "species", "patience": 0},
        "weights": {"name": "hebb", "passes": 4},
        "structure": {"sensors": "stimulated", "link_share": 0.05, "split_share": 0.25, "max_links": 100},
    },
    solved=_reaches_the_goal,
)

MARIO_GENERAL = neatgym.Task(
    env="neatgym/MarioSim-v0",
    final_env="neatgym/Mario-v0",
    description="Play Super Mario Bros. stages at first sight, after made-up ones and worlds 1 to 4.",
    defaults={
        "env": {"senses": "gauges", "stages": _SCHOOL},
        "minutes": 30,
        "final_share": 0.05,
        "max_steps": 3000,
        "population": 100,
        "episodes": 12,
        "validation_episodes": 400,
        "search": {"name": "es", "follow_inputs": False, "cooling": 60},
        "structure": {"hidden": [16]},
    },
)
