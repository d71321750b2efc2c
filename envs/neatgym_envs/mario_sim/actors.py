"""How enemies and lifts move, in pixels and frames. An enemy's box is 16 pixels wide and 24 high."""

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario.scene import SCREEN_HEIGHT, SCREEN_WIDTH, is_solid
from neatgym_envs.mario_sim.state import (
    ELEVATOR,
    FISH,
    FLYER,
    GOOMBA,
    HAMMER,
    HAMMER_BROTHER,
    HAMMER_SLOTS,
    HOPPER,
    HOVERER,
    LAKITU,
    NOBODY,
    PLANT,
    RED_KOOPA,
    RISING_LIFT,
    SHELL,
    SHOAL,
    SLIDING_LIFT,
    SLOTS,
    SPINY,
    uniform,
)

WALKING_SPEED = 0.625
_GRAVITY, _FASTEST_FALL = 0.24, 4.25
_HOP_SPEED, _HOP_GRAVITY = 3.0, 0.124
_HOVER_PULL, _RISING_PULL, _SLIDING_PULL = 3 / 256, 5 / 256, 4.25 / 256
_PLANT_HEIGHT, _PLANT_SPEED, _PLANT_REST, _PLANT_SHYNESS = 24, 0.5, 62, 33
_SHUFFLE_SPEED, _SHUFFLE_FRAMES, _THROW_FRAMES, _LEAP_FRAMES = 0.3125, 64, 48, 208
_HAMMER_SPEED, _HAMMER_RISE, _HAMMER_GRAVITY, _HAMMER_HELD = 1.25, 3.15, 0.142, 14
_EGG_FRAMES = 128
_FISH_RISE, _FISH_GRAVITY, _MOST_FISH = 6.05, 0.09, 3
_GONE_BEYOND = 72
"""Pixels off either side of the screen."""


@kernel
def move_actors(game: Record) -> None:
    left = game.scene.screen_left
    while game.entered < game.cast_size and game.cast[game.entered].wakes_at <= left:
        newcomer, slot = game.cast[game.entered], _free_slot(game, 0, SLOTS)
        if slot >= 0:
            game.actors[slot] = newcomer
        elif newcomer.kind != PLANT and newcomer.x >= left + SCREEN_WIDTH:
            break  # it waits for a slot until it would be in sight
        game.entered += 1
    for slot in range(SLOTS + HAMMER_SLOTS):
        actor = game.actors[slot]
        if actor.kind != NOBODY:
            _move(game, actor)
            behind, beyond = actor.x < left - _GONE_BEYOND, actor.x > left + SCREEN_WIDTH + _GONE_BEYOND
            if (
                behind
                or actor.y > SCREEN_HEIGHT + 16
                or (beyond and actor.kind not in (PLANT, HAMMER_BROTHER))
            ):
                actor.kind = NOBODY


@inlined
def _free_slot(game: Record, first: int, end: int) -> int:
    for slot in range(first, end):
        if game.actors[slot].kind == NOBODY:
            return slot
    return -1


@kernel
def _launch(game: Record, kind: int, x: float, y: float, speed_x: float, speed_y: float) -> None:
    slot = _free_slot(game, SLOTS, SLOTS + HAMMER_SLOTS) if kind == HAMMER else _free_slot(game, 0, SLOTS)
    if slot >= 0:
        actor = game.actors[slot]
        actor.kind, actor.x, actor.y, actor.speed_x, actor.speed_y = kind, x, y, speed_x, speed_y
        actor.timer, actor.airborne, actor.is_new = 0, True, True


@inlined
def towards_mario(game: Record, actor: Record) -> int:
    return 1 if game.mario.x >> 4 > actor.x else -1


@inlined
def _move(game: Record, actor: Record) -> None:
    kind = actor.kind
    actor.timer += 1
    if GOOMBA <= kind <= SHELL:
        _walk(game, actor)
    elif kind == PLANT:
        _bite(game, actor)
    elif kind == HOPPER:
        _hop(game, actor)
    elif kind in (HOVERER, RISING_LIFT):
        pull = _HOVER_PULL if kind == HOVERER else _RISING_PULL
        actor.speed_y += pull if actor.y < actor.home else -pull
        actor.y += actor.speed_y
    elif kind == SLIDING_LIFT:
        actor.speed_x += _SLIDING_PULL if actor.x < actor.home else -_SLIDING_PULL
        actor.x += actor.speed_x
    elif kind == ELEVATOR:
        actor.y = (actor.y + actor.speed_y) % 256
    elif kind == FLYER:
        actor.x += actor.speed_x
    elif kind == HAMMER_BROTHER:
        _throw_hammers(game, actor)
    elif kind == FISH or (kind == HAMMER and actor.timer > _HAMMER_HELD):
        actor.x += actor.speed_x
        _fall(actor, _FISH_GRAVITY if kind == FISH else _HAMMER_GRAVITY)
    elif kind == LAKITU:
        _throw_eggs(game, actor)
    elif kind == SHOAL:
        _send_fish(game, actor)


