"""What Mario has achieved in an episode, and how long it is since he last got further."""

from dataclasses import dataclass, field, replace
from typing import Self

from neatgym_envs.mario import game, objects

_COINS_PER_LIFE = 100  # where the game's counter starts again


@dataclass(slots=True)
class Tally:
    """Distance counts new ground only, area by area, so neither a pipe nor a looping castle lowers it or
    lets Mario earn the same stretch twice."""

    main_area: int
    coin_counter: int
    place: tuple[int, int] = (0, 0)
    furthest: dict[tuple[int, int], int] = field(default_factory=dict)
    furthest_since_arrival: int = 0
    defeated_slots: frozenset[int] = frozenset()
    frames: int = 0
    idle_frames: int = 0
    distance: int = 0
    height: int = 0
    coins: int = 0
    enemies: int = 0

    @classmethod
    def start(cls, ram: game.Ram) -> Self:
        tally = cls(main_area=game.area(ram), coin_counter=ram[game.COINS])
        tally.arrive(ram)
        return tally

    def copy(self) -> Self:
        return replace(self, furthest=dict(self.furthest))

    def arrive(self, ram: game.Ram) -> None:
        """Note that the game has put Mario down somewhere else."""
        area, x = game.area(ram), game.mario_x(ram)
        # All bonus rooms are pages of a single area, and no path joins them.
        self.place = area, 0 if area == self.main_area else ram[game.X_PAGE]
        self.furthest.setdefault(self.place, x)
        self.furthest_since_arrival = x
        self.idle_frames = 0

    def update(self, ram: game.Ram, frames: int) -> None:
        """Take in the state after `frames` more frames of play."""
        x = game.mario_x(ram)
        self.frames += frames
        self.idle_frames += frames
        onward = not game.is_bound_to_loop(ram)
        if onward and x > self.furthest_since_arrival:
            self.furthest_since_arrival, self.idle_frames = x, 0
        if onward and x > self.furthest[self.place]:
            self.distance += x - self.furthest[self.place]
            self.furthest[self.place], self.height = x, game.Y_ON_GROUND - game.mario_y(ram)
        self.coins += (ram[game.COINS] - self.coin_counter) % _COINS_PER_LIFE
        self.coin_counter = ram[game.COINS]
        defeated = objects.defeated_slots(ram)
        self.enemies += len(defeated - self.defeated_slots)
        self.defeated_slots = defeated

    @property
    def speed(self) -> float:
        """Pixels of distance for each second of play."""
        return self.distance * game.FRAMES_PER_SECOND / self.frames if self.frames else 0.0
