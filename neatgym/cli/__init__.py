"""The `neatgym` command."""

import gc
import io
import os
import pkgutil
import sys
import traceback
from collections.abc import Sequence

from neatgym.cli.arguments import parser
from neatgym.core.errors import NeatgymError

USER_ERROR, INTERRUPTED, READER_GONE = 2, 130, 141
_COMMANDS = {
    "train": "training:train",
    "resume": "training:resume",
    "eval": "scoring:evaluate",
    "ablate": "scoring:ablate",
    "list": "listing:list_names",
    "compare": "compare:compare",
    "play": "showing:play",
    "report": "showing:report",
    "export": "showing:export",
}


def run() -> None:
    """The console script."""
    # Loading numba makes many objects that live to the end: searching them for garbage is wasted time.
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        # A Windows code page lacks most symbols.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # As under `python -m`, so that `module:id` and `--plugin MODULE` find the user's modules.
    sys.path.append("")
    try:
        arguments = vars(parser().parse_args(argv))
        # Only now, so that --help doesn't wait for numba.
        from neatgym.cli import notices

        with notices.announcing_compilation():
            pkgutil.resolve_name(f"neatgym.cli.{_COMMANDS[arguments.pop('command')]}")(**arguments)
        sys.stdout.flush()
    except BrokenPipeError as error:
        # An env's own pipe, to a simulator for one, must not fail in silence.
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals["__name__"].startswith(__name__):
            raise
        # As under `| head`. Python flushes the streams again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(READER_GONE)
    except NeatgymError as error:
        print(f"neatgym: {error}", file=sys.stderr)
        sys.exit(USER_ERROR)
    except KeyboardInterrupt:
        print("neatgym: interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED)
