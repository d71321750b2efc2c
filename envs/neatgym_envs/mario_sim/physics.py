"""One frame of small Mario among the tiles. The figures were measured on the emulator.

Speeds along x are compared in 16ths of a pixel a frame. A direction is the bit of its arrow on the pad.
"""

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario.pad import DOWN, LEFT, RIGHT, UP, A, B
from neatgym_envs.mario.scene import bit_at, column_at, is_solid
from neatgym_envs.mario_sim.state import FALLING, JUMPING, STANDING

_WALK, _RUN = 28, 48
_WALK_GRIP, _SPRINT_GRIP, _RUN_GRIP = 256, 384, 448
_STOPS_AT_ONCE, _BRISK, _FAST, _SPRINT, _SLIDING = 13, 18, 29, 32, 39
_RUN_ON_FRAMES, _WALL_FRAMES, _BUMP_FRAMES = 10, 16, 12
_FASTEST_FALL = 5 * 256
_DEEPEST_LANDING = 5
_BELOW_ALL_TILES = 207
# The screen starts to follow Mario at the first of these, and keeps up with him from the second.
_SCROLL_FROM, _SCROLL_FULLY_FROM = 80, 112


@kernel
def move_mario(game: Record, buttons: int) -> None:
    mario = game.mario
    mario.run_timer, mario.wall_timer = max(mario.run_timer - 1, 0), max(mario.wall_timer - 1, 0)
    mario.bump_timer, mario.stomp_timer = max(mario.bump_timer - 1, 0), max(mario.stomp_timer - 1, 0)
    arrows = 0 if buttons & DOWN and mario.footing == STANDING else buttons & (LEFT | RIGHT)
    if buttons & A and not mario.held & A and mario.footing == STANDING:
        _jump(mario)
    x = mario.x >> 4
    _run(mario, buttons, arrows)
    if mario.footing != STANDING:
        _fly(mario, buttons & mario.held & A != 0)
    if mario.speed_x >> 8:
        mario.heading = RIGHT if mario.speed_x > 0 else LEFT
    mario.held = buttons
    _scroll(game, (mario.x >> 4) - x + game.carried, arrows)
    game.carried = 0
    _meet_tiles(game)


@inlined
def set_speed_y(mario: Record, pixels: int) -> None:
    """As everywhere in the game, the fraction stays."""
    mario.speed_y = 256 * pixels + (mario.speed_y & 255)


@inlined
def land(mario: Record, y: int) -> None:
    mario.y, mario.speed_y, mario.footing = 256 * y + (mario.y & 255), 0, STANDING


@inlined
def stop_at_wall(mario: Record, side: int) -> None:
    speed = mario.speed_x >> 8
    if speed >= 0 if side == RIGHT else speed <= 0:
        mario.x += -16 if side == RIGHT else 16
        mario.speed_x &= 255
        mario.wall_timer = _WALL_FRAMES
    mario.blocked |= side


@inlined
def _jump(mario: Record) -> None:
    mario.footing, mario.jumped_from = JUMPING, mario.y >> 8
    mario.y &= ~255
    if mario.pace >= _FAST:
        mario.speed_y, mario.gravity, mario.fall_gravity = -1536, 56, 208
    elif mario.pace >= _BRISK:
        mario.speed_y, mario.gravity, mario.fall_gravity = -1228, 45, 144
    else:
        mario.speed_y, mario.gravity, mario.fall_gravity = -1228, 48, 168


@inlined
def _run(mario: Record, buttons: int, arrows: int) -> None:
    standing = mario.footing == STANDING
    if standing and arrows == mario.heading and buttons & B:
        mario.run_timer = _RUN_ON_FRAMES
    if (arrows == mario.heading and mario.run_timer > 0) if standing else mario.pace >= _FAST:
        limit, grip = _RUN, _RUN_GRIP
    else:
        limit, grip = _WALK, _SPRINT_GRIP if mario.sprinting or mario.pace >= _SLIDING else _WALK_GRIP
    if mario.facing != mario.heading:
        grip *= 2
    if standing:
        _find_footing(mario, buttons)
        if arrows:
            mario.facing = arrows
    if standing or arrows:
        _accelerate(mario, arrows & ~mario.blocked, grip, limit)
    mario.x += mario.speed_x >> 8


