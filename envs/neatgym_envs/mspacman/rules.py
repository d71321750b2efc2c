"""The game's numbers, as the model uses them. Lengths are in the game's pixels and times in frames."""

import numpy as np

from neatgym_envs.compiled import kernel

LIVES = 3
EXTRA_LIFE_AT = 10_000
PILL_POINTS, POWER_PILL_POINTS, FIRST_GHOST_POINTS = 10, 50, 200
FRUIT_POINTS = (100, 200, 500, 700, 1000, 2000, 5000)
# From this level on, the fruit is drawn at random, two mazes alternate, and the edible time is fixed.
LATE_LEVEL = 7

OPENING_PAUSE, EATING_PAUSE, DEATH_PAUSE, LEVEL_PAUSE = 264, 22, 197, 253

# By direction. Eating a pill holds her back by two pixels, and turning back costs a little overshoot.
HER_SPEED = (1.0, 0.75, 0.75, 1.0)
PILL_DRAG, REVERSAL_FRAMES = 2.0, 0.9
# The real game shows its observation about this long before she reaches the cell.
OBSERVATION_LEAD = 3.0
# She touches a ghost at four pixels or fewer, across plus down.
TOUCH = 4.5
# A power pill is eaten when her sprite covers it while it is lit. By direction, the chance that this comes
# before the observation at its cell; and how long before her arrival that is.
EARLY_POWER_PERCENT = (31, 0, 0, 81)
EARLY_POWER_FRAMES = 5.0

NORMAL, EDIBLE, EYES = range(3)
# By condition, ghost, and whether it moves vertically.
GHOST_SPEED = np.array(
    [
        [(0.477, 0.711), (0.547, 0.798), (0.616, 0.873), (0.690, 0.949)],
        [(0.360, 0.494), (0.367, 0.498), (0.371, 0.500), (0.376, 0.502)],
        [(0.933, 0.949), (0.961, 0.982), (0.986, 1.000), (0.999, 1.000)],
    ]
)
# On a level with cherries, the ghosts sit out one turn in sixteen.
CHERRY_PACE = 15 / 16

# Ghosts circle in the pen. These are their ways out, as pixels at their vertical speed: at the start of a
# life, and for one to four laps after being eaten. The fourth ghost starts outside.
FIRST_PEN_PIXELS = (41.0, 168.0, 229.0, 0.0)
PEN_PIXELS = (87.0, 162.0, 211.0, 285.0)
PEN_DOOR_PIXELS, PEN_DEPTH = 16.0, 30.0

# A ghost's targets: four corners, clockwise from the top left, and the pen's door.
TARGET_X = (18.0, 158.0, 158.0, 18.0, 88.0)
TARGET_Y = (2.0, 2.0, 146.0, 146.0, 50.0)
# Once all four chase her, they keep it up for one to eight of these periods, by maze.
CHASE_PERIOD = (8, 32, 64, 128)
# Otherwise they get new corners after three beats of this length in which nothing happened to any of them.
SCATTER_BEAT = 256

# The fruit comes twice a level, each time after this many more pills, and goes clockwise around the pen.
FRUIT_PILLS = 50
FRUIT_CELL_FRAMES = 32.0
RING_ROWS, RING_COLUMNS = (4, 4, 8, 8), (6, 12, 12, 6)


@kernel
def maze_number(level: int) -> int:
    return level // 2 if level <= LATE_LEVEL else 2 + level % 2


@kernel
def edible_frames(level: int, lives: int) -> int:
    """How long a power pill lasts. The game's timer counts in eights, and its first count comes early."""
    counts = 8 if level >= LATE_LEVEL else (128 - 16 * level - lives) // 2
    return 8 * counts - 4
