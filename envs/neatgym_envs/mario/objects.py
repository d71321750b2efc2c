"""The things that move: which of them hurt, which carry Mario, and which pixels they cover."""

import math
from collections.abc import Iterator

from neatgym_envs.mario.game import Ram, x_at
from neatgym_envs.mario.scene import DANGER, DANGER_UNLESS_COVERED, GROUND, PREY

SLOTS = range(5)
ACTIVE, KIND, STATE = 0x0F, 0x16, 0x1E
X_PAGE, X, Y_PAGE, Y = 0x6E, 0x87, 0xB6, 0xCF
_FIRE_BAR_ANGLE = 0xA0
_HIT_BOX = 0x49A

# Hammers share nine further slots with the coins that pop out of blocks. Their positions continue the same
# tables, so they are slots 12 to 20 there.
_HAMMER_SLOTS = range(12, 21)
_HAMMER_STATE = 0x2A - _HAMMER_SLOTS.start
_IS_HAMMER = 0x80

_SECOND_HALF = 0x80  # in ACTIVE, beside the slot of the first half: Bowser and long fire bars take two
_KNOCKED_OUT = 0x20  # in STATE
_FLATTENED = 4  # a goomba's STATE

_GOOMBA, _PIRANHA_PLANT, _FLAME, _LONG_FIRE_BAR, _BOWSER, _CANNON_BULLET = 0x06, 0x0D, 0x15, 0x1F, 0x2D, 0x33
_CREATURES = frozenset([*range(_FLAME), _BOWSER, _CANNON_BULLET])
_SPIKY = frozenset([0x07, 0x0A, 0x0B, 0x0C, 0x12])  # a squid, two swimming fish, a lava bubble and a spiny
_FIRE_BARS = range(0x1B, 0x23)
_LIFTS = range(0x24, 0x2D)
_PAIRED_LIFTS = (0x2B, 0x2C)  # one slot is two small lifts, half a screen apart
_LIFT_WIDTH_BY_HIT_BOX = {4: 24, 5: 32, 6: 48}

Point = tuple[int, int, int]
"""Its role in the scene, x and y."""
Places = dict[int, tuple[int, int]]

_LONGEST_MOVE = 8
"""Pixels in a frame. After a longer one, a slot holds something else."""


def points(ram: Ram) -> Iterator[tuple[int, Point]]:
    """Slots, and points that stand for their lifts and dangers: at least one for each tile of their size."""
    for slot in _slots_in_use(ram):
        if slot in SLOTS:
            yield from ((slot, point) for point in _points_of_slot(ram, slot))
        else:
            x, y = position(ram, slot)
            yield slot, (DANGER, x + 8, y + 8)


def places(ram: Ram) -> Places:
    return {slot: position(ram, slot) for slot in _slots_in_use(ram)}


def velocities(before: Places, after: Places, frames: int) -> dict[int, tuple[float, float]]:
    """Pixels a frame, for the slots whose object was there both times."""
    moves = {
        slot: ((x - before[slot][0]) / frames, (y - before[slot][1]) / frames)
        for slot, (x, y) in after.items()
        if slot in before
    }
    return {slot: move for slot, move in moves.items() if max(map(abs, move)) <= _LONGEST_MOVE}


def lift_width(ram: Ram, slot: int) -> int:
    return _LIFT_WIDTH_BY_HIT_BOX.get(ram[_HIT_BOX + slot], 0)


def _slots_in_use(ram: Ram) -> list[int]:
    hammers = [slot for slot in _HAMMER_SLOTS if ram[_HAMMER_STATE + slot] & _IS_HAMMER]
    return [slot for slot in SLOTS if ram[ACTIVE + slot]] + hammers


def defeated_slots(ram: Ram) -> frozenset[int]:
    """The slots whose enemy is out for good. One that hides in its shell is not: it can still hurt."""
    return frozenset(
        slot for slot in SLOTS if 0 < ram[ACTIVE + slot] < _SECOND_HALF and _is_defeated(ram, slot)
    )


def _is_defeated(ram: Ram, slot: int) -> bool:
    kind, state = ram[KIND + slot], ram[STATE + slot]
    return kind in _CREATURES and bool(state & _KNOCKED_OUT or (kind == _GOOMBA and state == _FLATTENED))


def position(ram: Ram, slot: int) -> tuple[int, int]:
    return x_at(ram[X_PAGE + slot], ram[X + slot]), 256 * (ram[Y_PAGE + slot] - 1) + ram[Y + slot]


def _points_of_slot(ram: Ram, slot: int) -> list[Point]:
    owner = slot if ram[ACTIVE + slot] < _SECOND_HALF else ram[ACTIVE + slot] & 0x0F
    if _is_defeated(ram, owner):
        return []
    kind = ram[KIND + owner]
    x, y = position(ram, slot)
    if kind == _BOWSER:
        return [(DANGER, x + 8, y + 4), (DANGER, x + 8, y + 20)]
    if owner != slot:
        return []
    if kind == _PIRANHA_PLANT:  # it straddles both columns of its pipe
        return [(DANGER_UNLESS_COVERED, x + dx, y + 8) for dx in (4, 12)]
    if kind in _CREATURES:
        return [(DANGER if kind in _SPIKY else PREY, x + 8, y + 16)]
    if kind == _FLAME:
        return [(DANGER, x + dx, y + 4) for dx in (4, 20)]
    if kind in _FIRE_BARS:
        return _fire_bar(x, y, ram[_FIRE_BAR_ANGLE + slot], balls=12 if kind >= _LONG_FIRE_BAR else 6)
    if kind in _LIFTS:
        width = lift_width(ram, slot)
        tops = (y, (y + 128) % 256) if kind in _PAIRED_LIFTS else (y,)
        # Eight pixels below the top, a lift is in the row under Mario's whenever he stands on it.
        return [(GROUND, x + dx, top + 8) for top in tops for dx in range(4, width, 8)]
    return []


def _fire_bar(x: int, y: int, angle: int, balls: int) -> list[Point]:
    """RAM holds only the pivot and the angle, in 32nds of a turn clockwise from straight up."""
    right, down = math.sin(angle * math.tau / 32), -math.cos(angle * math.tau / 32)
    return [
        (DANGER, x + 4 + round(radius * right), y + 4 + round(radius * down))
        for radius in range(0, 8 * balls, 8)
    ]
