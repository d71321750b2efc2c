import dataclasses
import functools
import shutil
import subprocess
import sys
import weakref

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

import neatgym
from neatgym.cli import main
from neatgym.output.showing import staging, window
from neatgym.output.showing.video import write_mp4
from showcase import Walk, command, train


@pytest.fixture(scope="module")
def walker():
    return train(Walk).policy


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("play") / "run", max_steps=30).run


@pytest.fixture
def eager(tmp_path):
    """The flags that play in an env which starts all of pygame, sound too, as many games do."""
    (tmp_path / "eager.py").write_text(
        "import gymnasium\n"
        "from neatgym_envs.cartpole import CartPole\n"
        "def make(render_mode):\n"
        "    import pygame\n"
        "    pygame.init()\n"
        "    return CartPole(render_mode=render_mode)\n"
        "gymnasium.register('Eager-v0', make, max_episode_steps=30)\n"
    )
    return "--plugin", tmp_path / "eager.py", "--task", "Eager-v0"


def noise(done):
    return [line for line in done.stderr.splitlines() if not line.startswith("Compiling")]


def read_gif(path):
    with Image.open(path) as gif:
        frames = [
            (np.array(frame.convert("RGB")), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)
        ]
    return [pixels for pixels, _ in frames], sum(milliseconds for _, milliseconds in frames) / 1000


def test_a_gif_shows_the_episode_that_evaluate_scores(walker, tmp_path):
    watched = neatgym.play(walker, tmp_path / "a.gif", task=Walk, seed=7)
    assert [watched.total_reward] == neatgym.evaluate(walker, task=Walk, seed=7, episodes=1)
    assert (watched.steps, watched.ended) == (20, True)
    frames, seconds = read_gif(tmp_path / "a.gif")
    assert (len(frames), seconds) == (21, 2.1)
    env = Walk("rgb_array")
    env.reset()
    for env.taken, frame in enumerate(frames):
        np.testing.assert_array_equal(frame, env.render())


@pytest.mark.parametrize(("seconds", "expected"), [(None, 30), (2, 2)])
def test_a_long_episode_is_cut_and_keeps_its_pace(walker, tmp_path, seconds, expected):
    watched = neatgym.play(
        walker, tmp_path / "a.gif", task=Walk, env={"steps": 10**9, "fps": 70}, seconds=seconds
    )
    assert (watched.steps, watched.ended) == (70 * expected, False)
    assert read_gif(tmp_path / "a.gif")[1] == pytest.approx(expected, abs=0.05)


def test_an_mp4_holds_every_frame_of_an_odd_sized_picture(walker, tmp_path):
    neatgym.play(walker, tmp_path / "a.mp4", task=Walk)
    header, *frames = imageio_ffmpeg.read_frames(tmp_path / "a.mp4")
    assert (header["size"], header["fps"]) == ((34, 16), 10)
    reddest = [np.frombuffer(frame, np.uint8).reshape(16, 34, 3)[4, :, 0].argmax() for frame in frames]
    assert reddest == list(range(21))


@pytest.mark.parametrize("suffix", [".gif", ".mp4"])
def test_frames_are_not_kept(walker, tmp_path, monkeypatch, suffix):
    as_image, made, alive = staging._as_image, [], []

    def counting(rendered):
        made.append(weakref.ref(image := as_image(rendered)))
        alive.append(sum(reference() is not None for reference in made))
        return image

    monkeypatch.setattr(staging, "_as_image", counting)
    neatgym.play(walker, tmp_path / f"a{suffix}", task=Walk, env={"steps": 100})
    assert len(made) == 101
    assert max(alive) <= 4


def test_a_failure_of_ffmpeg_is_reported(tmp_path):
    frames = iter([staging.Frame(Image.new("RGB", (400, 400)), 0.1)] * 50)
    with (
        (tmp_path / "a.mp4").open("wb") as file,
        pytest.raises(neatgym.NeatgymError, match="ffmpeg couldn't"),
    ):
        shutil.rmtree(tmp_path)
        write_mp4(frames, file)


