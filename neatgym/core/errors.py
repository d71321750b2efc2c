"""Mistakes that a user can mend."""

import difflib
from collections.abc import Iterable


class NeatgymError(ValueError):
    """A bad setting, name, file or fitness. The command line prints its message and exits with status 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that doesn't exist, with the nearest one that does."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name, names, n=1):
        return f"unknown {kind} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {name!r}; choose from: {', '.join(names) or '(none)'}"


def not_finite(what: str, value: object) -> NeatgymError:
    return NeatgymError(f"{what} is {value}; it must be finite (not NaN or inf)")


MIGRATION = "If you come from neat-python, docs/from-neat-python.md shows what to write here"


def refuse_neat_python(*given: object) -> None:
    for one in given:
        if type(one).__module__.partition(".")[0] == "neat":
            raise NeatgymError(f"neatgym can't use neat-python's {type(one).__name__}. {MIGRATION}")
