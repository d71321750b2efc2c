"""Telling the user on stderr how a run is going: live on a terminal, and in plain lines off one."""

import contextlib
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from numba.core import event

from neatgym.cli.options import command_tail
from neatgym.core.hooks import hookimpl
from neatgym.core.settings import Settings
from neatgym.runs.registry import SEAMS

if TYPE_CHECKING:
    from neatgym.evaluation.history import Generation
    from neatgym.runs.loop import Run

_SECONDS_BETWEEN_LINES = 2.0
_SPARKS = "▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 40


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            print(
                "Compiling what this command needs, which takes some seconds the first time.", file=sys.stderr
            )

    def on_end(self, _: event.Event) -> None:
        pass


def announcing_compilation() -> contextlib.AbstractContextManager[Any]:
    return event.install_listener("numba:compile", _Announcer())


class Progress:
    """An observer. Use it in a `with` block, so that the terminal is put right after an error too."""

    def __init__(self, plugins: Sequence[str] = ()) -> None:
        self._plugins = plugins
        self._stack = contextlib.ExitStack()
        self._run: Run | None = None
        self._live = False
        self._due = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        self._stack.close()
        if kind is KeyboardInterrupt and self._run is not None:
            arguments = command_tail(self._run.folder, self._run.setup.origin.task, self._plugins)
            print(f"Go on with: neatgym resume {arguments}", file=sys.stderr)

    @hookimpl(trylast=True)
    def neatgym_run_start(self, run: "Run") -> None:
        self._run, settings = run, run.settings
        assert isinstance(settings, Settings)
        names = ", ".join(
            f"{seam} {options['name']}" for seam in SEAMS if (options := getattr(settings, seam))
        )
        print(f"{settings.task} on the {run.route} route: {names}, seed {settings.seed}", file=sys.stderr)
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, highlight=False, markup=False)
            self._live = console.is_interactive
            if self._live:
                self._stack.enter_context(
                    Live(console=console, get_renderable=self._panel, redirect_stdout=False)
                )

    @hookimpl
    def neatgym_generation_end(self, run: "Run", generation: "Generation") -> None:
        if not self._live and (time.monotonic() >= self._due or run.over):
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            print(*_lines(generation, run.seconds), sep="  ", file=sys.stderr, flush=True)

    def _panel(self) -> str:
        if self._run is None or not self._run.history:
            return "playing the first generation"
        history = self._run.history
        bests = [row.best for row in history[:: -(len(history) // _SPARK_WIDTH + 1)]][::-1]
        low, span = min(bests), max(bests) - min(bests) or 1
        sparks = "".join(_SPARKS[round((best - low) / span * (len(_SPARKS) - 1))] for best in bests)
        return "\n".join([*_lines(history[-1], self._run.seconds), sparks])


def _lines(row: "Generation", seconds: float) -> tuple[str, str]:
    return (
        f"generation {row.generation}  best {row.best:,.6g}  mean {row.mean:,.6g}  "
        f"champion {row.champion:,.6g}",
        f"species {row.species}  links {row.links:.1f}  steps {row.steps:,}  {seconds:.1f} s",
    )
