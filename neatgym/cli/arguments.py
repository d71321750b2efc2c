"""The commands and their options. An option that isn't given stays out of the result."""

import argparse
import tomllib
from typing import Any

from neatgym.core.errors import NeatgymError, unknown

_SEAMS = {
    "search": "what proposes each generation",
    "weights": "what sets the weights",
    "selection": "who survives and who mates",
    "fitness": "how episodes are scored",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "seed": {"type": int, "help": "the seed (default: a random one, which is saved)"},
    "population": {"type": int, "help": "genomes in a generation"},
    "generations": {"type": int, "help": "stop at this many generations from the run's start"},
    "minutes": {"type": float, "metavar": "M", "help": "stop after this long from the run's start"},
    "workers": {"type": int, "help": "how many processes or threads play (default: one for each core)"},
    "cluster": {"metavar": "ADDRESS", "help": "a Dask scheduler, whose workers play the episodes"},
    "preset": {"metavar": "NAME", "help": "a named set of settings, such as neat-2002"},
    "config": {"metavar": "FILE", "help": "settings in TOML, such as a run's config.toml"},
    "out": {"metavar": "DIR", "help": "a new folder for the results (default: one in runs/)"},
}


class _Command(argparse.ArgumentParser):
    """Names the nearest flag. argparse would only list what it didn't recognise, under the top usage."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        parsed, rest = super().parse_known_args(args, namespace)
        for word in rest:
            if (flag := word.partition("=")[0]).startswith("-") and flag.lstrip("-")[:1].isalpha():
                raise NeatgymError(self._advice(flag))
        return parsed, rest

    def _advice(self, flag: str) -> str:
        # Only now, so that --help doesn't wait for pydantic.
        from neatgym.core.settings import Settings

        flags, name = self._option_string_actions, flag.lstrip("-")
        key = name.replace("-", "_")
        # The commands that play a policy have a --set too, but only for the env's keywords.
        settings = Settings.model_fields if "--generations" in flags else ["env"] * ("--set" in flags)
        if key.partition(".")[0] in settings and key != "task" and f"--{name.replace('_', '-')}" not in flags:
            return f"unknown flag {flag!r}; did you mean '--set {key}=VALUE'?"
        return unknown("flag", flag, (known for known in flags if known.startswith("--")))


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="neatgym",
        description="Evolve neural networks for Gymnasium environments.",
        suggest_on_error=True,
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND", parser_class=_Command)

    def command(name: str, summary: str, *options: str, json: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        for option in options:
            keywords: dict[str, Any] = {"metavar": "N"} | _OPTIONS[option]
            sub.add_argument(f"--{option}", **keywords)
        sub.add_argument(
            "--plugin",
            dest="plugins",
            action="append",
            metavar="FILE_OR_MODULE",
            help="load code of your own that registers an environment or a strategy",
        )
        if json:
            sub.add_argument("--json", dest="as_json", action="store_true", help="print the result as JSON")
        return sub

    train = command("train", "evolve a policy for a task", *_OPTIONS)
    train.add_argument(
        "task", nargs="?", metavar="TASK", help="a name from `neatgym list`, or a Gymnasium id"
    )
    train.add_argument(
        "--start-from", metavar="RUN_OR_POLICY", help="breed the first generation from a policy"
    )
    for seam, meaning in _SEAMS.items():
        train.add_argument(f"--{seam}", metavar="NAME", help=meaning)
    train.add_argument(
        "--mutations", metavar="A,B", help="the structural mutations, in order (default: neat)"
    )
    add_set(train, "any setting, such as episodes=3 or env.length=0.5")

    resume = command(
        "resume",
        "go on with a run that was stopped",
        "population",
        "generations",
        "minutes",
        "workers",
        "cluster",
    )
    resume.add_argument("run", metavar="RUN", help="the run's folder")
    add_set(resume, "a limit, or a strategy's option, such as weights.mutate=0.5")
    for sub in (train, resume):
        sub.add_argument("--watch", action="store_true", help="show the champion so far in a window")
        sub.add_argument("--quiet", dest="progress", action="store_false", help="show no progress")

    for sub in (
        command("eval", "score a policy", "workers"),
        command("ablate", "score a policy with each hidden node taken out in turn", "workers"),
    ):
        add_policy(sub)
        sub.add_argument("--episodes", type=int, metavar="N", help="how many episodes (default: 20)")

    play = command("play", "watch a policy in a window, or record it", json=False)
    add_policy(play)
    play.add_argument("--record", metavar="FILE", help="write a .gif or an .mp4 in place of opening a window")
    play.add_argument(
        "--seconds",
        type=float,
        metavar="S",
        help="stop after this much of the episode (default: all of it in a window, and 30 s in a recording)",
    )

    unseeded = (option for option in _OPTIONS if option != "seed")
    compare = command("compare", "run every combination of strategies on the same seeds", *unseeded)
    compare.add_argument("--seed", type=int, metavar="N", help="the first seed (default: 0)")
    compare.add_argument("task", metavar="TASK", help="a name from `neatgym list`, or a Gymnasium id")
    for seam, meaning in _SEAMS.items():
        compare.add_argument(f"--{seam}", metavar="A,B", help=f"{meaning}: the names to compare")
    compare.add_argument("--seeds", type=int, metavar="N", help="runs of each combination (default: 10)")
    add_set(compare, "any setting, such as episodes=3 or env.length=0.5")

    report = command("report", "write a run's report.html again", json=False)
    report.add_argument("run", metavar="RUN", help="the run's folder")

    export = command("export", "write a policy as .py, .onnx, .svg or .dot", json=False)
    export.add_argument("policy", metavar="RUN_OR_POLICY", help="a run's folder or a policy file")
    export.add_argument("file", metavar="FILE", help="its suffix picks the format")

    command("list", "show the tasks and strategies that are installed", json=False)
    return top


def add_policy(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("policy", metavar="RUN_OR_POLICY", help="a run's folder or a policy file")
    sub.add_argument("--seed", type=int, metavar="N", help="the first episode's seed (default: 0)")
    sub.add_argument("--task", metavar="ID", help="a task or Gymnasium id to play in place of its own")
    add_set(sub, "a keyword of the environment, such as env.length=0.5")


def add_set(sub: argparse.ArgumentParser, meaning: str) -> None:
    sub.add_argument(
        "--set", dest="assignments", action="append", type=_assignment, metavar="KEY=VALUE", help=meaning
    )


def _assignment(text: str) -> dict[str, Any]:
    """`a.b=1` as {"a": {"b": 1}}. The value is read as TOML, or else taken as text."""
    key, equals, written = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    value: Any
    try:
        value = tomllib.loads(f"value = {written}")["value"]
    except tomllib.TOMLDecodeError:
        value = {"True": True, "False": False, "None": None}.get(written, written)
    for part in reversed(key.split(".")):
        value = {part: value}
    return value
