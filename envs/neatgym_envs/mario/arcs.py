"""A rough eye for where Mario's motion leads: arcs over what he sees, among enemies that keep course.

An arc advances in strides of four frames, and is some pixels off by its end.
"""

from typing import NamedTuple

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario.scene import PREY, SCREEN_COLUMNS, SCREEN_HEIGHT, bit_at

_FRAMES = 4
_MOST_STRIDES, _STRIDES_ON_FOOT, _STRIDES_AFTER_LANDING = 22, 10, 2
_RUN, _WALK, _FASTEST_FALL = 3.0, 1.75, 5.3
_BERTH = 12
"""An enemy starts to count when he would pass it by this many pixels."""
_STEADY_FRAMES = 16
"""What rises or falls isn't expected to go on for longer."""


class Arc(NamedTuple):
    """The dangers are from 0 to 1, and higher the sooner they come."""

    pit: float
    enemy: float
    advance: float
    """In pixels."""


@kernel
def follow(scene: Record, strides_of_a: int, forwards: bool) -> Arc:
    """If he held A for so many strides, and right or else left, up to just after he next comes down."""
    x, feet, speed_x, speed_y = scene.x + 8.0, scene.y + 32.0, scene.speed_x, scene.speed_y
    is_fast, standing = abs(speed_x) > _WALK, scene.standing
    rise_gravity, fall_gravity = (0.22, 0.81) if is_fast else (0.18, 0.6)
    if standing and strides_of_a:
        # The jump starts a frame or two late.
        standing, speed_y = False, -6.0 if is_fast else -4.8
        x += speed_x
    end, left_ground, enemy = _STRIDES_ON_FOOT if standing else _MOST_STRIDES, 0, 0.0
    stride = 0
    while stride < end:
        stride += 1
        limit, push = (_RUN, 0.44) if standing or speed_x > _WALK else (_WALK, 0.25)
        before, speed_x = (
            speed_x,
            min(speed_x + push, limit) if forwards else max(speed_x - 0.4, min(speed_x, 0)),
        )
        ahead = x + _FRAMES * (before + speed_x) / 2
        if _is_foothold(scene, ahead + 5, feet - 8):
            speed_x = 0.0
        else:
            x = ahead
        if standing:
            if not _is_under(scene, x, feet):
                standing, left_ground, end = False, stride, _MOST_STRIDES
        else:
            gravity = rise_gravity if speed_y < 0 and stride <= strides_of_a else fall_gravity
            lower = feet + min(_FRAMES * speed_y + 6 * gravity, _FRAMES * _FASTEST_FALL)
            speed_y += _FRAMES * gravity
            surface = float((int(feet) + 12) & ~15)
            if lower < feet:
                if _is_foothold(scene, x, lower - 14):
                    lower, speed_y = (int(lower - 14) & ~15) + 28.0, 0.5
            else:
                while surface <= lower and not standing:
                    if _is_under(scene, x, surface):
                        lower, standing, end = surface, True, min(stride + _STRIDES_AFTER_LANDING, end)
                    surface += 16
            feet = lower
        enemy = max(enemy, _threat(scene, x, feet, speed_y > 0, _FRAMES * stride) * (1 - stride / 32))
        if standing:
            speed_y = 0.0
        if feet >= SCREEN_HEIGHT - 16:
            return Arc(1 - left_ground / (_MOST_STRIDES + 1), enemy, x - scene.x - 8)
    return Arc(0.0, enemy, x - scene.x - 8)


@inlined
def _is_foothold(scene: Record, x: float, y: float) -> bool:
    """Beyond the screen's edge, the ground is taken to go on as it is there."""
    place = min(max((int(x) >> 4) - (scene.screen_left >> 4), 0), SCREEN_COLUMNS - 1)
    return scene.footholds[place] & bit_at(int(y)) != 0


@inlined
def _is_under(scene: Record, x: float, feet: float) -> bool:
    return _is_foothold(scene, x - 4, feet + 4) or _is_foothold(scene, x + 3, feet + 4)


@inlined
def _threat(scene: Record, x: float, feet: float, stomps: bool, frames: int) -> float:
    gap = float(_BERTH)
    for index in range(scene.enemy_count):
        mark = scene.marks[scene.enemies[index]]
        if not (stomps and mark.role == PREY):
            beside = abs(mark.x + frames * mark.speed_x - x) - 10
            above = abs(mark.y + min(frames, _STEADY_FRAMES) * mark.speed_y + 5 - feet) - 12
            gap = min(gap, max(beside, above, 0))
    return 1 - gap / _BERTH
