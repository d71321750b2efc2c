"""Ms. Pac-Man played by a program, after Brandstetter and Ahmadi (2012)."""

import dataclasses

from neatgym_plugins.tasks.mspacman import MSPACMAN

_GHOSTS = range(1, 5)
_FEATURES = [
    *(f"{name}{rank}" for rank in _GHOSTS for name in ("ghost", "edible")),
    *("pill", "power_pill"),
    *(f"coming{rank}" for rank in _GHOSTS),
    *("edible_time", "safe_options", "fruit"),
]

MSPACMAN_GP = dataclasses.replace(
    MSPACMAN,
    description="An evolved expression of at most 60 nodes rates each direction in Ms. Pac-Man.",
    defaults={
        **{name: MSPACMAN.defaults[name] for name in ("per_row", "nearness", "max_steps")},
        "minutes": 10,
        "env": {"features": "wide"},
        "search": {"name": "gp", "max_size": 60, "names": _FEATURES},
        "population": 300,
        "episodes": 4,
        "validation_episodes": 100,
        # Short games at first are cheap, and only hunting ghosts scores well in them.
        "fitness": {"name": "guided", "first_steps": 400, "growth": 20_000_000},
    },
)
