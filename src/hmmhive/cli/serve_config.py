"""The config file of `hmmhive serve`: TOML with the command's flags, and its databases."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from hmmhive.daemon.plan import Listed
from hmmhive.errors import OptionError
from hmmhive.service.served import ID

_MAX_BYTES = 1 << 20
_ID_RULE = "a letter or digit, then up to 99 more or any of . _ -"
_FLAG = re.compile(r"--[a-z-]+")
_NOT_PATHS = ("-", "off")
_BACKSLASH = "Write a path with /, and any other text with a backslash in 'single quotes'"
# By what a line that is not TOML holds. The first match counts.
_ADVICE = {
    r"[\u2018\u2019\u201c-\u201e]": 'It has curly quotes. Type straight ones, as in key = "text"',
    r"[\xa0\u2000-\u200d\u202f\u2060\ufeff]": "It has an invisible character. Type it again",
    r"\\": _BACKSLASH,
    "": 'A line reads key = 123, key = true or key = "text"',
}


@dataclass(frozen=True)
class Config:
    path: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)  # by the name of the flag's parameter
    keys: dict[str, str] = field(default_factory=dict)  # by flag, as the file spells them
    databases: Sequence[Listed] = ()

    @classmethod
    def read(cls, path: Path, options: Sequence[click.Option]) -> "Config":
        """Paths in it are relative to its folder."""
        known = {option.opts[0].removeprefix("--"): option for option in options}
        keys: dict[str, str] = {}
        values = {}
        try:
            table = _table(path)
            databases = _databases(table.pop("databases", []), path.parent)
            for key, value in table.items():
                if (option := known.get(key.replace("_", "-"))) is None:
                    raise _unknown(key, [*known, "databases"], "The keys are the flags of 'serve'")
                if (flag := option.opts[0]) in keys:
                    raise OptionError(f"'{keys[flag]}' and '{key}' are one key. Drop one.")
                keys[flag], values[str(option.name)] = key, _value(key, value, option, path.parent)
        except OptionError as error:
            raise OptionError(f"{path}: {error}") from error
        return cls(path, values, keys, databases)

    @contextmanager
    def naming_keys(self, overridden: Collection[str]) -> Iterator[None]:
        """An error names this file and its keys, unless it is about a flag or a variable."""
        keys = {flag: key for flag, key in self.keys.items() if flag not in overridden}

        def as_key(flag: re.Match[str]) -> str:
            return f"'{keys[flag[0]]}'" if flag[0] in keys else flag[0]

        try:
            yield
        except OptionError as error:
            message = _FLAG.sub(as_key, str(error))
            typed = message.startswith("HMMHIVE_") or set(_FLAG.findall(message)) & set(overridden)
            if self.path is None or (typed and message == str(error)):
                raise
            raise OptionError(f"{self.path}: {message}") from error

    def with_arguments(self, arguments: Sequence[str]) -> list[Listed]:
        """The file's databases, then the command line's. ID=PATH replaces the path of that id."""
        databases, given = list(self.databases), list(map(_argument, arguments))
        _refuse_repeats(given)
        ids = [each.id for each in databases]
        for each in given:
            if each.id and each.id in ids:
                place = ids.index(each.id)
                databases[place] = replace(each, title=databases[place].title)
            else:
                databases.append(each)
        if not databases:
            where = f"{self.path} has no [[databases]]" if self.path else "there is no --config"
            raise OptionError(f"Missing argument 'DATABASE...', and {where}.")
        return databases


def _argument(word: str) -> Listed:
    name, equals, path = word.partition("=")
    if word.endswith(".toml"):
        raise OptionError(f"{word} is no database. Give it as --config {word}.")
    if not equals or os.path.lexists(word) or os.sep in name:
        return Listed(word)
    if not ID.fullmatch(name) or not path:
        raise OptionError(f"{word} is no file, nor ID=PATH (an id is {_ID_RULE}).")
    return Listed(os.path.expanduser(path), name)


def _table(path: Path) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise OptionError("it is over 1 MB. Is it a database? Those follow the options.")
        text = re.sub(r"\r+\n|\r", "\n", data.decode(json.detect_encoding(data)))
        return tomllib.loads(text)
    except OSError as error:
        raise OptionError(f"{error.strerror}.") from error
    except UnicodeError as error:
        raise OptionError("it is not UTF-8 text. Save it as that.") from error
    except RecursionError as error:
        raise OptionError("its brackets are nested too deeply.") from error
    except tomllib.TOMLDecodeError as error:
        raise OptionError(_explained(str(error), text)) from error


def _explained(error: str, text: str) -> str:
    """It names the line's key but never shows its value, which may be the token."""
    number = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    key = re.match(r"\W*([\w-]+)\W*?[=:]", line)
    advice = next(advice for sign, advice in _ADVICE.items() if re.search(sign, line))
    if key and error.startswith("Cannot overwrite"):
        return f"'{key[1]}' is given twice ({number[0] if number else 'at the end'}). Drop one."
    return f"{f'the line of {key[1]!r}' if key else 'it'} is not TOML: {error}. {advice}."


