"""A stage as the model plays it: tiles, a cast of enemies and lifts, and a flagpole."""

from dataclasses import dataclass, field

import numpy as np

from neatgym_envs.compiled import Record
from neatgym_envs.mario.game import Y_ON_GROUND
from neatgym_envs.mario.pad import RIGHT
from neatgym_envs.mario.scene import COLUMNS, SCREEN_WIDTH
from neatgym_envs.mario_sim import state
from neatgym_envs.mario_sim.actors import WALKING_SPEED

_START_X = 40
_WAKES_AHEAD = 48
_WIDEST_LIFT = 48


def _tiles() -> np.ndarray:
    return np.zeros(COLUMNS, np.uint16)


@dataclass
class Layout:
    """Tiles are a number for each column, with a bit for each row from the top."""

    solid: np.ndarray = field(default_factory=_tiles)
    gives: np.ndarray = field(default_factory=_tiles)
    """Blocks that give when Mario's head hits them."""
    coins: np.ndarray = field(default_factory=_tiles)
    cast: list[Record] = field(default_factory=list)
    pole: int = 0
    """The x of its column."""

    def add(self, kind: int, x: int, y: int, **fields: float) -> None:
        """Add an actor, which by default enters and sets off as its kind does in the game."""
        if len(self.cast) == state.MOST_IN_CAST:
            raise ValueError(f"a layout has at most {state.MOST_IN_CAST} actors")
        if fields.get("width", 0) > _WIDEST_LIFT:
            raise ValueError(f"a lift is at most {_WIDEST_LIFT} pixels wide, not {fields['width']}")
        usual: dict[str, float] = {
            "wakes_at": x - SCREEN_WIDTH - _WAKES_AHEAD,
            "width": _WIDEST_LIFT,
            "is_new": True,
        }
        if kind in (state.GOOMBA, state.KOOPA, state.RED_KOOPA, state.SPINY, state.HOPPER):
            usual |= {"speed_x": -WALKING_SPEED, "airborne": True}
        elif kind == state.PLANT:
            usual["home"] = y
        elif kind == state.HOVERER:
            usual["home"] = y + 48 if y < 128 else y - 32
        elif kind == state.RISING_LIFT:
            usual["home"] = y + 64 if y < 128 else y - 64
        elif kind == state.SLIDING_LIFT:
            usual["home"] = x - 26
        actor = np.zeros(1, state.ACTOR)[0]
        for name, value in (usual | fields | {"kind": kind, "x": x, "y": y}).items():
            actor[name] = value
        self.cast.append(actor)

    def set_up(self, game: Record) -> None:
        """Put this stage, and Mario at its start, into a blank state."""
        game["scene"]["solid"], game["gives"], game["coin_tiles"] = self.solid, self.gives, self.coins
        cast = sorted(self.cast, key=lambda actor: actor["wakes_at"])
        for place, actor in enumerate(cast):
            game["cast"][place] = actor
        game["cast_size"], game["pole"] = len(cast), self.pole
        game["furthest"] = game["screen_x"] = _START_X
        mario = game["mario"]
        mario["x"], mario["y"], mario["facing"], mario["fall_gravity"] = (
            16 * _START_X,
            256 * Y_ON_GROUND,
            RIGHT,
            112,
        )
