"""A small maze in which heading for the goal leads into a dead end."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from neatgym_envs.compiled import CompiledEnv, kernel

SIDE, RADIUS, RANGE = 100.0, 2.0, 50.0
START, GOAL, GOAL_RADIUS = (15.0, 12.0), (15.0, 88.0), 5.0
TOP_SPEED, TOP_TURN = 1.5, 0.2
# Each is (x0, y0, x1, y1).
WALLS = np.array(
    [
        (0, 0, SIDE, 0),
        (SIDE, 0, SIDE, SIDE),
        (SIDE, SIDE, 0, SIDE),
        (0, SIDE, 0, 0),
        (0, 74, 45, 74),
        (45, 74, 45, 22),
        (45, 22, 75, 22),
        (100, 48, 68, 48),
        (45, 74, 78, 74),
        (30, 0, 30, 35),
        (62, 100, 62, 86),
        (38, 74, 38, 89),
    ]
)
_RAYS = np.radians([-90.0, -45, 0, 45, 90, 180])
_RAY_COSINES, _RAY_SINES = np.cos(_RAYS), np.sin(_RAYS)
_X, _Y, _REACHED, _HEADING = range(4)
_PIXELS_A_UNIT = 4


@kernel
def _distance_to_goal(state: np.ndarray) -> float:
    return math.sqrt((GOAL[0] - state[_X]) ** 2 + (GOAL[1] - state[_Y]) ** 2)


@kernel
def _free_way(walls: np.ndarray, x: float, y: float, cos: float, sin: float) -> float:
    """How far a ray goes before it meets a wall, up to `RANGE`."""
    nearest = RANGE
    for at in range(0, len(walls), 4):
        to_x, to_y = walls[at] - x, walls[at + 1] - y
        run, rise = walls[at + 2] - walls[at], walls[at + 3] - walls[at + 1]
        inverse = 1.0 / (cos * rise - sin * run)
        far, along = (to_x * rise - to_y * run) * inverse, (to_x * sin - to_y * cos) * inverse
        nearest = far if (far >= 0) & (far < nearest) & (along >= 0) & (along <= 1) else nearest
    return nearest


@kernel
def _touches(walls: np.ndarray, x: float, y: float) -> bool:
    touching = False
    for at in range(0, len(walls), 4):
        from_x, from_y = x - walls[at], y - walls[at + 1]
        run, rise = walls[at + 2] - walls[at], walls[at + 3] - walls[at + 1]
        along = min(1.0, max(0.0, (from_x * run + from_y * rise) / (run * run + rise * rise)))
        touching |= (from_x - along * run) ** 2 + (from_y - along * rise) ** 2 < RADIUS * RADIUS
    return touching


@kernel
def step(
    walls: np.ndarray, state: np.ndarray, action: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool]:
    before = _distance_to_goal(state)
    speed = TOP_SPEED * min(1.0, max(-1.0, action[0]))
    state[_HEADING] += TOP_TURN * min(1.0, max(-1.0, action[1]))
    cos, sin = math.cos(state[_HEADING]), math.sin(state[_HEADING])
    if not _touches(walls, state[_X] + speed * cos, state[_Y] + speed * sin):
        state[_X] += speed * cos
        state[_Y] += speed * sin
    for ray in range(len(_RAYS)):
        across = cos * _RAY_COSINES[ray] - sin * _RAY_SINES[ray]
        up = sin * _RAY_COSINES[ray] + cos * _RAY_SINES[ray]
        observation[ray] = _free_way(walls, state[_X], state[_Y], across, up) / RANGE
    to_x, to_y = GOAL[0] - state[_X], GOAL[1] - state[_Y]
    ahead, left = to_x * cos + to_y * sin, to_y * cos - to_x * sin
    quarter = 2 * (ahead < 0) if abs(ahead) >= abs(left) else 1 + 2 * (left < 0)
    for index in range(4):
        observation[len(_RAYS) + index] = index == quarter
    after = _distance_to_goal(state)
    state[_REACHED] = after < GOAL_RADIUS
    return before - after, after < GOAL_RADIUS


class Maze(CompiledEnv):
    """Steer a round robot to the goal.

    - Observation: six distances to walls, as shares of 50, at -90°, -45°, 0°, 45°, 90° and 180° to the left
      of its heading; then 1 for the quarter in which the goal lies (ahead, left, behind, right), else 0.
    - Action: speed and turn to the left, each within ±1. A move into a wall doesn't happen.
    - Reward: how much nearer to the goal it came, as the crow flies.
    - Start: always the same, facing the goal.
    - End: within 5 of the goal.
    - Info: `x`, `y` and `reached`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 30}  # noqa: RUF012
    info_indices: ClassVar[Mapping[str, int]] = {"x": _X, "y": _Y, "reached": _REACHED}

    def __init__(self, render_mode: str | None = None) -> None:
        self.observation_space = spaces.Box(0, 1, (len(_RAYS) + 4,))
        self.action_space = spaces.Box(-1, 1, (2,))
        super().__init__(step, WALLS.ravel(), 4, render_mode)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.state[:] = *START, False, math.pi / 2
        observation, *_, info = self.step(np.zeros(2))
        return observation, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from PIL import Image, ImageDraw

        def pixel(x: float, y: float) -> tuple[float, float]:
            return _PIXELS_A_UNIT * x, _PIXELS_A_UNIT * (SIDE - y)

        image = Image.new("RGB", (int(_PIXELS_A_UNIT * SIDE),) * 2, "white")
        pen, (x, y, _, heading) = ImageDraw.Draw(image), self.state
        for wall in WALLS:
            pen.line([pixel(*wall[:2]), pixel(*wall[2:])], "#333333", 4)
        pen.circle(pixel(*GOAL), _PIXELS_A_UNIT * GOAL_RADIUS, "#7fcf9f")
        pen.circle(pixel(x, y), _PIXELS_A_UNIT * RADIUS, "#2b7bd9")
        nose = pixel(x + RADIUS * math.cos(heading), y + RADIUS * math.sin(heading))
        pen.line([pixel(x, y), nose], "white", 2)
        return np.array(image)