@inlined
def _fall(actor: Record, gravity: float) -> None:
    actor.y += actor.speed_y
    actor.speed_y = min(actor.speed_y + gravity, _FASTEST_FALL)


@inlined
def _finds_ground(game: Record, actor: Record) -> bool:
    """If so, it is put on it."""
    feet = int(actor.y) + 24
    found = actor.speed_y >= 0 and feet & 15 < 6 and is_solid(game.scene, int(actor.x) + 8, feet)
    if found:
        actor.y, actor.speed_y = (feet & ~15) - 24, 0
    return found


@inlined
def _advance(game: Record, actor: Record) -> None:
    actor.x += actor.speed_x
    if is_solid(game.scene, int(actor.x) + 16 * (actor.speed_x > 0), int(actor.y) + 20):
        actor.speed_x = -actor.speed_x


@inlined
def _walk(game: Record, actor: Record) -> None:
    if _finds_ground(game, actor):
        if actor.kind == SPINY and actor.speed_x == 0:
            actor.speed_x = WALKING_SPEED * towards_mario(game, actor)
        actor.airborne = False
    elif actor.kind == RED_KOOPA and not actor.airborne:
        actor.speed_x = -actor.speed_x
    else:
        actor.airborne = True
        _fall(actor, _GRAVITY if actor.speed_x else _GRAVITY / 2)
    _advance(game, actor)


@inlined
def _hop(game: Record, actor: Record) -> None:
    _fall(actor, _HOP_GRAVITY)
    if _finds_ground(game, actor):
        actor.speed_y = -_HOP_SPEED
    _advance(game, actor)


@inlined
def _bite(game: Record, actor: Record) -> None:
    """It rests at both ends of its way, and stays in its pipe while Mario is close."""
    if actor.speed_y:
        actor.y += actor.speed_y
        if not actor.home - _PLANT_HEIGHT < actor.y < actor.home:
            actor.speed_y, actor.timer = 0, -_PLANT_REST
    elif actor.timer >= 0:
        if actor.y < actor.home:
            actor.speed_y = _PLANT_SPEED
        elif abs((game.mario.x >> 4) - actor.x) >= _PLANT_SHYNESS:
            actor.speed_y = -_PLANT_SPEED


@inlined
def _throw_hammers(game: Record, actor: Record) -> None:
    way = towards_mario(game, actor)
    actor.x += _SHUFFLE_SPEED if actor.timer // _SHUFFLE_FRAMES & 1 else -_SHUFFLE_SPEED
    if actor.y < actor.home or not _finds_ground(game, actor):
        _fall(actor, _GRAVITY)
    elif actor.timer % _LEAP_FRAMES == 0:
        # He leaps to the blocks above him, or hops and drops through those that he stands on.
        rises = actor.y > 128 or (actor.y > 64 and uniform(game, 0, 1) < 0.5)
        actor.speed_y, actor.home = (-6.0, 0.0) if rises else (-3.0, actor.y + 24.0)
    in_sight = actor.x < game.scene.screen_left + SCREEN_WIDTH
    if actor.timer % _THROW_FRAMES == 0 and in_sight and uniform(game, 0, 1) < 0.85:
        _launch(game, HAMMER, actor.x + 2.0, actor.y - 10.0, _HAMMER_SPEED * way, -_HAMMER_RISE)


@inlined
def _throw_eggs(game: Record, actor: Record) -> None:
    """Lakitu swings to and fro above Mario, and is never left far behind."""
    x = game.mario.x >> 4
    if x > actor.home:
        actor.x -= 1
        return
    actor.speed_x = min(max(actor.speed_x + 0.02 * towards_mario(game, actor), -1.2), 1.2)
    actor.x = max(
        actor.x + actor.speed_x + max(game.mario.speed_x / 4096 - 1, 0) * (actor.x < x + 60), x - 70
    )
    if actor.timer % _EGG_FRAMES == 0:
        _launch(game, SPINY, actor.x + 0.0, actor.y - 8.0, 0.0, -3.0)


@inlined
def _send_fish(game: Record, actor: Record) -> None:
    actor.x = x = game.mario.x >> 4
    if x > actor.home:
        actor.kind = NOBODY
    elif actor.timer >= 0:
        actor.timer, fish = -int(uniform(game, 16, 96)), 0
        for slot in range(SLOTS):
            fish += game.actors[slot].kind == FISH
        if fish < _MOST_FISH:
            offset, speed = uniform(game, -128, 128), uniform(game, 0.4, 1.2)
            speed = -speed / 2 if offset > 64 else speed + max(game.mario.speed_x / 8192, 0)
            _launch(game, FISH, x + offset, SCREEN_HEIGHT + 8.0, speed, -_FISH_RISE)