def test_an_env_that_renders_text_is_recorded(walker, tmp_path):
    class Typed(Walk):
        metadata = {"render_modes": ["ansi"]}  # noqa: RUF012

        def render(self):
            return f"\x1b[31m{'#'.rjust(self.taken + 1, ' '):<21}\x1b[0m\n"

    neatgym.play(walker, tmp_path / "a.gif", task=Typed)
    darkest = [frame.sum(axis=(0, 2)).argmin() for frame in read_gif(tmp_path / "a.gif")[0]]
    assert len(darkest) == 21
    assert (np.diff(darkest) > 0).all()


def test_an_env_with_only_its_own_window_plays_there(walker, tmp_path):
    class Windowed(Walk):
        metadata = {"render_modes": ["human"]}  # noqa: RUF012

    assert neatgym.play(walker, task=Windowed).steps == 20
    with pytest.raises(neatgym.NeatgymError, match="window of its own"):
        neatgym.play(walker, tmp_path / "a.gif", task=Windowed)


def test_an_inner_wrapper_is_shown_the_links_in_use(tmp_path):
    shown = []

    class Overlay(gymnasium.Wrapper):
        def show_network(self, links):
            shown.append(links)

    def make(render_mode):
        return gymnasium.Wrapper(Overlay(Walk(render_mode)))

    trained = train(Walk, generations=1, structure={"hidden": [2]}).policy
    policy = dataclasses.replace(trained, genome=trained.genome.take([0]))
    policy.genome.links["enabled"][0] = False
    neatgym.play(policy, tmp_path / "a.gif", task=make)
    rows = np.column_stack([policy.layout.link_ends(policy.genome), policy.genome.links["weight"]])
    assert sorted(shown[-1].tolist()) == sorted(rows[1:].tolist())


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.avi", {}, r"\.gif or \.mp4"),
        ("a.gif", {"seconds": 0}, "seconds must be above 0"),
        ("missing/a.mp4", {}, "can't write"),
        ("a.gif", {"task": lambda: Walk()}, "doesn't render"),
        ("a.mp4", {"task": functools.partial(Walk, size=(0, 33))}, "in place of a picture"),
        ("a.gif", {"task": "Pendulum-v1"}, "the policy takes"),
        ("a.gif", {"env": {"stpes": 1}}, "did you mean 'env.steps'"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(walker, tmp_path, name, options, cause):
    with pytest.raises(neatgym.NeatgymError, match=cause):
        neatgym.play(walker, tmp_path / name, **{"task": Walk} | options)
    assert not list(tmp_path.iterdir())


def test_set_reaches_the_env(run, tmp_path, capsys):
    orange = []
    for length in (0.3, 0.9):
        main(["play", str(run), "--record", str(tmp_path / "a.gif"), "--set", f"env.length={length}"])
        orange.append((read_gif(tmp_path / "a.gif")[0][0] == (0xD9, 0x82, 0x2B)).all(axis=2).sum())
    assert orange[1] > 2 * orange[0] > 0
    assert "a.gif" in capsys.readouterr().out


def test_the_window_shows_the_frames_until_it_is_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame, seen = window.pygame, []

    def frames():
        for shade in range(100):
            if shade == 3:
                pygame.event.post(pygame.Event(pygame.QUIT))
            yield staging.Frame(Image.new("RGB", (20, 10), (shade, 0, 0)), 0.01)
            seen.append(pygame.display.get_surface().get_at((900, 470)).r)

    window.show(frames(), "title")
    assert seen == [0, 1, 2]


@pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")
def test_the_command_plays_in_a_real_window(run, eager):
    with subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            done = command("play", run, *eager, DISPLAY=f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
    assert (done.returncode, noise(done)) == (0, [])
    assert done.stdout.startswith("The whole episode")


def test_a_recording_prints_nothing_from_sdl(run, eager, tmp_path):
    done = command("play", run, *eager, "--record", tmp_path / "a.gif")
    assert (done.returncode, noise(done)) == (0, [])
    assert done.stdout.startswith("The whole episode")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a display can't be unset")
def test_without_a_display_the_message_suggests_recording(run, eager):
    done = command("play", run, *eager)
    assert done.returncode == 2
    (message,) = noise(done)
    assert message.startswith("neatgym: ") and "--record" in message
