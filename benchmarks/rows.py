"""Running a benchmark file's rows by name, timing, and printing ratios."""

import argparse
import time
import timeit
from collections.abc import Callable, Sequence

import numpy as np

from neatgym.core.estimates import margin


def main(description: str | None, *rows: Callable[[], None]) -> None:
    known = {row.__name__: row for row in rows}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    for name in parser.parse_args().rows or known:
        if name not in known:
            parser.error(f"no row is called {name}")
        known[name]()


def once(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def seconds(work: Callable[[], object]) -> float:
    """For one call: the best of five rounds, after a first call that may compile."""
    work()
    calls = max(1, int(0.03 / once(work)))
    return min(timeit.repeat(work, number=calls, repeat=5)) / calls


def ratio(work: str, ours: float, theirs: float, unit: str, other: str = "neat-python") -> None:
    print(f"{work}: {ours:,.3f} {unit}; {other} {theirs:,.3f}; ratio {ours / theirs:,.2f}", flush=True)


def interval(values: Sequence[float]) -> str:
    """The mean and its 95% interval."""
    return f"{np.mean(values):,.0f} ± {margin(np.array(values)):,.0f}"


def speed_up(work: str, ours: float, theirs: float, other: str = "neat-python") -> None:
    """From the seconds that each took."""
    print(
        f"{work}: {ours * 1e6:,.2f} µs; {other} {theirs * 1e6:,.2f}; {theirs / ours:,.2f}× as fast",
        flush=True,
    )
