"""Running a benchmark file's rows by name."""

import argparse
from collections.abc import Callable


def main(description: str | None, *rows: Callable[[], None]) -> None:
    known = {row.__name__: row for row in rows}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(known)} (default: all)")
    for name in parser.parse_args().rows or known:
        if name not in known:
            parser.error(f"no row is called {name}")
        known[name]()


def ratio(work: str, ours: float, theirs: float, unit: str, other: str = "neat-python") -> None:
    print(f"{work}: {ours:,.3f} {unit}; {other} {theirs:,.3f}; ratio {ours / theirs:,.2f}", flush=True)
