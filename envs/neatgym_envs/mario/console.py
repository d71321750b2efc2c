"""The emulator under the stock environment. Every use of nes-py's and the stock env's internals is here."""

import ctypes
from operator import attrgetter
from typing import Any, NamedTuple

from neatgym_envs.mario import game

# What the stock env keeps in Python. It replaces these values and never changes one in place.
_STOCK_FIELDS = (
    "_time_last",
    "_x_position_max",
    "_score_last",
    "_coins_last",
    "_status_last",
    "_completion_rewarded",
    "_last_reward_components",
    "_last_reward_unclipped",
    "_last_reward_clipped",
)
_read_stock_fields = attrgetter(*_STOCK_FIELDS)

_PAD_BYTES = 3  # nes-py's controller: the strobe line, the buttons, and the shift register
_LONGEST_JOURNEY = 30 * game.FRAMES_PER_SECOND


class ConsoleState(NamedTuple):
    emulator: object
    pad: bytes
    stock_fields: tuple[Any, ...]
    rom_owner: object


class Console:
    """Plays frames on a stock environment, and saves and loads all of its state."""

    def __init__(self, stock: Any) -> None:
        self._stock = stock
        self.ram = memoryview(stock.ram)
        self.play_frame = stock._env.frame_advance
        # A saved state has no copy of the ROM. It points into the emulator that was last reset on the way to
        # it, as does any emulator that loads it, so both have to keep that emulator alive.
        self._rom_owner: object = stock._env
        # Frames end at about the moment when the game shifts the buttons out of the pad bit by bit, and now
        # and then in the middle of it. nes-py's states leave the pad out, and its API reaches only the byte
        # of the buttons, so the two bytes beside that one are reached by address.
        first, second = (buttons.ctypes.data for buttons in stock.controllers)
        if second - first != _PAD_BYTES:
            raise RuntimeError(
                'this nes-py has an unknown controller layout; run: pip install "nes-py==9.0.1"'
            )
        self._pad = (ctypes.c_char * _PAD_BYTES).from_address(first - 1)

    def finish_reset(self) -> None:
        """Clear what the stock env's reset leaves over from the last episode."""
        self._pad.raw = bytes(_PAD_BYTES)
        self._rom_owner = self._stock._env

    def skip_journey(self) -> None:
        """Get to where the player has control again, cutting the waits short as the stock env does."""
        for _ in range(_LONGEST_JOURNEY):
            if not game.is_travelling(self.ram):
                return
            self._stock._skip_change_area()
            self._stock._runout_prelevel_timer()
            self.play_frame(0)

    def stock_info(self) -> dict[str, Any]:
        """The stock env's info for the frames since the last call."""
        self._stock._get_reward()  # brings x_pos_max and the reward's components up to date
        return self._stock._get_info()

    def save(self) -> ConsoleState:
        stock = self._stock
        return ConsoleState(stock.dump_state(), self._pad.raw, _read_stock_fields(stock), self._rom_owner)

    def load(self, state: ConsoleState) -> None:
        self._stock.load_state(state.emulator)
        self._pad.raw = state.pad
        vars(self._stock).update(zip(_STOCK_FIELDS, state.stock_fields, strict=True))
        self._rom_owner = state.rom_owner
