"""What the command says beside a run's progress."""

import contextlib
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numba.core import event

from neatgym.cli.options import command_tail
from neatgym.core.hooks import hookimpl

if TYPE_CHECKING:
    from neatgym.runs.loop import Run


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


class ResumeHint:
    """An observer that says, after Ctrl-C, how to go on."""

    def __init__(self, plugins: Sequence[str]) -> None:
        self._plugins = plugins

    @hookimpl
    def neatgym_run_start(self, run: Run) -> None:
        def hint(kind: object, *error: object) -> None:
            if kind is KeyboardInterrupt:
                arguments = command_tail(run.folder, run.setup.origin.task, self._plugins)
                print(f"Go on with: neatgym resume {arguments}", file=sys.stderr)

        run.closing.push(hint)
