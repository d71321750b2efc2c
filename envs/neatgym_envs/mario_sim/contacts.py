"""What happens when Mario touches an enemy or a lift, and when enemies touch each other."""

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario.pad import LEFT, RIGHT, A
from neatgym_envs.mario_sim.actors import WALKING_SPEED, towards_mario
from neatgym_envs.mario_sim.physics import land, set_speed_y, stop_at_wall
from neatgym_envs.mario_sim.state import (
    DROPPING_LIFT,
    FISH,
    FLYER,
    GOOMBA,
    HAMMER,
    HAMMER_BROTHER,
    HAMMER_SLOTS,
    HOPPER,
    HOVERER,
    JUMPING,
    KOOPA,
    NOBODY,
    PLANT,
    RED_KOOPA,
    SCALES,
    SHELL,
    SLIDING_LIFT,
    SLOTS,
    SPINY,
    SPRING,
    STANDING,
)

_SHELL_SPEED, _SHELL_GRACE = 3.5, 12
_SPRING_FRAMES = 12


@kernel
def settle_contacts(game: Record) -> None:
    """The game looks at Mario and the enemies in even frames, and at pairs of enemies in odd ones."""
    for slot in range(SLOTS + HAMMER_SLOTS):
        actor = game.actors[slot]
        if actor.kind > SPRING:
            _ride(game, actor)
        elif actor.kind == SPRING:
            _bounce(game.mario, actor)
        elif game.frames & 1:
            if GOOMBA <= actor.kind <= SHELL:
                for other in range(slot):
                    _jostle(game, actor, game.actors[other])
        elif NOBODY < actor.kind <= HAMMER and _touches(game.mario, actor):
            _fight(game, actor)


@inlined
def _touches(mario: Record, actor: Record) -> bool:
    if actor.kind in (GOOMBA, PLANT, FISH, FLYER):
        left, top, right, bottom = 3, 14, 13, 20
    elif actor.kind == HAMMER:
        left, top, right, bottom = 0, 0, 8, 8
    elif actor.kind == HAMMER_BROTHER:
        left, top, right, bottom = 4, 4, 12, 28
    else:
        left, top, right, bottom = 2, 9, 14, 21
    x, y = (mario.x >> 4) - int(actor.x), (mario.y >> 8) - int(actor.y)
    return x + 3 <= right and x + 13 >= left and y + 20 <= bottom and y + 32 >= top


@inlined
def _fight(game: Record, actor: Record) -> None:
    mario, kind = game.mario, actor.kind
    from_above = mario.speed_y >= 256 or (kind >= HOPPER and (mario.y >> 8) + 12 < actor.y)
    if kind == SHELL and actor.timer < 0:
        return
    if kind == SHELL and actor.speed_x == 0:
        actor.speed_x, actor.timer = -_SHELL_SPEED * towards_mario(game, actor), -_SHELL_GRACE
    elif kind in (SPINY, PLANT, HAMMER) or not (from_above or mario.stomp_timer):
        game.death = True
    else:
        set_speed_y(mario, -4 if kind <= HOVERER else -3)
        mario.stomp_timer = 2
        if kind in (HOPPER, HOVERER):
            actor.kind, actor.speed_x, actor.speed_y = KOOPA, -WALKING_SPEED * towards_mario(game, actor), 0
        elif kind in (KOOPA, RED_KOOPA, SHELL):
            actor.kind, actor.speed_x, actor.timer = SHELL, 0, -_SHELL_GRACE
        else:
            actor.kind = NOBODY
            game.enemies += 1


@inlined
def _jostle(game: Record, one: Record, other: Record) -> None:
    if not GOOMBA <= other.kind <= SHELL or abs(one.x - other.x) > 11 or abs(one.y - other.y) > 8:
        return
    if one.kind == SHELL and one.speed_x:
        other.kind = NOBODY
        game.enemies += 1
    elif other.kind == SHELL and other.speed_x:
        one.kind = NOBODY
        game.enemies += 1
    else:
        away = 1 if one.x > other.x else -1
        one.speed_x, other.speed_x = away * abs(one.speed_x), -away * abs(other.speed_x)


@inlined
def _ride(game: Record, lift: Record) -> None:
    mario = game.mario
    x, y = (mario.x >> 4) - int(lift.x), (mario.y >> 8) - int(lift.y)
    if x + 3 > lift.width or x + 13 < 0 or y + 20 > 13 or y + 32 < 0 or lift.y < 32 or mario.y >> 8 >= 208:
        return
    if y + 20 > 9 and mario.speed_y < 0:
        set_speed_y(mario, 1)
    if y + 32 < 6 and mario.speed_y >= 0:
        if lift.kind == DROPPING_LIFT:
            lift.speed_y = min(lift.speed_y + 0.5, 2.0)
            lift.y += lift.speed_y
        elif lift.kind == SCALES:
            lift.speed_y = min(lift.speed_y + 0.02, 3.0)
            lift.y += lift.speed_y
        elif lift.kind == SLIDING_LIFT:
            game.carried = int(lift.x) - int(lift.x - lift.speed_x)
            mario.x += 16 * game.carried
        land(mario, int(lift.y) - 32)
    elif x + 13 < 8:
        stop_at_wall(mario, RIGHT)
    elif lift.width - x - 3 <= 9:
        stop_at_wall(mario, LEFT)


@inlined
def _bounce(mario: Record, spring: Record) -> None:
    """A spring fills two solid tiles. It holds Mario for a moment, and throws him higher if he holds A."""
    x, y = (mario.x >> 4) - int(spring.x), (mario.y >> 8) - int(spring.y)
    if not spring.airborne:
        spring.airborne, spring.timer = mario.footing == STANDING and y == -32 and -12 <= x <= 12, 0
        spring.home = x
    if spring.airborne:
        mario.x = 16 * int(spring.x + spring.home)
        land(mario, int(spring.y) - 32)
        if spring.timer >= _SPRING_FRAMES:
            mario.footing, mario.gravity, mario.fall_gravity = JUMPING, 112, 112
            mario.speed_y, spring.airborne = -256 * (14 if mario.held & A else 8), False
