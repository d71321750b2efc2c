"""Writes the manual's reference from the docstrings, the settings and the command line's parser.

In a page, all between `<!-- generated: CALL -->` and `<!-- end -->` is what that call of a function below
returns. The result is committed, so that the pages are whole as plain Markdown too. After changing a
docstring, a default or a flag, run `python tools/reference.py`; the tests fail while a page is out of date.
"""

import argparse
import functools
import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import griffe
from pydantic import BaseModel

import neatgym
from neatgym.cli.arguments import parser
from neatgym.core.settings import Settings

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"^(<!-- generated: (.*?) -->\n).*?^(<!-- end -->)", re.DOTALL | re.MULTILINE)
_WIDTH, _CODE_WIDTH = 120, 80
_STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}


def settings(names: str) -> str:
    return _fields("setting", Settings, names.split())


def structure(names: str) -> str:
    return _fields("key of `structure`", neatgym.Structure, names.split())


def strategy(kind: str, name: str) -> str:
    """Its docstring, and then its options."""
    described = _prose(inspect.cleandoc(_entries(kind)[name].__doc__))
    return f"{described}\n\n{options(kind, name)}".strip()


def options(kind: str, name: str) -> str:
    """Those of a registered strategy that it extends are only referred to."""
    model, parts = _entries(kind)[name], []
    own = list(model.model_fields)
    for other, base in _entries(kind).items():
        if base is not model and issubclass(model, base) and base.model_fields:
            own = [field for field in own if field not in base.model_fields]
            parts.append(f"It also has every option of [`{other}`](#{other}).")
    if model.defaults:
        parts.append(f"It changes these defaults: {_assignments(model.defaults)}.")
    table = _fields("key of `structure`" if kind == "mutation" else "option", model, own) if own else ""
    return f"{table}\n\n{' '.join(parts)}".strip()


def tasks(names: str) -> str:
    chosen = ((name, _entries("task")[name]) for name in names.split())
    rows = ((f"`{name}`", task.description, _assignments(task.defaults)) for name, task in chosen)
    return _table(("task", "goal", "settings"), rows)


def functions(kind: str) -> str:
    """The activations or the aggregations."""
    return _table((kind, "gives"), ((f"`{name}`", one.description) for name, one in _entries(kind).items()))


def command(name: str) -> str:
    (commands,) = (action for action in parser()._actions if action.dest == "command")
    own: argparse.ArgumentParser = dict(commands.choices)[name]
    arguments = sorted(own._actions[1:], key=lambda action: bool(action.option_strings))
    rows = (
        (f"`{' '.join(filter(None, [*action.option_strings, action.metavar]))}`", action.help)
        for action in arguments
    )
    summary = own.description[0].upper() + own.description[1:]
    return f"{summary}.\n\n{_table(('argument', 'meaning'), rows)}"


def api(names: str, members: str | None = None) -> str:
    """Each name is an attribute path from `neatgym`, and with `()` after it a class that users construct.

    A class lists those of its public members that have a docstring, or else only the given `members`.
    """
    return "\n\n".join(_entry(name, members) for name in names.split())


def refreshed(page: str) -> str:
    return _BLOCK.sub(lambda block: f"{block[1]}\n{eval(block[2])}\n\n{block[3]}", page)


@functools.cache
def _source(path: str) -> Any:
    """Read rather than imported, since Python drops the docstrings of attributes."""
    package, _, rest = path.partition(".")
    if not rest:
        return griffe.load(package, search_paths=[ROOT, ROOT / "envs", ROOT / "plugins"])
    return _source(package)[rest]


@functools.cache
def _entries(kind: str) -> dict[str, Any]:
    return neatgym.Registry().entries[kind]


def _fields(heading: str, model: type[BaseModel], names: Iterable[str]) -> str:
    def row(name: str) -> tuple[str, str, str]:
        field = model.model_fields[name]
        default = field.get_default(call_default_factory=True)
        if isinstance(default, dict) and "name" in default:
            default = default["name"]
        unset = field.is_required() or default is None
        return f"`{name}`", "unset" if unset else f"`{_value(default)}`", _description(model, name)

    return _table((heading, "default", "meaning"), map(row, names))


def _description(model: type[BaseModel], name: str) -> str:
    """Fields that only make sense together may share one docstring."""
    base = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
    owner = _source(f"{base.__module__}.{base.__name__}")
    if owner[name].docstring is None:
        for other in _documented(owner):
            if other.is_attribute and f"`{name}`" in other.docstring.value:
                return f"See `{other.name}`."
    return _docstring(owner[name])