def _value(key: str, value: object, option: click.Option, folder: Path) -> Any:
    if option.is_flag:
        if not isinstance(value, bool):
            raise OptionError(f"'{key}' must be true or false, without quotes.")
        return value
    words = []
    for item in value if option.multiple and isinstance(value, list) else [value]:
        if type(item) not in (str, int, float) or "\0" in str(item):
            kind = "a list of texts" if option.multiple else "a number, or text in quotes"
            raise OptionError(f"'{key}' must be {kind}.")
        is_path = isinstance(option.type, click.Path)
        words.append(_path(str(item), folder) if is_path and item not in _NOT_PATHS else str(item))
    try:
        converted = tuple(option.type.convert(word, option, None) for word in words)
    except click.BadParameter as error:
        raise OptionError(f"'{key}': {error.message}") from error
    return converted if option.multiple else converted[0]


def _databases(entries: object, folder: Path) -> list[Listed]:
    if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
        raise OptionError("'databases' must be tables, each under a line [[databases]].")
    databases = []
    for number, entry in enumerate(entries, 1):
        try:
            databases.append(_database(entry, folder))
        except OptionError as error:
            raise OptionError(f"[[databases]] number {number}: {error}") from error
    _refuse_repeats(databases)
    return databases


def _database(entry: Mapping[str, Any], folder: Path) -> Listed:
    known = [each.name for each in fields(Listed)]
    for key, value in entry.items():
        if key not in known:
            advice = f"A database has {', '.join(known)}. Flags go above the first [[databases]]"
            raise _unknown(key, known, advice)
        # As numbers, the versions 2024_01 and 37.10 would become 202401 and 37.1.
        if not isinstance(value, str):
            raise OptionError(f"'{key}' must be one line of text, in quotes.")
        if re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", value):
            raise OptionError(f"'{key}' must be one line of text, not {value!r}. {_BACKSLASH}.")
    if not entry.get("path"):
        raise OptionError("'path' is missing.")
    if "id" in entry and not ID.fullmatch(entry["id"]):
        raise OptionError(f"'id' must be {_ID_RULE}, not {entry['id'][:120]!r}.")
    if not os.path.exists(path := _path(entry["path"], folder)):
        raise OptionError(f"'path': there is no {path!r}.")
    return Listed(**{**entry, "path": path})


def _refuse_repeats(databases: Sequence[Listed]) -> None:
    ids = [each.id for each in databases if each.id]
    for name in (name for name in ids if ids.count(name) > 1):
        raise OptionError(f"two databases have the 'id' {name}. Give each its own.")


def _path(text: str, folder: Path) -> str:
    return os.path.join(folder.absolute(), os.path.expanduser(text))


def _unknown(key: str, known: Sequence[str], advice: str) -> OptionError:
    close = get_close_matches(key.lower(), known, 1, 0.75)
    return OptionError(
        f"unknown key {key!r}. " + (f"Did you mean '{close[0]}'?" if close else f"{advice}.")
    )
