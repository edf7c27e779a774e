"""Parse options by the rules of HMMER's programs, which differ from click's and argparse's.

Options come before arguments. A long option may be cut to any unique prefix, short
ones may be run together (`-E1e-5`), none may be repeated, and text that starts with
a dash must be attached (`--tblout=-x`).
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hmmhive.engine.options import ANY, OPTIONS, Range
from hmmhive.errors import OptionError

# What C's strtol and strtod take. Python's int and float also take "1_0" and other scripts' digits.
_INTEGER = re.compile(r"\s*[-+]?\d{1,18}\s*", re.ASCII)
_REAL = re.compile(r"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf(inity)?)\s*", re.ASCII | re.I)
_WORD = re.compile(r'"([^"]*)"?|(\S+)', re.ASCII)
_SPELLINGS = {"F2": "1e-3", "F3": "1e-5"}  # defaults that HMMER spells unlike Python
_ITERATIVE_SPELLINGS = {"incE": "0.001", "incdomE": "0.001"}


@dataclass(frozen=True)
class Flag:
    """One option. A `bool` takes no value. `default` is text, as a user would type it."""

    name: str
    type: type = bool
    help: str = ""
    default: str | None = None
    range: Range = ANY
    excludes: tuple[str, ...] = ()
    requires: str | None = None
    variable: str | None = None  # of the environment; the command line overrides it

    def convert(self, text: str, where: str = "") -> Any:
        if self.type is bool:
            return True
        for kind, pattern, wanted in ((int, _INTEGER, "whole number"), (float, _REAL, "number")):
            if self.type is kind and not pattern.fullmatch(text):
                raise OptionError(f"{self.name}{where} takes a {wanted}, not {text[:40]!r}.")
        value, (description, accepts) = self.type(text), self.range
        if not accepts(value):
            raise OptionError(f"{self.name}{where} must be {description}, not {text[:40]}.")
        return value


@dataclass(frozen=True)
class CommandLine:
    """The options that were given, by flag and in the order of their table, and the rest."""

    values: dict[str, Any]
    texts: dict[str, str]  # as typed; empty for an option without a value
    arguments: list[str]

    def search_options(self) -> dict[str, Any]:
        """Those that `SearchOptions.from_given` takes."""
        return {name: self.values[o.flag] for name, o in OPTIONS.items() if o.flag in self.values}


def search_flags(names: Iterable[str], iterative: bool = False) -> list[Flag]:
    """The flags of these `SearchOptions`, which checks their ranges and conflicts itself."""
    spellings = _SPELLINGS | (_ITERATIVE_SPELLINGS if iterative else {})
    flags = []
    for option in (OPTIONS[name] for name in names if name != "per_source"):  # --pe is --pextend
        default = None if option.default is None or option.type is bool else str(option.default)
        flags.append(
            Flag(option.flag, option.type, option.help, spellings.get(option.name, default))
        )
    return flags


def in_use(flags: Iterable[Flag], texts: Mapping[str, str]) -> dict[str, str]:
    """Those that a report's header lists. HMMER compares text: `-E 10` is not its `-E 10.0`."""
    defaults = {flag.name: flag.default for flag in flags}
    return {name: text for name, text in texts.items() if text != defaults.get(name)}


def split_words(line: str) -> list[str]:
    """The words of an option line. A word that opens with a double quote runs to the next."""
    return [quoted or plain for quoted, plain in _WORD.findall(line)]


def parse(
    flags: Sequence[Flag], words: Iterable[str], environment: Mapping[str, str] | None = None
) -> CommandLine:
    """`words` exclude the program's name. Anything wrong raises `OptionError`."""
    table, rest = {flag.name: flag for flag in flags}, deque(words)
    texts: dict[str, str] = {}
    for flag, text in _take_options(table, rest):
        if flag.name in texts:
            raise OptionError(f"{flag.name} is given twice. Drop one.")
        texts[flag.name] = text
    line = CommandLine({}, {}, list(rest))
    for name, flag in table.items():
        where = ""
        if name not in texts and flag.variable and environment and flag.variable in environment:
            texts[name], where = environment[flag.variable], f" (set by {flag.variable})"
        if name in texts:
            line.texts[name], line.values[name] = texts[name], flag.convert(texts[name], where)
    for name in line.values:
        flag = table[name]
        if flag.requires and flag.requires not in texts:
            raise OptionError(f"{name} needs {flag.requires}.")
        for other in flag.excludes:
            if other != name and other in texts:
                raise OptionError(f"{name} cannot be used with {other}. Drop one.")
    return line


def describe(flags: Sequence[Flag]) -> str:
    """One line of help for each flag that has some, laid out as HMMER does."""
    placeholders = {bool: "", int: " <n>", float: " <x>", str: " <s>"}
    shown = [(flag.name + placeholders[flag.type], flag) for flag in flags if flag.help]
    width = max((len(start) for start, _ in shown), default=0)
    return "".join(
        f"  {start:<{width}} : {flag.help}{f'  [{flag.default}]' if flag.default else ''}\n"
        for start, flag in shown
    )


def _take_options(table: Mapping[str, Flag], words: deque[str]) -> Iterator[tuple[Flag, str]]:
    while words and words[0].startswith("-") and words[0] != "-":
        word = words.popleft()
        if word == "--":
            return
        if word.startswith("--"):
            prefix, attached, text = word.partition("=")
            flag = _find(table, prefix)
            if flag.type is bool and attached:
                raise OptionError(f"{flag.name} takes no value.")
            yield flag, text if attached or flag.type is bool else _take_value(flag, words, "=")
            continue
        for end, letter in enumerate(word[1:], 2):
            if f"-{letter}" not in table:
                raise OptionError(f"there is no option {f'-{letter}'!r}.")
            flag = table[f"-{letter}"]
            if flag.type is not bool:
                yield flag, word[end:] or _take_value(flag, words, "")
                break
            yield flag, ""


def _find(table: Mapping[str, Flag], prefix: str) -> Flag:
    names = [prefix] if prefix in table else [name for name in table if name.startswith(prefix)]
    if not names:
        raise OptionError(f"there is no option {prefix[:40]!r}.")
    if len(names) > 1:
        raise OptionError(f"{prefix} could be {' or '.join(names)}. Spell it out.")
    return table[names[0]]


def _take_value(flag: Flag, words: deque[str], joint: str) -> str:
    if not words:
        raise OptionError(f"{flag.name} needs a value.")
    text = words.popleft()
    if flag.type is str and text.startswith("-"):
        raise OptionError(
            f"{flag.name} needs a value, but {text[:40]!r} looks like an option. "
            f"If it is the value, write {flag.name}{joint}{text[:40]}."
        )
    return text