def _docstring(source: Any) -> str:
    if source.docstring is None:
        raise LookupError(f"{source.path} needs a docstring")
    return source.docstring.value


def _title(given: str) -> str:
    """A name that users meet but never import goes without its module."""
    path = given.removesuffix("()")
    return path if path.partition(".")[0] in neatgym.__all__ else path.rpartition(".")[2]


def _entry(given: str, only: str | None) -> str:
    path, title = given.removesuffix("()"), _title(given)
    source = _source(f"neatgym.{path}")
    parts = [_prose(_docstring(source))]
    if source.is_function or given != path:
        name, parameters = f"neatgym.{path}" if title == path else title, _parameters(source)
        if len(name + parameters) > _CODE_WIDTH:
            lines = textwrap.fill(parameters[1:-1], _CODE_WIDTH - 4)
            parameters = f"(\n{textwrap.indent(lines, '    ')}\n)"
        # Not "python", which the tests would run and ruff would reformat.
        parts.insert(0, f"```text\n{name}{parameters}\n```")
    if source.is_class:
        members = [source[name] for name in only.split()] if only else _documented(source)
        listed = "\n".join(map(_member, members))
        # Two lists in a row would run together.
        parts.append(f"Its members:\n\n{listed}" if "\n- " in parts[-1] else listed)
    return _linked("\n\n".join([f"### {title}", *filter(None, parts)]), title)


def _documented(owner: Any) -> Iterator[Any]:
    return (one for name, one in owner.members.items() if one.docstring and not name.startswith("_"))


def _member(source: Any) -> str:
    name = source.name + (_parameters(source) if source.is_function else "")
    return _wrapped(f"- **`{name}`**: {_docstring(source)}")


def _parameters(source: Any) -> str:
    """Without the types, most of which are aliases that the docstring spells out."""
    parameters, written = source.parameters, []
    if source.is_class and not parameters:
        # A named tuple has no `__init__`.
        fields = (one for one in source.attributes.values() if "property" not in one.labels)
        parameters = [griffe.Parameter(one.name, default=one.value) for one in fields]
    for one in parameters:
        if stars := _STARS.get(one.kind):
            written.append(stars + one.name)
        elif one.name not in ("self", "cls"):
            if one.kind is griffe.ParameterKind.keyword_only and "*" not in written:
                written.append("*")
            default = re.sub(r"^(lambda|_[A-Z]).*", "...", str(one.default)).replace("dict()", "{}")
            written.append(one.name if one.default is None else f"{one.name}={default}")
    return f"({', '.join(written)})"


def _linked(text: str, title: str) -> str:
    """The names of other classes, and the paths of pages, become links."""

    def link(match: re.Match[str]) -> str:
        if match[1] == title or (page := _pages().get(match[1])) is None:
            return match[0]
        return f"[{match[0]}]({page.removeprefix(_pages().get(title, ''))}#{match[1].lower()})"

    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", re.sub(r"(?<!\*)`([A-Z]\w+)`", link, text))


@functools.cache
def _pages() -> dict[str, str]:
    """The page on which each name has its entry."""
    return {
        _title(name): page.name
        for page in ROOT.glob("docs/*.md")
        for names in re.findall(r'<!-- generated: api\("(.*?)"', page.read_text("utf-8"))
        for name in names.split()
    }


def _prose(docstring: str) -> str:
    return "\n\n".join(
        "\n".join(map(_wrapped, re.split(r"\n(?=- )", paragraph))) for paragraph in docstring.split("\n\n")
    )


def _wrapped(text: str) -> str:
    indent = "  " if text.startswith("- ") else ""
    return textwrap.fill(" ".join(text.split()), _WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def _assignments(values: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    pairs = []
    for name, value in values.items():
        inner = value.items() if isinstance(value, Mapping) else [("name", value)]
        pairs += [f"`{name if key == 'name' else f'{name}.{key}'}={_value(one)}`" for key, one in inner]
    return ", ".join(pairs)


def _value(value: Any) -> str:
    return value if isinstance(value, str) else re.sub(r"\.0\b", "", json.dumps(value))


def _table(headings: tuple[str, ...], rows: Iterable[Iterable[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(' '.join(cell.split()).replace('|', r'\|') for cell in cells)} |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


if __name__ == "__main__":
    for page in ROOT.glob("docs/*.md"):
        page.write_text(refreshed(page.read_text("utf-8")), "utf-8", newline="\n")
