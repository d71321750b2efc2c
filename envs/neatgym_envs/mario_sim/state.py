"""The model's whole state as one record."""

import numpy as np

from neatgym_envs.compiled import SEEDS, Record, following, inlined
from neatgym_envs.mario.scene import COLUMNS, SCENE

INFO = ("distance", "height", "speed", "coins", "enemies", "goal_height", "flag_get", "death", "x_pos")

# The kinds of actor. Enemies come first, and lifts last.
(
    NOBODY,
    GOOMBA,
    KOOPA,
    RED_KOOPA,
    SPINY,
    SHELL,
    HOPPER,
    HOVERER,
    FLYER,
    PLANT,
    HAMMER_BROTHER,
    LAKITU,
    FISH,
    HAMMER,
    SHOAL,
    SPRING,
    RISING_LIFT,
    SLIDING_LIFT,
    ELEVATOR,
    DROPPING_LIFT,
    SCALES,
) = range(21)

ACTOR = np.dtype(
    [
        ("kind", "i4"),
        ("wakes_at", "i4"),  # the screen's left edge at which it enters
        ("timer", "i4"),
        ("width", "i4"),  # of a lift
        ("x", "f4"),
        ("y", "f4"),
        ("speed_x", "f4"),
        ("speed_y", "f4"),
        # The middle of a swing, a plant's lowest y, or the x up to which Lakitu or a shoal follows Mario.
        ("home", "f4"),
        ("last_x", "f4"),  # a step ago
        ("last_y", "f4"),
        ("airborne", "?"),
        ("is_new", "?"),
    ],
    align=True,
)
SLOTS, HAMMER_SLOTS, MOST_IN_CAST = 5, 4, 128

# Lengths are whole numbers of the game's own fractions of a pixel, so that they round as it does.
MARIO = np.dtype(
    [
        (name, "i8")
        for name in (
            "x",  # 16ths
            "y",  # 256ths
            "speed_x",  # 4096ths a frame
            "speed_y",  # 256ths a frame
            "pace",  # the size of speed_x in 16ths, as of the last time that it was driven or braked
            "footing",
            "facing",
            "heading",
            "blocked",  # the direction in which he last touched a wall
            "gravity",
            "fall_gravity",
            "jumped_from",
            "sprinting",
            "run_timer",
            "wall_timer",
            "bump_timer",
            "stomp_timer",
            "held",  # the last frame's buttons
        )
    ]
)
STANDING, JUMPING, FALLING = range(3)

GAME = np.dtype(
    [
        # These come first, so that a trainer finds them in the state's float64 view.
        *[(name, "f8") for name in INFO],
        *[(name, "i8") for name in ("frames", "idle_frames", "furthest", "pole", "random")],
        ("screen_x", "i8"),  # Mario's, a frame ago
        ("carried", "i8"),  # pixels that a lift has just moved him
        ("pad", "i8"),  # the buttons that the next frame will act on
        ("mario", MARIO),
        ("scene", SCENE),
        # With the scene's solid tiles, a bit for each row. A block that gives but isn't solid is hidden.
        ("gives", "u2", COLUMNS),
        ("coin_tiles", "u2", COLUMNS),
        ("actors", ACTOR, SLOTS + HAMMER_SLOTS),
        ("entered", "i8"),
        ("cast_size", "i8"),
        ("cast", ACTOR, MOST_IN_CAST),  # in the order of entering
    ],
    align=True,
)


@inlined
def uniform(game: Record, low: float, high: float) -> float:
    game.random = following(game.random)
    return low + (high - low) * game.random / SEEDS
