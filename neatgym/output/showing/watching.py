"""A window in which the champion plays while its run goes on."""

import contextlib
import logging
import pickle
import signal
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from neatgym.core.errors import NeatgymError
from neatgym.output.showing.staging import Frame, render_keywords, staged
from neatgym.rollouts.environments import Maker
from neatgym.runs.loop import Run

_SECONDS_BETWEEN_LOOKS = 0.3
_LEAST_SECONDS_A_CHAMPION = 5.0
"""A new champion takes over once the episode on show has lasted this long, or has ended."""
_FPS = 30


def watch(run: Run) -> None:
    """Open a window in which a run's champion plays. The setting `watch` calls this as the run starts.

    It stays until the run ends or the user closes it. It has a process of its own, so the run never waits.
    """
    from loky.backend import get_context

    if run.task is None or not run.setup.has_env:
        raise NeatgymError("watch needs an environment: a table or a score function has nothing to show")
    ground: Any = run.task.final_ground
    make = Maker.of(ground, run.setup.origin.env | render_keywords(ground)).make
    ours, theirs = get_context().Pipe()
    process = get_context().Process(
        target=_show, args=(theirs, cloudpickle.dumps(make), run.setup.origin.max_steps)
    )
    process.start()
    theirs.close()
    over = threading.Event()
    sender = threading.Thread(target=_send_champions, args=(run, ours, over), daemon=True)
    sender.start()

    def stop() -> None:
        over.set()
        process.terminate()
        sender.join()
        ours.close()

    run.closing.callback(stop)


def _send_champions(run: Run, window: Connection, over: threading.Event) -> None:
    shown = None
    with contextlib.suppress(OSError, EOFError):
        while not over.wait(_SECONDS_BETWEEN_LOOKS):
            if window.poll():
                logging.getLogger("neatgym").warning("The run goes on unwatched: %s", window.recv())
                return
            if (recent := run.champions.recent) and (champion := recent[-1]).genome is not shown:
                shown = champion.genome
                window.send_bytes(cloudpickle.dumps(run.policy(champion)))


def _show(run: Connection, make: bytes, max_steps: int | None) -> None:
    from neatgym.output.showing import window

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        window.show(_frames(run, pickle.loads(make), max_steps), "neatgym: the champion so far")
    except EOFError:
        pass
    except Exception as error:
        with contextlib.suppress(OSError):
            run.send(str(error).partition("; to write")[0])


def _frames(run: Connection, make: Any, max_steps: int | None) -> Iterator[Frame]:
    # SDL would turn the signal that ends this process into an event, which nobody reads during a wait.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    policy = pickle.loads(run.recv_bytes())
    with staged(policy, lambda: make(), {}, max_steps) as stage:
        for seed in range(2**27):
            for frame in stage.frames(seed, float("inf"), _FPS):
                yield frame
                if run.poll() and stage.watched.seconds > _LEAST_SECONDS_A_CHAMPION:
                    break
            while run.poll():
                stage.take(pickle.loads(run.recv_bytes()))
