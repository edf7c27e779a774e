"""The line after `@`: which database to search, and with which options."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hmmhive.engine import getopts
from hmmhive.engine.getopts import CommandLine, Flag
from hmmhive.engine.options import OPTIONS, Range, SearchOptions
from hmmhive.errors import OptionError

_LAST_POSITION = 2**32
_MAX_RANGES = 2_000_000
_MAX_WORDS = 200  # more than all options with their values, and none may be repeated

_POSITIVE: Range = ("above 0", lambda n: n > 0)
FLAGS = [
    Flag("--seqdb", int, range=_POSITIVE, excludes=("--hmmdb",)),
    Flag("--hmmdb", int, range=_POSITIVE),
    Flag("--seqdb_ranges", str, requires="--seqdb"),
    *getopts.search_flags(name for name in OPTIONS if name != "cut_fallback"),
    # hmmpgmd takes these and does nothing with them.
    *(Flag(name) for name in ("--acc", "--noali", "-M", "--watson", "--crick")),
    Flag("-m", excludes=("-M",)),
    Flag("-c", int),
    Flag("-l", int),
    Flag("--informat", str),
]

# PyHMMER joins its options without spaces: -E1e-05--domE1.0--nobias-Z100.0--seed7
_JOINED_OPTION = re.compile(
    r"(--(?:cut_(?:ga|nc|tc)|nobias|nonull2))"
    r"|(-[ETZ]|--(?:(?:dom|inc|incdom)[ET]|F[123]|domZ|seed))"
    r"(-?(?:\d++(?:\.\d*+)?(?:e[-+]?\d++)?|inf))",
    re.ASCII,
)
_SPACE_IN_LIST = re.compile(r",[ \t]++(?=\d)", re.ASCII)
_RANGE = re.compile(r"(\d++)(?:(\D++)(\d*+))?", re.ASCII)


@dataclass(frozen=True)
class OptionLine:
    seqdb: int | None
    hmmdb: int | None
    ranges: tuple[tuple[int, int], ...] | None
    options: SearchOptions


def read_option_line(line: str, *, sequence_query: bool) -> OptionLine:
    """What the server makes of a line. Anything wrong raises `OptionError`."""
    parsed = parse_words(_separate(_split(line)))
    values, given = parsed.values, parsed.search_options()
    if "mxfile" in given:
        raise OptionError("--mxfile would read a file on the server. Choose a matrix with --mx.")
    if not (sequence_query and "--seqdb" in values):
        given.pop("mx", None)  # no matrix is used, so hmmpgmd takes any name
    ranges = values.get("--seqdb_ranges")
    return OptionLine(
        values.get("--seqdb"),
        values.get("--hmmdb"),
        None if ranges is None else tuple(_read_ranges(ranges)),
        SearchOptions.from_given(given),
    )


class StrayWord(OptionError):
    """A word that is neither an option nor the value of one."""


def parse_words(words: Iterable[str]) -> CommandLine:
    """By hmmpgmd's own rules, with nothing repaired."""
    parsed = getopts.parse(FLAGS, words)
    if parsed.arguments:
        raise StrayWord("Incorrect number of command line arguments.")
    return parsed


def _split(line: str) -> list[str]:
    """Count before splitting: millions of pieces take far more memory than their text."""
    if line.count(",") > _MAX_RANGES:
        raise OptionError(f"--seqdb_ranges takes at most {_MAX_RANGES:,} ranges. Join neighbours.")
    line = _SPACE_IN_LIST.sub(",", line)
    if len(line.split(maxsplit=_MAX_WORDS)) > _MAX_WORDS or line.count('"') > 2 * _MAX_WORDS:
        raise OptionError(f"the line has over {_MAX_WORDS} words. Is its line break missing?")
    return getopts.split_words(line)


def _separate(words: list[str]) -> Iterator[str]:
    for word in words:
        pieces: list[str] = []
        end = 0
        while len(pieces) < _MAX_WORDS and (option := _JOINED_OPTION.match(word, end)):
            pieces += filter(None, option.groups())
            end = option.end()
        yield from pieces if pieces and end == len(word) else [word]


def _read_ranges(text: str) -> Iterator[tuple[int, int]]:
    if not text.strip(", "):
        raise OptionError("--seqdb_ranges is empty. Give ranges such as 1..100,250.")
    for item in filter(None, text.split(",")):
        match = _RANGE.fullmatch(item.strip())
        if match is None:
            raise OptionError(f"--seqdb_ranges takes ranges such as 1..100,250, not {item[:40]!r}.")
        first, separator, last = match.groups()
        yield _position(first), _position(last if separator else first)


def _position(digits: str) -> int:
    """Any number of digits. With none, as in `100..`, the range is empty."""
    return min(int(digits.lstrip("0")[:11] or 0), _LAST_POSITION + 1)
