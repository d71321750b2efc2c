"""Plays the emulator a cell at a time, and keeps the score."""

from dataclasses import dataclass

from ale_py import Action, ALEInterface

from neatgym_envs.compiled import Record
from neatgym_envs.mspacman import ram as address
from neatgym_envs.mspacman.mazes import DOWN, LEFT, RIGHT, STEP_X, STEP_Y, UP, WIDTH, maze_tables
from neatgym_envs.mspacman.moves import STAND, WAIT_FRAMES, way_taken
from neatgym_envs.mspacman.rules import FRUIT_POINTS

_JOYSTICK = (Action.UP, Action.RIGHT, Action.LEFT, Action.DOWN)
# A move ends this many pixels short of its cell. The next turn is then held for at least four frames
# before it is due, and sticky actions spoil one in 256.
LEAD = 3


@dataclass
class Tally:
    pill_score: int = 0
    ghost_score: int = 0
    fruit_score: int = 0
    level: int = 0

    @property
    def score(self) -> int:
        return self.pill_score + self.ghost_score + self.fruit_score


class Console:
    """One game, from a moment when she stands at her start."""

    def __init__(self, ale: ALEInterface) -> None:
        self._ale = ale
        # Bytes give Python integers, which are quicker than NumPy's and don't wrap around.
        self.ram = ale.getRAM().tobytes()
        self.tally = Tally()
        self._stand_at_start()

    def move(self, action: int) -> None:
        """Take her through her cell and nearly to the next, or to her start after a death or a level."""
        way = way_taken(int(self._maze["exits"][self.cell]), self.heading, action)
        finished = self._stand() if way == STAND else self._go(way)
        if not finished:
            self._sit_out_pause()

    def _stand(self) -> bool:
        return all(self._play_frame(self.heading) for _ in range(WAIT_FRAMES))

    def _go(self, way: int) -> bool:
        # She could turn back at once, but would leave the cell's pill behind.
        while way == DOWN - self.heading and self._offsets(self.heading)[0] < 0:
            if not self._play_frame(self.heading):
                return False
        goal = int(self._maze["length"][self.cell, way]) - LEAD
        while True:
            along, aside = self._offsets(way)
            if along >= goal:
                self._arrive(int(self._maze["neighbour"][self.cell, way]), way)
                return True
            if not self._play_frame(self._towards_turn(way, aside) if aside else way):
                return False

    def _offsets(self, way: int) -> tuple[int, int]:
        """Her pixels from her cell: along `way`, and to the right of or below that line."""
        x = (self.ram[address.HER_X] - self._x + WIDTH // 2) % WIDTH - WIDTH // 2
        y = self.ram[address.HER_Y] - self._y
        return (x * STEP_X[way], y) if STEP_X[way] else (y * STEP_Y[way], x)

    def _towards_turn(self, way: int, aside: int) -> int:
        """Hold the turn while she nears the corner, and come back if a sticky action took her past it."""
        back = (UP if aside > 0 else DOWN) if STEP_X[way] else (LEFT if aside > 0 else RIGHT)
        return way if address.HEADINGS[self.ram[address.HER_STATE] & 3] == back else back

    def _play_frame(self, way: int) -> bool:
        """Whether she is still on her way afterwards."""
        before = self.ram
        points = self._ale.act(_JOYSTICK[way])
        self.ram = self._ale.getRAM().tobytes()
        if points:
            self._count(points, before)
        return not (self.ram[address.PHASE] in address.CLEARED_OR_DYING or self._ale.game_over())

    def _count(self, points: int, before: bytes) -> None:
        # The units are the game's note that it gave the extra life. ALE pays them, but the screen shows 0.
        self.tally.pill_score += points % 100 // 10 * 10
        hundreds = points // 100 * 100
        if before[address.FRUIT_X] and not self.ram[address.FRUIT_X]:
            fruit = FRUIT_POINTS[before[address.FRUIT_AND_LIVES] >> 4]
            if fruit <= hundreds:
                self.tally.fruit_score += fruit
                hundreds -= fruit
        self.tally.ghost_score += hundreds

    def _sit_out_pause(self) -> None:
        cleared = self.ram[address.PHASE] in address.LEVEL_CLEARED
        while self.ram[address.PHASE] in address.CLEARED_OR_DYING and not self._ale.game_over():
            self._play_frame(self.heading)
        if self.ram[address.PHASE] in address.READY:
            self.tally.level += cleared
            self._stand_at_start()

    def _stand_at_start(self) -> None:
        self._maze: Record = maze_tables()[self.ram[address.MAZE_NUMBER]]
        self._arrive(int(self._maze["start"]), LEFT)

    def _arrive(self, cell: int, heading: int) -> None:
        self.cell, self.heading = cell, heading
        self._x, self._y = int(self._maze["x"][cell]), int(self._maze["y"][cell])
