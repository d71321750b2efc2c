"""Mario on the real emulator: the sensors against the screen, the episode's rules, snapshots and the API."""

import copy
import gc
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from neatgym_envs.mario import BUTTONS, BlindPlayer, MarioTiles, game, make_mario, objects, sensors

stock_package = pytest.importorskip("gym_super_mario_bros", reason="the extra 'mario' is not installed")

ID = "neatgym/Mario-v0"
STAGES = [(world, stage) for world in range(1, 9) for stage in range(1, 5)]
TERMS = {"distance", "height", "speed", "coins", "enemies", "goal_height"}


def press(*names):
    return np.array([button in names for button in BUTTONS], dtype=np.int8)


def started(world=1, stage=1, page=None, **keywords):
    env = make_mario(world, stage, **keywords)
    env.reset()
    if page is not None:
        go_to_page(env, page)
    return env


def ram_of(env):
    return memoryview(env.unwrapped.ram)


def go_to_page(env, page):
    """Have the game load the area anew at another page, as it does after a death past the midpoint."""
    ram = ram_of(env)
    ram[0x750] = ram[0x74E] << 5 | ram[0x74F]
    ram[0x75B], ram[0x772], ram[game.ROUTINE] = page, 0, 0
    return env.step(press())


def put_mario(env, x, y):
    ram = ram_of(env)
    ram[game.X_PAGE], ram[game.X] = divmod(x, 256)
    ram[game.Y_PAGE], ram[game.Y], ram[game.FOOTING] = 1, y, 2


def protect(env):
    """The blinking after an injury, during which enemies pass through Mario."""
    ram_of(env)[0x79E] = 8


def play(env, actions):
    """The steps' results, up to the end of the episode."""
    results = []
    for action in actions:
        results.append(env.step(action))
        if results[-1][2] or results[-1][3]:
            break
    return results


def hold(env, *buttons, steps=400):
    return play(env, [press(*buttons)] * steps)


def comparable(results):
    return [(observation.tobytes(), *rest) for observation, *rest in results]


def random_actions(seed, count):
    return (np.random.default_rng(seed).random((count, 8)) < [0.7, 0.6, 0.5, 0.5, 0.2, 0.1, 0.1, 0.8]).astype(
        np.int8
    )


# The sensors against the screen

SPRITE_TABLE = slice(0x200, 0x300)
LIFT_PATTERNS = {0x5B, 0x75}
# The pictures of things that neither hurt nor carry Mario.
HARMLESS_PATTERNS = {
    0xFC,  # blank
    0x74,  # bubble
    0x7E, 0x7F,  # the pole's flag
    0x54, 0x55, 0x56, 0x57,  # the castle's flag
    0x50, *range(0xF6, 0xFC),  # points
    *range(0xF0, 0xF4),  # spring, which is solid among the tiles
    0xCD, 0xCE, 0xCF,  # Toad
}  # fmt: skip


