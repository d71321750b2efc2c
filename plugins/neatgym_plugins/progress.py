"""Telling the user how a run is going: live on a terminal or in a notebook, and in plain lines elsewhere."""

import contextlib
import html
import logging
import sys
import threading
from collections.abc import Callable, Iterator

import neatgym

_SECONDS_BETWEEN_FRAMES, _SECONDS_BETWEEN_LINES = 0.2, 2.0
_BAR_WIDTH, _SPARK_WIDTH = 30, 40
_SPARKS = "▁▂▃▄▅▆▇█"
_KEY = "best and mean: this generation's scores. champion: the score of the network that you would get now"
_Draw = Callable[[bool], None]
"""Shows the run as it stands. It is told whether this is the last time."""


@neatgym.hookimpl(trylast=True)
def neatgym_run_start(run: neatgym.Run) -> None:
    if run.settings.progress:
        run.closing.enter_context(_following(run))
    if getattr(run.settings, "watch", False):
        neatgym.watch(run)


@contextlib.contextmanager
def _following(run: neatgym.Run) -> Iterator[None]:
    """A thread looks at the run now and then, so the bar moves while a slow generation plays."""
    print(*_opening(run), sep="\n", file=sys.stderr, flush=True)
    over = threading.Event()
    with _notices_shown(), _display(run) as draw:

        def follow() -> None:
            while not over.wait(_SECONDS_BETWEEN_FRAMES):
                draw(False)

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield
        finally:
            over.set()
            follower.join()
            draw(True)


def _opening(run: neatgym.Run) -> Iterator[str]:
    settings = run.settings.model_dump()
    seams = ("search", "selection", "weights", "fitness")
    choices = [f"{seam} {settings[seam]['name']}" for seam in seams if settings.get(seam)]
    choices += [f"population {settings['population']}"]
    choices += [f"hidden nodes {hidden}"] if (hidden := settings["structure"]["hidden"]) else []
    choices += [f"episodes {settings['episodes']}"] if settings.get("episodes") else []
    where = f"{settings['task']} on the {run.route} route" if run.route else "Ask and tell"
    yield f"{where}: {', '.join(choices)}, seed {settings['seed']}"
    fitness = settings.get("fitness", {})
    if fitness.get("name") == "guided":
        helps = (
            f"{key} {fitness[key]:g}" for key in ("survival_bonus", "first_steps", "patience") if fitness[key]
        )
        if listed := ", ".join(helps):
            yield f"The search saves steps by: {listed}. The champion always plays whole episodes."
    yield f"{_KEY}{', on seeds of its own' * (run.setup.has_task and not run.setup.deterministic)}."


@contextlib.contextmanager
def _notices_shown() -> Iterator[None]:
    """Unless the program has set up logging for itself."""
    logger = logging.getLogger("neatgym")
    with contextlib.ExitStack() as undo:
        if not logger.hasHandlers():
            # It writes to whatever stderr is at the time, which a live display stands in for.
            handler = logging.Handler()
            handler.emit = lambda record: print(record.getMessage(), file=sys.stderr)  # type: ignore[method-assign]
            undo.callback(logger.removeHandler, handler)
            undo.callback(logger.setLevel, logger.level)
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
        yield


def _display(run: neatgym.Run) -> contextlib.AbstractContextManager[_Draw]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        return contextlib.nullcontext(_in_notebook(run))
    return _on_terminal(run) if sys.stderr.isatty() else contextlib.nullcontext(_in_lines(run))


def _in_notebook(run: neatgym.Run) -> _Draw:
    display = sys.modules["IPython.display"].display

    def content() -> dict[str, str]:
        text = "\n".join(_panel(run, bar=False))
        return {
            "text/plain": text,
            "text/html": f'<progress value="{run.progress:.3f}"></progress><pre>{html.escape(text)}</pre>',
        }

    handle = display(content(), raw=True, display_id=True)
    return lambda last: handle.update(content(), raw=True)


@contextlib.contextmanager
def _on_terminal(run: neatgym.Run) -> Iterator[_Draw]:
    from rich.console import Console
    from rich.live import Live

    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    if not console.is_interactive:
        yield _in_lines(run)
        return
    with Live(console=console, auto_refresh=False, redirect_stdout=sys.stdout.isatty()) as live:
        yield lambda last: live.update("\n".join(_panel(run, bar=not last)), refresh=True)


def _in_lines(run: neatgym.Run) -> _Draw:
    due, told = run.seconds + _SECONDS_BETWEEN_LINES, len(run.history)

    def draw(last: bool) -> None:
        nonlocal due, told
        count = len(run.history)
        if run.seconds >= due or (count > told and (last or told == 0)):
            print("  ".join(_scores(run) if count > told else [_stage(run)]), file=sys.stderr, flush=True)
            due, told = run.seconds + _SECONDS_BETWEEN_LINES, count

    return draw


def _panel(run: neatgym.Run, bar: bool) -> Iterator[str]:
    if history := run.history:
        yield from _scores(run)
        bests = [row.best for row in history[:: -(len(history) // _SPARK_WIDTH + 1)]][::-1]
        low, span = min(bests), max(bests) - min(bests) or 1
        yield "".join(_SPARKS[round((best - low) / span * (len(_SPARKS) - 1))] for best in bests)
    if bar:
        yield f"{'█' * round(_BAR_WIDTH * run.progress):░<{_BAR_WIDTH}} {_stage(run)}"
    elif not run.over:
        yield _stage(run)


def _stage(run: neatgym.Run) -> str:
    stage = "testing the champion" if run.over else f"playing generation {len(run.history)}"
    return f"{stage}: {run.progress:.0%}  {run.seconds:.1f} s"


def _scores(run: neatgym.Run) -> list[str]:
    row = run.history[-1]
    return [
        f"generation {row.generation}  best {row.best:,.6g}  "
        f"mean {row.mean:,.6g}{' (short episodes)' * (row.cut > 0)}  champion {row.champion:,.6g}",
        f"species {row.species}  links {row.links:.1f}  steps {row.steps:,}  {run.seconds:.1f} s",
    ]
