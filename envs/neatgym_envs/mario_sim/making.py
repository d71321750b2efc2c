"""Made-up stages: a row of pieces, such as pits, pipes and treetops, each of random measures.

Heights count tiles above the usual ground.
"""

import random

from neatgym_envs.mario.scene import ROWS, TILE
from neatgym_envs.mario_sim import state
from neatgym_envs.mario_sim.layout import Layout

_COLUMNS = 180
"""After which the final stairs begin."""
_GROUND_ROW = 11


def make_layout(seed: int, difficulty: float) -> Layout:
    return _Builder(seed, difficulty).build()


def _bit(height: int) -> int:
    """Of the tile whose top is at that height."""
    return 1 << (_GROUND_ROW - height)


def _y(height: int) -> int:
    return 208 - TILE * height


class _Builder:
    """Lays columns from left to right. Each piece starts and ends on the usual ground."""

    def __init__(self, seed: int, difficulty: float) -> None:
        self._random, self._difficulty = random.Random(seed), difficulty
        self._layout, self._column = Layout(), 0

    def build(self) -> Layout:
        usual = {
            self._walkers: 4,
            self._pit: 3,
            self._pipe: 3,
            self._wall: 1.5,
            self._stairs: 1.5,
            self._blocks: 2,
            self._treetops: 1.5,
            self._hoppers: 1.5 * self._difficulty,
            self._flyer: self._difficulty,
            self._pillars: self._difficulty,
            self._hammer_brothers: 0.7 * self._difficulty,
            self._swarm: 0.3 * self._difficulty,
            self._spring: 0.2,
        }
        # Each stage has its own favourites.
        weights = [weight * self._random.expovariate() for weight in usual.values()]
        self._ground(14)
        while self._column < _COLUMNS:
            self._random.choices([*usual], weights)[0]()
            self._ground(self._between(2, round(10 - 4 * self._difficulty)))
        for height in (*range(1, 9), 8):
            self._ground(1, height)
        self._ground(8)
        self._layout.pole = self._x
        self._ground(1, 1)
        self._ground(16)
        return self._layout

    @property
    def _x(self) -> int:
        return TILE * self._column

    def _between(self, low: int, high: int) -> int:
        return self._random.randint(low, high)

    def _up_to(self, easy: int, hard: int, low: int = 1) -> int:
        return self._between(low, round(easy + (hard - easy) * self._difficulty))

    def _chance(self, when_hardest: float) -> bool:
        return self._random.random() < when_hardest * self._difficulty

    def _ground(self, width: int, height: int = 0) -> None:
        self._lay(width, (1 << ROWS) - _bit(height))

    def _lay(self, width: int, bits: int) -> None:
        self._layout.solid[self._column : self._column + width] |= bits
        self._column += width

    def _enemy(self, kind: int, height: int = 0, back: int = 1, **fields: float) -> None:
        """One that stands so many columns back from the last one laid."""
        self._layout.add(kind, self._x - TILE * back - self._between(0, 7), _y(height) - 24, **fields)

    def _walkers(self) -> None:
        self._ground(self._between(1, 5))
        if self._difficulty:
            kind = self._random.choices((state.GOOMBA, state.KOOPA, state.SPINY), (6, 4, self._difficulty))[0]
            for place in range(self._up_to(1, 3)):
                self._ground(1 + place % 2)
                self._enemy(kind)

    def _pit(self) -> None:
        width = self._up_to(2, 6)
        self._ground(2 * max(width - 3, 0))
        self._column += width

    def _pipe(self) -> None:
        height = self._between(2, 4)
        if self._chance(0.9):
            self._layout.add(
                state.PLANT, self._x + 8, _y(height), timer=-self._between(0, 1) * self._between(0, 90)
            )
        self._ground(2, height)
        if self._chance(0.15):
            self._column += self._between(1, 3)

    def _wall(self) -> None:
        self._ground(self._random.choice((1, 1, 1, 2, 4)), self._between(1, 4))
        if self._chance(0.25):
            self._column += self._between(1, 3)

    def _stairs(self) -> None:
        top, stride = self._between(2, 6), self._random.choice((1, 1, 1, 2))
        heights = range(stride, top + 1, stride)
        for height in heights:
            self._ground(1, height)
            if height > 2 and self._chance(0.08):
                self._column += 1
        self._ground(self._between(0, 2), heights[-1])
        if self._chance(0.3):
            self._enemy(self._random.choice((state.GOOMBA, state.KOOPA, state.HOPPER)), heights[-1])
        if self._random.random() < 0.6:
            self._column += self._up_to(2, 3)
        if self._random.random() < 0.5:
            for height in reversed(heights):
                self._ground(1, height)

    def _blocks(self) -> None:
        """They hang above whatever comes next."""
        layout, start = self._layout, self._column + self._between(0, 2)
        for height in self._random.choice(((4,), (4,), (4, 8), (8,))):
            span = slice(start, start + self._between(1, 7))
            layout.solid[span] |= _bit(height)
            layout.gives[span] |= _bit(height)
            layout.coins[start] |= _bit(height)
            start += self._between(0, 4)
        self._ground(self._between(3, 6))
        if self._chance(0.6):
            self._enemy(self._random.choice((state.GOOMBA, state.KOOPA)))
        self._ground(3)

    def _treetops(self) -> None:
        height = 0
        for _ in range(self._between(2, 7)):
            rise = self._between(max(-height, -5), min(3, 8 - height))
            gap = self._up_to(2, 4 if rise > 1 else 5)
            if self._chance(0.15):
                self._layout.add(state.HOVERER, self._x + TILE * gap // 2, max(_y(height + rise) - 96, 24))
            self._column += gap
            height += rise
            if self._chance(0.3) and 1 <= height <= 6:
                self._lift(height)
                continue
            width = self._between(3, 7)
            self._lay(width, _bit(height))
            if width > 3 and self._chance(0.4):
                self._enemy(state.RED_KOOPA, height)
        self._column += self._up_to(2, 4)
        self._ground(2)

    def _lift(self, height: int) -> None:
        width, y = self._random.choice((2, 3, 3)), _y(height)
        kind = self._random.choice((state.SLIDING_LIFT, state.RISING_LIFT, state.DROPPING_LIFT, state.SCALES))
        if kind == state.RISING_LIFT:
            self._layout.add(kind, self._x, y - 48, width=TILE * width, home=y)
        else:
            self._layout.add(kind, self._x + 26 * (kind == state.SLIDING_LIFT), y, width=TILE * width)
        self._column += width

    def _hoppers(self) -> None:
        self._ground(3)
        for _ in range(self._up_to(1, 3)):
            self._ground(2)
            self._enemy(state.HOPPER, self._random.choice((0, 0, 1, 3)))

    def _flyer(self) -> None:
        self._ground(3)
        self._enemy(state.FLYER, self._between(0, 4), speed_x=-self._random.uniform(0.5, 2.5))

    def _pillars(self) -> None:
        for _ in range(self._between(1, 3)):
            self._column += self._between(1, 3)
            self._ground(self._between(1, 3), self._random.choice((0, 0, 1, 2)))
        self._column += self._between(1, 3)

    def _hammer_brothers(self) -> None:
        has_blocks = self._random.random() < 0.6
        self._ground(3)
        self._layout.solid[self._column : self._column + 8] |= has_blocks * (_bit(4) | _bit(8))
        self._ground(8)
        for back in (3, 6)[: 1 + has_blocks]:
            self._enemy(state.HAMMER_BROTHER, 4 * (back == 6), back, timer=self._between(0, 200))

    def _swarm(self) -> None:
        kind = self._random.choice((state.LAKITU, state.SHOAL))
        self._layout.add(kind, self._x + 128, 40, home=self._x + self._between(400, 1200))

    def _spring(self) -> None:
        self._layout.add(state.SPRING, self._x, _y(2))
        self._ground(1, 2)