class Still:
    """The paused game's picture, which unlike a moving one does not lag behind the RAM."""

    def __init__(self, env):
        moment, ram = env.snapshot(), env.unwrapped.ram
        ram[0x776] = 1
        with_sprites = self._picture(env)
        self.grid = sensors.sense(ram_of(env))
        table = ram[SPRITE_TABLE].reshape(64, 4)
        # Sprite 0 times the status bar and the next eight are Mario.
        self.sprites = [(x + 4, y + 5, pattern) for y, pattern, _, x in table[9:].tolist() if y < 235]
        table[1:, 0] = 0xF8
        self.scenery = self._picture(env)
        self.sprite_pixels = (with_sprites != self.scenery).any(axis=2)
        left = game.screen_left(ram_of(env))
        self.x = 16 * ((game.mario_x(ram_of(env)) + 8) // 16 - 6) - left
        self.y = 16 * ((game.mario_y(ram_of(env)) - 8) // 16 - 6) + 32
        env.restore(moment)

    @staticmethod
    def _picture(env):
        for _ in range(2):
            env.unwrapped._frame_advance(0)
        return env.unwrapped.screen.copy()

    def cells(self):
        for (row, column), value in np.ndenumerate(self.grid):
            yield self.x + 16 * column, self.y + 16 * row, value

    def values_near(self, x, y, reach):
        return {
            value
            for left, top, value in self.cells()
            if left - reach <= x < left + 16 + reach and top - reach <= y < top + 16 + reach
        }

    def shows_sprite_near(self, x, y):
        return self.sprite_pixels[max(y - 8, 0) : y + 24, max(x - 8, 0) : x + 24].any()

    def is_well_inside(self, x, y):
        in_grid = 16 <= x - self.x < 192 and 16 <= y - self.y < 192
        return in_grid and 24 <= x < 232 and 16 <= y < 216


def assert_agrees_with_screen(still):
    solid_looks, empty_looks = set(), set()
    for x, y, value in still.cells():
        if not (-16 < x < 256 and -16 < y < 240):
            assert value == 0, "off the screen"
        if not (8 <= x <= 240 and 32 <= y <= 224):
            continue
        look = still.scenery[y : y + 16, x : x + 16]
        if value == -1:
            assert still.shows_sprite_near(x, y), f"no enemy is drawn at {x, y}"
        elif value == 0:
            empty_looks.add(look.tobytes())
        elif not still.shows_sprite_near(x, y):
            assert (look != look[0, 0]).any(), f"nothing is drawn at {x, y}"
            solid_looks.add(look.tobytes())
    assert not solid_looks & empty_looks, "the same picture is solid here and empty there"
    for x, y, pattern in still.sprites:
        drawn = still.sprite_pixels[max(y - 4, 0) : y + 4, x - 4 : x + 4].any()
        if drawn and still.is_well_inside(x, y) and pattern not in HARMLESS_PATTERNS:
            expected = 1 if pattern in LIFT_PATTERNS else -1
            assert expected in still.values_near(x, y, reach=12), f"sprite {pattern:#x} at {x, y} is unseen"


def fly(env, y):
    """One step to the right at a fixed height, through walls and enemies."""
    ram = ram_of(env)
    put_mario(env, game.mario_x(ram), y)
    ram[0x716], ram[0x57], ram[0x9F] = (
        1,
        40,
        0xFF,
    )  # no walls; full speed; rising, so that he stomps on nobody
    protect(env)
    return env.step(press("right", "B"))


def is_near(env, kind):
    ram = ram_of(env)
    if kind == HAMMER:
        return sum(state >= 0x80 for state in ram[0x2A:0x33]) >= 2 and is_near(env, 0x05)
    return any(
        ram[objects.ACTIVE + slot] == 1
        and ram[objects.KIND + slot] == kind
        and abs(256 * ram[objects.X_PAGE + slot] + ram[objects.X + slot] - game.mario_x(ram)) < 40
        for slot in objects.SLOTS
    )


HAMMER = "hammer"
SCENES = {  # world, stage, the page before, the object's kind, Mario's y
    "goomba": (1, 1, 0, 0x06, 110),
    "underground lifts": (1, 2, 7, 0x27, 110),
    "lift": (1, 3, 2, 0x25, 110),
    "fire bar": (1, 4, 0, 0x1D, 110),
    "Bowser": (1, 4, 7, 0x2D, 90),
    "under water": (2, 2, 0, 0x07, 110),
    "small lifts": (2, 4, 4, 0x2B, 110),
    "hammers": (3, 1, 6, HAMMER, 70),
    "scales": (3, 3, 4, 0x24, 70),
    "long fire bar": (5, 4, 0, 0x1F, 80),
}


def at_scene(world, stage, page, kind, y):
    env = started(world, stage, page or None)
    for _ in range(70):
        fly(env, y)
        if is_near(env, kind):
            return env
    raise AssertionError("the object never came into view")


@pytest.mark.parametrize("scene", SCENES)
def test_objects_agree_with_the_screen(scene):
    still = Still(at_scene(*SCENES[scene]))
    assert any(still.is_well_inside(x, y) for x, y, _ in still.sprites)
    assert_agrees_with_screen(still)


@pytest.mark.parametrize(("world", "stage"), STAGES)
def test_every_stage_starts_as_the_screen_shows(world, stage):
    env = started(world, stage)
    observation, _, _, _, info = hold(env, "right", steps=2)[-1]
    assert (info["world"], info["stage"]) == (world, stage)
    assert observation[6, 6] == 0 and (observation == 1).any()
    assert_agrees_with_screen(Still(env))


def test_first_observation_is_flat_ground_up_to_the_screens_edge():
    expected = np.zeros((13, 13), dtype=np.float32)
    expected[7:9, 3:] = 1
    np.testing.assert_array_equal(make_mario().reset()[0], expected, strict=True)


def test_a_lift_is_the_ground_under_mario():
    env = at_scene(*SCENES["lift"])
    ram = ram_of(env)
    slot = bytes(ram[objects.KIND : objects.KIND + 5]).index(0x25)
    put_mario(env, 256 * ram[objects.X_PAGE + slot] + ram[objects.X + slot] + 16, ram[objects.Y + slot] - 40)
    ram[0x716] = ram[0x57] = ram[0x9F] = 0
    hold(env, steps=8)
    for observation, *_ in hold(env, steps=15):
        assert (observation[6, 6], observation[7, 6]) == (0, 1)
    assert ram[game.FOOTING] == 0


# The episode


def test_a_stomped_goomba_counts_once_and_leaves_the_grid():
    env = at_scene(*SCENES["goomba"])
    ram = ram_of(env)
    put_mario(env, 256 * ram[objects.X_PAGE] + ram[objects.X] - 4, 140)
    ram[0x716], ram[0x57], ram[0x9F] = 0, 0, 3
    results = hold(env, steps=15)
    assert {info["enemies"] for *_, info in results} == {0, 1}
    assert all((observation == -1).any() == (info["enemies"] == 0) for observation, *_, info in results)


def test_a_pipe_leads_through_coins_and_back_without_losing_progress():
    env = started(page=3)
    put_mario(env, 57 * 16 + 8, 104)
    results = hold(env, "down", steps=8)
    assert results[-1][4]["x_pos"] < 100
    put_mario(env, 100, 128)
    results += hold(env, "right", steps=10)
    assert_agrees_with_screen(Still(env))
    put_mario(env, 190, 176)
    results += hold(env, "right", steps=12)
    *_, terminated, truncated, info = results[-1]
    assert not (terminated or truncated)
    assert all(reward >= 0 for _, reward, *_ in results)
    assert info["coins"] == info["score"] // 200 > 0
    assert 2600 < info["x_pos"] < info["distance"] < info["x_pos"] + 256


def test_dropping_out_of_the_clouds_is_not_death():
    env = started(2, 1)
    ram = ram_of(env)
    main_area = game.area(ram)
    ram[0x750], ram[0x772], ram[game.ROUTINE] = 0x2B, 0, 0
    hold(env, steps=2)
    assert game.area(ram) != main_area
    put_mario(env, 100, 230)
    results = hold(env, steps=12)
    assert len(results) == 12 and not results[-1][2]
    assert game.area(ram) == main_area


def test_a_looping_castle_pays_nothing_for_the_second_lap():
    env = started(4, 4, patience=0.5)
    results = [fly(env, 176)]
    while not results[-1][3] and len(results) < 250:
        results.append(fly(env, 176))
    positions = [info["x_pos"] for *_, info in results]
    assert positions[-1] < max(positions) - 800 < 300
    assert results[-1][4]["distance"] == max(positions) - 40


def test_a_wrong_path_in_7_4_pays_nothing_past_its_checkpoint():
    """The game loops him back only two checkpoints later."""
    env, infos = started(7, 4, patience=None), []
    while len(infos) < 400 and (len(infos) < 2 or infos[-1]["x_pos"] > infos[-2]["x_pos"] - 100):
        infos.append(fly(env, 40)[4])
    furthest = max(info["x_pos"] for info in infos)
    assert infos[-1]["x_pos"] < furthest - 800
    assert infos[-1]["distance"] == pytest.approx(furthest - 40 - 2 * 256, abs=24)
    assert infos[-1]["height"] == pytest.approx(176 - 40, abs=8)


def test_left_of_a_looping_castles_start_mario_still_sees_and_earns_nothing():
    env = started(4, 4)
    positions = [40]
    while positions[-1] >= max(positions) and len(positions) < 250:
        positions.append(fly(env, 176)[4]["x_pos"])
    # The screen's left edge is now on page -1, and he may walk back to it.
    assert ram_of(env)[game.SCREEN_PAGE] == 255
    put_mario(env, 65_536 - 20, 100)
    observation, reward, *_, info = env.step(press())
    assert info["x_pos"] > 65_000 and reward == 0 and (observation == 1).any()


def test_a_warp_pipe_ends_the_episode_without_a_win():
    env = started(1, 2, page=11)
    put_mario(env, 178 * 16 + 8, 120)
    *_, terminated, _, info = hold(env, "down", steps=20)[-1]
    assert terminated and not info["flag_get"] and not info["death"]


@pytest.mark.parametrize(
    ("stage", "page", "x", "y"), [(1, 12, 3156, 60), (1, 12, 3156, 130), (4, 8, 2254, 90)]
)
def test_the_flag_and_the_axe_win(stage, page, x, y):
    env = started(1, stage, page)
    put_mario(env, x, y)
    *_, terminated, _, info = hold(env, "right", steps=20)[-1]
    assert terminated and info["flag_get"] and not info["death"]
    assert 176 - y - 25 <= info["goal_height"] <= 176 - y


def test_a_fall_ends_early_and_no_button_could_have_saved_mario():
    env = started(1, 3)
    *_, terminated, _, info = hold(env, "right", "B")[-1]
    assert terminated and info["death"] and info["y_viewport"] == 1
    doomed = env.snapshot()
    for buttons in (0x01, 0x41, 0x81):
        env.restore(doomed)
        assert any(env.unwrapped.step(buttons * (frame % 2))[4]["is_dying"] for frame in range(30))
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(press())


def test_standing_still_is_truncated_after_the_patience():
    results = hold(started(patience=1), "Start")
    assert len(results) == 15 and results[-1][2:4] == (False, True)
    assert results[-1][4]["time"] < results[0][4]["time"], "Start paused the game"


@pytest.mark.parametrize(("rejump", "jumps"), [(True, 2), (False, 1)])
def test_a_held_button_jumps_again(rejump, jumps):
    heights = np.array([info["y_pos"] for *_, info in hold(started(rejump=rejump), "A", steps=22)])
    assert np.count_nonzero(np.diff((heights > 110).astype(int)) == 1) == jumps


def test_the_game_is_the_stock_game_and_the_reward_is_progress():
    env, stock = started(rejump=False), stock_package.SuperMarioBrosEnv(target=(1, 1))
    stock.reset()
    actions = random_actions(0, 25)
    results = play(env, actions)
    for action in np.repeat(actions, 4, axis=0):
        stock_info = stock.step(env.canonical_action(action))[4]
    info = results[-1][4]
    np.testing.assert_array_equal(env.unwrapped.ram, stock.ram)
    assert info.keys() == stock_info.keys() | TERMS
    assert sum(reward for _, reward, *_ in results) == info["distance"] == info["x_pos_max"] - 40 > 0
    assert info["speed"] == pytest.approx(info["distance"] / (100 / 60))
    assert {type(info[term]) for term in TERMS} == {int, float}


def test_the_blind_player_gets_past_the_first_pipes():
    env, player = make_mario(), BlindPlayer()
    player.reset()
    action = player.act(*env.reset())
    assert action in env.action_space
    assert play(env, [action] * 100)[-1][4]["distance"] > 800


# Snapshots


def test_canonical_actions_ignore_only_start_and_select():
    env = make_mario()
    actions = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    assert [env.canonical_action(action) for action in actions] == [byte & 0b11110011 for byte in range(256)]


def test_every_restore_is_exact_in_another_env_on_another_thread():
    source, other = started(), started()
    actions = random_actions(1, 60)
    snapshots, unbroken, memories = [], [], []
    for action in actions:
        snapshots.append(source.snapshot())
        unbroken.append(source.step(action))
        memories.append(bytes(ram_of(source)))
        if unbroken[-1][2]:
            break

    def resume(start):
        other.restore(snapshots[start])
        return comparable(play(other, actions[start : start + 2])), bytes(ram_of(other))

    with ThreadPoolExecutor(1) as thread:
        for start in np.random.default_rng(0).permutation(len(snapshots) - 1):
            expected = comparable(unbroken[start : start + 2]), memories[start + 1]
            assert thread.submit(resume, start).result() == expected


def test_a_snapshot_taken_while_the_game_reads_the_pad_is_exact():
    source, other = started(frame_skip=1), started(frame_skip=1)
    action = BlindPlayer().act(None)
    for _ in range(400):
        source.step(action)
        snapshot = source.snapshot()
        strobe, _, unread_buttons = snapshot.console.pad
        if unread_buttons and not strobe:
            break
    else:
        pytest.fail("no frame ended in the middle of the read")
    source.step(action)
    other.unwrapped.load_state(snapshot.console.emulator)
    other.step(action)
    assert ram_of(other) != ram_of(source), "nes-py's own state is exact here"
    other.restore(snapshot)
    other.step(action)
    assert ram_of(other) == ram_of(source)


def test_a_snapshot_outlives_the_envs_that_it_passed_through():
    actions = random_actions(2, 12)
    expected = comparable(play(started(), actions))
    snapshot, results = started().snapshot(), []
    for part in np.split(actions, 3):
        env = make_mario()
        env.restore(snapshot)
        del snapshot
        gc.collect()
        litter = [np.full(size, 0xFF, dtype=np.uint8) for size in (8192, 32768) * 20]  # reuses freed ROMs
        results += play(env, part)
        snapshot = env.snapshot()
        env.close()
        del env, litter
    assert comparable(results) == expected
    assert snapshot.nbytes > 240 * 256 * 4


def test_an_episode_depends_on_neither_the_past_nor_the_seed():
    env, actions = make_mario(), random_actions(3, 15)
    first = comparable([env.reset(seed=1), *play(env, actions)])
    go_to_page(env, 5)
    assert comparable([env.reset(seed=2), *play(env, actions)]) == first


def test_a_foreign_snapshot_is_refused():
    env = started()
    with pytest.raises(ValueError, match="world and stage"):
        env.restore(started(2, 1).snapshot())
    with pytest.raises(TypeError, match="snapshot"):
        env.restore(b"state")


# Gymnasium's API


def test_check_env_has_no_complaint():
    env = gymnasium.make(ID, render_mode="rgb_array")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped, skip_render_check=True)
        warnings.filterwarnings("ignore", ".*different from the unwrapped version")  # said of any wrapper
        check_env(env)


def test_it_is_rebuilt_from_its_pickled_spec():
    env = gymnasium.make(ID, world=2, stage=3, frame_skip=2, patience=None)
    twin = gymnasium.make(pickle.loads(pickle.dumps(env.spec)))
    assert twin.spec == env.spec
    actions = random_actions(4, 5)
    assert comparable([twin.reset(), *play(twin, actions)]) == comparable([env.reset(), *play(env, actions)])


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vector_envs_play_on_across_episodes(mode):
    envs = gymnasium.make_vec(ID, num_envs=2, vectorization_mode=mode, patience=0.2)
    envs.reset(seed=0)
    steps = [envs.step(np.array([press(), press("right")])) for _ in range(6)]
    envs.close()
    assert steps[-1][0].shape == (2, 13, 13)
    assert steps[2][3][0] and not steps[3][3][0]


def test_it_wraps_a_users_own_env_and_passes_on_seed_and_options():
    class Recorder(gymnasium.Wrapper):
        def reset(self, **keywords):
            self.keywords = keywords
            return super().reset(**keywords)

    inner = Recorder(gymnasium.make("SuperMarioBros-4-1-v0"))
    env = MarioTiles(inner)
    env.reset(seed=7, options={"a": 1})
    assert inner.keywords == {"seed": 7, "options": {"a": 1}}
    assert env.step(press("right"))[4]["world"] == 4
    with pytest.raises(TypeError, match="wraps"):
        MarioTiles(gymnasium.make("CartPole-v1"))


def test_what_is_kept_never_changes():
    env = make_mario(render_mode="rgb_array")
    kept = [env.reset(), env.step(press("right")), (env.render(),)]
    copies = copy.deepcopy(kept)
    hold(env, "right", "A", steps=10)
    env.reset()
    assert comparable(kept) == comparable(copies)


@pytest.mark.parametrize(
    "keywords",
    [{"world": 9}, {"stage": 0}, {"world": "1"}, {"frame_skip": 0}, {"patience": -1}, {"rejump": "no"}],
)
def test_a_bad_keyword_is_named(keywords):
    with pytest.raises(ValueError, match=f"{next(iter(keywords))} must be"):
        gymnasium.make(ID, **keywords)


def test_the_overlay_shows_the_game_the_buttons_and_the_network():
    env = started(render_mode="rgb_array", overlay=True)
    idle = env.render()
    np.testing.assert_array_equal(idle[::2, :512:2], env.unwrapped.screen)
    env.show_network([[-1, -1, -1, 1, 0.5]])
    columns = np.flatnonzero((env.render() != idle).any(axis=(0, 2)))
    assert columns.size and abs(columns - 540).max() <= 4
    env.step(press("right"))
    picture = env.render()
    assert (picture[436, 804] != idle[436, 804]).any() and (picture[436, 578] == idle[436, 578]).all()
    with pytest.raises(ValueError, match="links"):
        env.show_network([[0, 0, 1]])
    with pytest.raises(ValueError, match="an action is"):
        env.step(3)
