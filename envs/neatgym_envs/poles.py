"""What the pole-balancing environments share: the track, start states and the picture."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from neatgym_envs.compiled import inlined

GRAVITY = 9.8
TRACK_LIMIT = 2.4
SECONDS_PER_STEP = 0.02
UNBOUNDED = float(np.finfo(np.float32).max)
METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": round(1 / SECONDS_PER_STEP)}

_WIDTH, _HEIGHT, _TRACK_Y = 600, 320, 270
_PIXELS_PER_METRE = 110
_POLE_COLOURS = ("#d9822b", "#2b7bd9")

_SERIES_REACH = 0.8
_SINE_SERIES = tuple((-1) ** term / math.factorial(2 * term + 1) for term in range(9))
_COSINE_SERIES = tuple((-1) ** term / math.factorial(2 * term) for term in range(9))


@inlined
def _series(terms: tuple[float, ...], square: float) -> float:
    """Grouped so that few multiplications wait for each other."""
    fourth = square * square
    low = terms[1] + square * terms[2] + fourth * (terms[3] + square * terms[4])
    high = terms[5] + square * terms[6] + fourth * (terms[7] + square * terms[8])
    return terms[0] + square * (low + fourth * fourth * high)


@inlined
def sin_cos(angle: float) -> tuple[float, float]:
    """While a pole stands, Taylor's series is exact to rounding, quicker, and the same on every machine."""
    if abs(angle) > _SERIES_REACH:
        return math.sin(angle), math.cos(angle)
    return angle * _series(_SINE_SERIES, angle * angle), _series(_COSINE_SERIES, angle * angle)


def switch(name: str, value: object) -> bool:
    """Text such as "no" would otherwise count as true."""
    if value not in (True, False):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def requested_state(options: dict[str, Any] | None, size: int) -> np.ndarray | None:
    """The start state that `reset` was given, if any."""
    if not options or "state" not in options:
        return None
    state = np.asarray(options["state"], np.float64)
    if state.shape[-1:] != (size,) or not np.isfinite(state).all():
        raise ValueError(f"options['state'] must be {size} finite numbers, not {options['state']!r}")
    return state


def draw(x: float, poles: Iterable[tuple[float, float]]) -> np.ndarray:
    """The cart at `x`, with each pole given as (angle, half-length)."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (_WIDTH, _HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    left, cart, right = (_WIDTH / 2 + metres * _PIXELS_PER_METRE for metres in (-TRACK_LIMIT, x, TRACK_LIMIT))
    pen.line([(left, _TRACK_Y), (right, _TRACK_Y)], "#888888", 2)
    for end in (left, right):
        pen.line([(end, _TRACK_Y - 12), (end, _TRACK_Y + 12)], "#888888", 2)
    pen.rounded_rectangle([cart - 28, _TRACK_Y - 14, cart + 28, _TRACK_Y + 14], 4, "#333333")
    hinge = _TRACK_Y - 14
    for (angle, half_length), colour in zip(poles, _POLE_COLOURS, strict=False):
        reach = 2 * half_length * _PIXELS_PER_METRE
        pen.line(
            [(cart, hinge), (cart + reach * math.sin(angle), hinge - reach * math.cos(angle))], colour, 7
        )
    return np.array(image)