@inlined
def _find_footing(mario: Record, buttons: int) -> None:
    if mario.pace >= _SPRINT:
        mario.sprinting = True
    elif buttons & (B | UP | DOWN | LEFT | RIGHT):
        if buttons & (LEFT | RIGHT) == mario.heading:
            mario.sprinting = False
        elif mario.pace < _STOPS_AT_ONCE:
            mario.heading, mario.speed_x = mario.facing, 0


@inlined
def _accelerate(mario: Record, arrows: int, grip: int, limit: int) -> None:
    """With no arrow he brakes, and of both the right one wins."""
    speed = mario.speed_x >> 8
    if arrows & RIGHT or (not arrows and speed < 0):
        mario.speed_x += grip
        if mario.speed_x >> 8 >= limit:
            mario.speed_x = 256 * limit + (mario.speed_x & 255)
    elif arrows or speed > 0:
        mario.speed_x -= grip
        if mario.speed_x >> 8 < -limit:
            mario.speed_x = -256 * limit + (mario.speed_x & 255)
    mario.pace = abs(mario.speed_x >> 8)


@inlined
def _fly(mario: Record, holds_a: bool) -> None:
    has_risen = (mario.jumped_from - (mario.y >> 8)) & 255 != 0
    if mario.footing == FALLING or mario.speed_y >= 0 or (has_risen and not holds_a):
        mario.gravity = mario.fall_gravity
    mario.y += mario.speed_y
    mario.speed_y += mario.gravity
    if mario.speed_y >= _FASTEST_FALL and mario.speed_y & 255 >= 128:
        mario.speed_y = _FASTEST_FALL


@inlined
def _scroll(game: Record, pixels: int, arrows: int) -> None:
    mario, scene = game.mario, game.scene
    if pixels > 0 and game.screen_x >= _SCROLL_FROM and not mario.wall_timer:
        scene.screen_left += pixels - (pixels > 1 and game.screen_x < _SCROLL_FULLY_FROM)
    if mario.x >> 4 <= scene.screen_left:
        mario.x = 16 * scene.screen_left + (mario.x & 15)
        if arrows != RIGHT:
            mario.speed_x &= 255


@inlined
def _meet_tiles(game: Record) -> None:
    """His head, his feet and his sides, in turn. A coin or a wall ends the frame's checks."""
    mario, scene = game.mario, game.scene
    x, y = mario.x >> 4, mario.y >> 8
    if mario.footing == STANDING:
        mario.footing = FALLING
    if y < 0:
        return
    mario.blocked = 0
    if y >= _BELOW_ALL_TILES:
        return
    if y >= 16:
        if _takes_coin(game, x + 8, y + 18):
            return
        if mario.speed_y < 0 and y & 15 >= 4:
            _bump(game, column_at(x + 8), bit_at(y + 18))
    on_left = is_solid(scene, x + 3, y + 32)
    if _takes_coin(game, x + 3, y + 32) or (not on_left and _takes_coin(game, x + 12, y + 32)):
        return
    if mario.speed_y >= 0 and (on_left or is_solid(scene, x + 12, y + 32)):
        if y & 15 > _DEEPEST_LANDING:
            stop_at_wall(mario, RIGHT if mario.heading == RIGHT else LEFT)
            return
        y &= ~15
        land(mario, y)
    for side, edge in ((LEFT, x + 2), (RIGHT, x + 13)):
        if _takes_coin(game, edge, y + 24):
            return
        if is_solid(scene, edge, y + 24):
            stop_at_wall(mario, side)
            return


@inlined
def _takes_coin(game: Record, x: int, y: int) -> bool:
    column = column_at(x)
    loose = game.coin_tiles[column] & ~game.gives[column] & bit_at(y)
    if loose:
        game.coin_tiles[column] ^= loose
        game.coins += 1
    return loose != 0


@inlined
def _bump(game: Record, column: int, bit: int) -> None:
    mario = game.mario
    if game.gives[column] & bit and not mario.bump_timer:
        set_speed_y(mario, 0)
        mario.bump_timer = _BUMP_FRAMES
        game.scene.solid[column] |= bit
        if game.coin_tiles[column] & bit:
            game.coin_tiles[column] ^= bit
            game.gives[column] ^= bit
            game.coins += 1
    elif (game.scene.solid[column] | game.gives[column]) & bit:
        set_speed_y(mario, 1)
