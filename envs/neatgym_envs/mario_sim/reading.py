"""A real stage's layout, read from the emulator while Mario is flown over it."""

import functools

import numpy as np

from neatgym_envs.mario import game, objects, sensors
from neatgym_envs.mario.console import Console
from neatgym_envs.mario.factory import make_mario
from neatgym_envs.mario.scene import COLUMNS, SCREEN_WIDTH, TILE
from neatgym_envs.mario_sim import state
from neatgym_envs.mario_sim.layout import Layout

_NOT_ABOVE_GROUND = {(1, 2), (2, 2), (4, 2), (7, 2), *((world, 4) for world in range(1, 9))}

_KINDS = {
    0x00: state.KOOPA,
    0x02: state.KOOPA,  # a buzzy beetle, which differs only in being fireproof
    0x03: state.RED_KOOPA,
    0x05: state.HAMMER_BROTHER,
    0x06: state.GOOMBA,
    0x0D: state.PLANT,
    0x0E: state.HOPPER,
    0x0F: state.HOVERER,
    0x24: state.SCALES,
    0x25: state.RISING_LIFT,
    0x28: state.SLIDING_LIFT,
    0x29: state.DROPPING_LIFT,
    0x32: state.SPRING,
}
_ELEVATOR_SPEEDS = {0x26: -0.94, 0x27: 0.94}
# Where the game notes which enemies keep coming, and who sends them in the model.
_SWARM, _SENDERS = 0x6CB, {0x12: state.LAKITU, 0x14: state.SHOAL}
_LAKITU, _LAKITU_Y = 0x11, 40

_COIN_BLOCKS = (0x58, 0x5D, 0x5F, 0xC0)
_GIVING_BLOCKS = (*range(0x51, 0x61), 0xC0, 0xC1)
_PIXELS_A_FRAME = 4
"""The game builds the stage no faster."""


def check_readable(world: int, stage: int) -> None:
    if (world, stage) in _NOT_ABOVE_GROUND:
        raise ValueError(f"the model plays only stages above ground, and {world}-{stage} is not one")


@functools.cache
def read_layout(world: int, stage: int) -> Layout:
    """It takes about a second. What the model has no kind for is left out."""
    layout = Layout()
    with make_mario(world, stage) as env:
        env.reset()
        console, swarm = Console(env.unwrapped), 0
        ram = console.ram
        for _ in range(COLUMNS * TILE // _PIXELS_A_FRAME):
            _take_tiles(layout, ram)
            _take_actors(layout, ram)
            if ram[_SWARM] != swarm:
                swarm = ram[_SWARM]
                _change_swarm(layout, swarm, game.screen_left(ram))
            if layout.pole:
                return layout
            ram[game.Y_PAGE], ram[game.Y], ram[game.Y_SPEED], ram[game.FOOTING] = 1, 0, 0, game.FALLING
            ram[game.X_SPEED] = 16 * _PIXELS_A_FRAME
            console.play_frame(0)
    raise RuntimeError(f"found no flagpole in {world}-{stage}")


def _take_tiles(layout: Layout, ram: memoryview) -> None:
    columns, tiles = sensors.tiles_on_screen(ram)
    layout.solid[columns] = sensors.as_bits(sensors.IS_SOLID[tiles])
    layout.gives[columns] = sensors.as_bits(np.isin(tiles, _GIVING_BLOCKS))
    layout.coins[columns] = sensors.as_bits(np.isin(tiles, (*sensors.COINS, *_COIN_BLOCKS)))
    # Only now is all that Mario will see from the pole on the screen.
    if sensors.BALL in tiles[9]:
        layout.pole = TILE * int(columns[9])


def _take_actors(layout: Layout, ram: memoryview) -> None:
    """Each is taken off the stage at once, so that the next finds a free slot."""
    for slot in objects.SLOTS:
        if ram[objects.ACTIVE + slot] and (code := ram[objects.KIND + slot]) != _LAKITU:
            ram[objects.ACTIVE + slot] = 0
            place, wakes_at = objects.position(ram, slot), game.screen_left(ram)
            fields = {"wakes_at": wakes_at, "width": objects.lift_width(ram, slot)}
            if code in _ELEVATOR_SPEEDS:
                layout.add(state.ELEVATOR, *place, speed_y=_ELEVATOR_SPEEDS[code], **fields)
            elif code in _KINDS:
                layout.add(_KINDS[code], *place, **fields)


def _change_swarm(layout: Layout, swarm: int, left: int) -> None:
    for actor in layout.cast:
        if actor["kind"] in _SENDERS.values():
            actor["home"] = min(actor["home"], left + SCREEN_WIDTH // 2)
    if swarm in _SENDERS:
        layout.add(_SENDERS[swarm], left + SCREEN_WIDTH, _LAKITU_Y, wakes_at=left, home=COLUMNS * TILE)
