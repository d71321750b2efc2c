"""Showing frames in a window."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import pygame

from neatgym.core.errors import NeatgymError
from neatgym.output.showing.staging import Frame

_STDERR = 2
_LEAST_SIDE = 480
"""Smaller pictures are zoomed by a whole number."""


def show(frames: Iterator[Frame], title: str) -> None:
    """Until the frames run out, or the user closes the window or presses Esc or Q."""
    try:
        _open_display()
        pygame.display.set_caption(title)
        screen, clock = None, pygame.time.Clock()
        for image, seconds in frames:
            if screen is None:
                zoom = max(1, _LEAST_SIDE // min(image.size))
                screen = pygame.display.set_mode((zoom * image.width, zoom * image.height))
            picture = pygame.image.frombytes(image.tobytes(), image.size, "RGB")
            screen.blit(pygame.transform.scale(picture, screen.get_size()), (0, 0))
            pygame.display.flip()
            if any(map(_asks_to_stop, pygame.event.get())):
                break
            clock.tick(1 / seconds)
    finally:
        pygame.display.quit()


def _open_display() -> None:
    advice = "to write a file instead, pass --record FILE.gif or --record FILE.mp4"
    try:
        # An earlier recording may have left pygame on the driver that shows nothing.
        pygame.display.quit()
        with _stderr_dropped():
            pygame.display.init()
    except pygame.error as error:
        raise NeatgymError(f"can't open a window ({error}); {advice}") from None
    # Without a display, SDL quietly picks a driver that shows nothing.
    if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
        raise NeatgymError(f"there is no display to open a window on; {advice}")


@contextlib.contextmanager
def _stderr_dropped() -> Iterator[None]:
    """SDL tries its drivers in turn, and their C libraries print their failures past `sys.stderr`."""
    with contextlib.ExitStack() as undo:
        # A program without a console has no stderr.
        with contextlib.suppress(OSError):
            stderr = os.dup(_STDERR)
            undo.callback(os.close, stderr)
            undo.callback(os.dup2, stderr, _STDERR)
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), _STDERR)
        yield


def _asks_to_stop(event: pygame.Event) -> bool:
    return event.type == pygame.QUIT or (
        event.type == pygame.KEYDOWN and event.key in (pygame.K_ESCAPE, pygame.K_q)
    )
