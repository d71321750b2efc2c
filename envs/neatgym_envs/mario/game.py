"""What the game's RAM says about Mario and the stage.

Positions are pixels: x from the start of the area, y from the top of the screen. RAM is passed as bytes or a
memoryview, whose items are Python integers and so never wrap around.
"""

Ram = bytes | memoryview

FRAMES_PER_SECOND = 60

ROUTINE = 0x0E  # which of the game's routines controls Mario
_FLAGPOLE_SLIDE, _WALK_TO_CASTLE, _LOSE_LIFE, _DYING = 0x04, 0x05, 0x06, 0x0B
_TRAVEL_ROUTINES = (0x00, 0x01, 0x02, 0x03, 0x07)  # loading, up a vine, two kinds of pipe, arriving

FOOTING = 0x1D
_STANDING, _JUMPING, FALLING = 0, 1, 2

X_PAGE, X, Y_PAGE, Y = 0x6D, 0x86, 0xB5, 0xCE
SCREEN_PAGE, SCREEN_X = 0x71A, 0x71C
COINS = 0x75E
X_SPEED, Y_SPEED, _Y_SPEED_FRACTION = 0x57, 0x9F, 0x433
_LAST_BUTTONS = 0x0D
_AREA_DATA = 0xE7
_RIGHT_WAYS, _CHECKPOINTS = 0x6D9, 0x6DA
_SWIMMING = 0x704
_FLAGPOLE_Y = 0x70F
_IN_CLOUDS = 0x743
_WORLD, _STAGE = 0x75F, 0x75C
_MODE, _IN_GAME, _VICTORY = 0x770, 1, 2
_TASK, _AREA_READY = 0x772, 3

Y_ON_GROUND = 176
Y_OF_NO_RETURN = 208  # from here down the game tests Mario against no tile, lift or enemy
_Y_BELOW_SCREEN = 256


def x_at(page: int, pixel: int) -> int:
    """The page has a sign: a looping castle takes four from it, which in 4-4 leaves -1."""
    return 256 * _signed(page) + pixel


def mario_x(ram: Ram) -> int:
    return x_at(ram[X_PAGE], ram[X])


def mario_y(ram: Ram) -> int:
    """The top of a box 32 pixels high. Small Mario fills its lower half."""
    return 256 * (ram[Y_PAGE] - 1) + ram[Y]


def mario_velocity(ram: Ram) -> tuple[float, float]:
    """Pixels a frame, to the right and down."""
    return _signed(ram[X_SPEED]) / 16, _signed(ram[Y_SPEED]) + ram[_Y_SPEED_FRACTION] / 256


def is_standing(ram: Ram) -> bool:
    return ram[FOOTING] == _STANDING


def held_a(ram: Ram) -> bool:
    """In the last frame."""
    return ram[_LAST_BUTTONS] >= 0x80


def screen_left(ram: Ram) -> int:
    return x_at(ram[SCREEN_PAGE], ram[SCREEN_X])


def area(ram: Ram) -> int:
    """A number that tells the areas apart: the address of this one's layout."""
    return 256 * ram[_AREA_DATA + 1] + ram[_AREA_DATA]


def world_and_stage(ram: Ram) -> tuple[int, int]:
    return ram[_WORLD] + 1, ram[_STAGE] + 1


def needs_new_press(ram: Ram) -> bool:
    """Whether Mario could jump or swim a stroke, were A not still held from the last time."""
    ready = is_standing(ram) or (ram[_SWIMMING] != 0 and _is_sinking(ram))
    return ready and held_a(ram)


def is_travelling(ram: Ram) -> bool:
    """Whether the game is taking Mario to another place, as it does when he drops out of the clouds."""
    # Loading an area clears the RAM over more than a frame, and until then ROUTINE is the old area's.
    loading = ram[_MODE] == _IN_GAME and ram[_TASK] < _AREA_READY
    leaving_clouds = ram[_IN_CLOUDS] != 0 and mario_y(ram) >= _Y_BELOW_SCREEN
    return loading or leaving_clouds or ram[ROUTINE] in _TRAVEL_ROUTINES


def is_bound_to_loop(ram: Ram) -> bool:
    """7-4 sends Mario back only after every third checkpoint, if he passed any of them on a wrong path."""
    return ram[_RIGHT_WAYS] < ram[_CHECKPOINTS]


def is_doomed(ram: Ram) -> bool:
    """Whether Mario is dead, or so deep in a pit that nothing can save him."""
    if ram[ROUTINE] in (_LOSE_LIFE, _DYING):
        return True
    y = mario_y(ram)
    if y < Y_OF_NO_RETURN or ram[_IN_CLOUDS] or is_travelling(ram):
        return False
    in_free_fall = ram[FOOTING] in (_JUMPING, FALLING) and _is_sinking(ram) and not ram[_SWIMMING]
    return in_free_fall or y >= _Y_BELOW_SCREEN


def is_at_goal(ram: Ram) -> bool:
    return ram[ROUTINE] in (_FLAGPOLE_SLIDE, _WALK_TO_CASTLE) or ram[_MODE] == _VICTORY


def goal_height(ram: Ram) -> int:
    """How far above the ground Mario touched the flagpole or the axe, and 0 until he has."""
    if not is_at_goal(ram):
        return 0
    return max(0, Y_ON_GROUND - (mario_y(ram) if ram[_MODE] == _VICTORY else ram[_FLAGPOLE_Y]))


def _signed(byte: int) -> int:
    return byte - 256 * (byte >= 128)


def _is_sinking(ram: Ram) -> bool:
    return ram[Y_SPEED] < 0x80
