"""The model's step: some frames of play, the episode's totals, and what the senses are shown."""

import numpy as np

from neatgym_envs.compiled import Record, inlined, kernel
from neatgym_envs.mario.game import FRAMES_PER_SECOND, Y_OF_NO_RETURN, Y_ON_GROUND
from neatgym_envs.mario.pad import BUTTON_COUNT, A
from neatgym_envs.mario.scene import DANGER, DANGER_UNLESS_COVERED, GROUND, PREY
from neatgym_envs.mario.senses import observe
from neatgym_envs.mario_sim.actors import move_actors
from neatgym_envs.mario_sim.contacts import settle_contacts
from neatgym_envs.mario_sim.physics import move_mario
from neatgym_envs.mario_sim.state import (
    GAME,
    HAMMER,
    HAMMER_SLOTS,
    NOBODY,
    PLANT,
    SLOTS,
    SPINY,
    SPRING,
    STANDING,
)

_POLE_REACH, _ON_POLE = 10, 7
"""Pixels short of the flagpole's column at which Mario touches it, and at which he then hangs."""


@kernel
def step(
    constants: np.ndarray, state: np.ndarray, action: np.ndarray, observation: np.ndarray, mask: np.ndarray
) -> tuple[float, bool]:
    """The constants are the frames of a step, whether to rejump, and the frames of patience."""
    game, frames, buttons = state.view(GAME)[0], int(constants[0]), 0
    mario = game.mario
    for bit in range(BUTTON_COUNT):
        buttons |= (action[bit] > 0) << bit
    for _ in range(frames):
        if not (game.flag_get or game.death):
            releases = constants[1] and mario.footing == STANDING and mario.held & A
            _play_frame(game, buttons & ~A if releases else buttons)
    gain = max((mario.x >> 4) - game.furthest, 0)
    game.furthest += gain
    game.distance += gain
    game.height = Y_ON_GROUND - (mario.y >> 8) if gain else game.height
    game.idle_frames = 0 if gain else game.idle_frames + frames
    game.speed = game.distance * FRAMES_PER_SECOND / max(game.frames, 1)
    show(game, frames, observation)
    return float(gain), game.flag_get > 0 or game.death > 0 or game.idle_frames >= constants[2]


@inlined
def _play_frame(game: Record, buttons: int) -> None:
    mario = game.mario
    game.frames += 1
    # The emulator's frames end just after the game has read the pad, so buttons act a frame later.
    move_mario(game, game.pad)
    game.pad = buttons
    move_actors(game)
    settle_contacts(game)
    game.screen_x = (mario.x >> 4) - game.scene.screen_left
    if mario.x >> 4 >= game.pole - _POLE_REACH:
        mario.x = 16 * (game.pole - _ON_POLE)
        game.flag_get, game.death, game.goal_height = True, False, max(Y_ON_GROUND - (mario.y >> 8), 0)
    elif mario.y >> 8 >= Y_OF_NO_RETURN and mario.speed_y >= 0:
        game.death = True


@kernel
def show(game: Record, frames: int, observation: np.ndarray) -> None:
    """Bring the scene up to date, `frames` after the last time, and observe it."""
    mario, scene = game.mario, game.scene
    game.x_pos = scene.x = mario.x >> 4
    scene.y, scene.speed_x, scene.speed_y = mario.y >> 8, (mario.speed_x >> 8) / 16, mario.speed_y / 256
    scene.standing, scene.holds_a = mario.footing == STANDING, mario.held & A != 0
    scene.mark_count = 0
    for slot in range(SLOTS + HAMMER_SLOTS):
        actor = game.actors[slot]
        if actor.kind == NOBODY:
            continue
        if actor.kind > SPRING:
            for right in range(4, actor.width, 8):
                _mark(scene, actor, frames, GROUND, right, 8)
        elif actor.kind == PLANT:
            _mark(scene, actor, frames, DANGER_UNLESS_COVERED, 4, 8)
            _mark(scene, actor, frames, DANGER_UNLESS_COVERED, 12, 8)
        elif actor.kind == HAMMER:
            _mark(scene, actor, frames, DANGER, 8, 8)
        elif actor.kind < HAMMER:
            _mark(scene, actor, frames, DANGER if actor.kind == SPINY else PREY, 8, 16)
        actor.last_x, actor.last_y, actor.is_new = int(actor.x), int(actor.y), False
    observe(scene, observation)


@inlined
def _mark(scene: Record, actor: Record, frames: int, role: int, right: int, down: int) -> None:
    mark, x, y = scene.marks[scene.mark_count], int(actor.x), int(actor.y)
    scene.mark_count += 1
    mark.role, mark.x, mark.y = role, x + right, y + down
    mark.speed_x = 0.0 if actor.is_new else (x - actor.last_x) / frames
    mark.speed_y = 0.0 if actor.is_new else (y - actor.last_y) / frames
