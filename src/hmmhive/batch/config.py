"""Read a section of a zounds config file."""

import configparser
import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hmmhive.batch.blast.options import translate_blastall
from hmmhive.batch.record_functions import check_name
from hmmhive.batch.spec import BLAST_PROGRAMS, FAKE, BatchSpec, hmmer_options
from hmmhive.engine import getopts
from hmmhive.engine.options import OPTIONS, SearchOptions
from hmmhive.errors import InputError, OptionError

DEFAULT_PORT = 5679
MAX_BYTES = 10 << 20

_KEYS = (
    "cmdtype", "host", "port", "sequences", "store_db", "chunksize", "n_chunks", "dump_frequency",
    "filter", "filter_input", "program", "blastdb", "blast_options", "hmmscandb", "hmmscan_options",
)  # fmt: skip
_REPORT_FLAGS = [
    *map(getopts.Flag, ("--acc", "--noali", "--notextw")),
    getopts.Flag("--textw", int, range=("from 120 to 1000000", lambda n: 120 <= n <= 10**6)),
]
_IGNORED_FLAGS = [getopts.Flag("--cpu", int), getopts.Flag("--qformat", str)]


@dataclass(frozen=True)
class Config:
    spec: BatchSpec
    sequences: str
    store: str
    host: str
    port: int
    chunk_size: int | None
    chunks_per_worker: int | None


def read_config(path: str, section: str, warn: Callable[[str], None]) -> Config:
    where = f"{path}, [{section}]"
    values = _read_section(path, section, lambda text: warn(f"{where}: {text}"))
    try:
        _count(values, "dump_frequency")  # results are uploaded as soon as a chunk ends
        return Config(
            _spec(values, lambda text: warn(f"{where}: {text}")),
            _path(values, "sequences"),
            _path(values, "store_db") if values["store_db"] else f"{section}.db",
            values["host"] or "0.0.0.0",
            _count(values, "port", 65535) or DEFAULT_PORT,
            _count(values, "chunksize"),
            _count(values, "n_chunks"),
        )
    except OptionError as error:
        raise OptionError(f"{where}: {error}") from None


def _read_section(path: str, section: str, warn: Callable[[str], None]) -> dict[str, str]:
    """Every known key, empty if it is absent."""
    # Python 2 let a later key or section replace an earlier one, and a ';' start a comment.
    parser = configparser.ConfigParser(strict=False, inline_comment_prefixes=(";", "#"))
    try:
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES or "\0" in text:
            raise InputError(f"{path}: is not a config file. Save it as plain text in UTF-8.")
        # An indented line continues a value, unless it is plainly a key or a section.
        starts = rf"(?mi)^[^\S\n]+(?=(?:{'|'.join(_KEYS)})\s*[=:]|\[)"
        parser.read_string(re.sub(starts, "", text.replace("\xa0", " ")), path)
        names = {name.strip(): name for name in parser}
        if section not in names:
            known = ", ".join(parser.sections()) or "none"
            raise InputError(f"{path}: has no section [{section}]. Its sections: {known}.")
        keys = parser[names[section]]
        for key in keys.keys() - _KEYS:
            if f"%({key})s" not in text.lower():
                near = difflib.get_close_matches(key, _KEYS, 1)
                warn(f"the key {key} is not used." + "".join(f" Is it {n}?" for n in near))
        return {key: _unquoted(keys.get(key, "").strip()) for key in _KEYS}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except configparser.MissingSectionHeaderError as error:
        raise InputError(f"{path}, line {error.lineno}: expected a [section] first.") from None
    except configparser.ParsingError as error:
        number, line = error.errors[0]
        raise InputError(f"{path}, line {number}: expected key=value, not {line}.") from None
    except configparser.InterpolationError as error:
        raise InputError(
            f"{path}, [{section}], {error.option}: cannot fill in its '%'. "
            "Write %(key)s for the value of a key that exists, and %% for a percent sign."
        ) from None


def _spec(values: Mapping[str, str], warn: Callable[[str], None]) -> BatchSpec:
    default = "hmmer3" if values["hmmscandb"] and not values["blastdb"] else "blast"
    kind = _choice(values, "cmdtype", ("blast", "hmmer3", FAKE), default)
    raw = _choice(values, "filter_input", ("record", "raw"), "record") == "raw"
    check_name(values["filter"])
    common: dict[str, Any] = {"filter": values["filter"], "raw": raw}
    if kind == FAKE:
        return BatchSpec(FAKE, **common)
    if kind == "blast":
        program = _choice(values, "program", BLAST_PROGRAMS, "")
        flags = translate_blastall(values["blast_options"], program, raw, warn)
        return BatchSpec(program, _path(values, "blastdb"), options=flags, **common)
    known = [*getopts.search_flags(OPTIONS), *_REPORT_FLAGS, *_IGNORED_FLAGS]
    try:
        line = getopts.parse(known, getopts.split_words(values["hmmscan_options"]))
        if line.arguments:
            raise OptionError(f"expected an option such as -E, but found {line.arguments[0]!r}.")
        options = hmmer_options(SearchOptions.from_given(line.search_options()))
    except OptionError as error:
        raise OptionError(f"hmmscan_options: {error}") from None
    report = {f.name: line.values[f.name] for f in _REPORT_FLAGS if f.name in line.values}
    return BatchSpec(
        "hmmscan", _path(values, "hmmscandb"), options=options, report=report, **common
    )


def _unquoted(value: str) -> str:
    quoted = re.fullmatch(r"\"([^\"]*)\"|'([^']*)'", value)
    return (quoted[1] or quoted[2] or "") if quoted else value


def _path(values: Mapping[str, str], key: str) -> str:
    if not values[key]:
        raise OptionError(f"{key} is missing. Add a line {key}=PATH.")
    if "\n" in values[key]:
        raise OptionError(f"{key} runs over two lines. Is the next line indented by mistake?")
    return str(Path(values[key]).expanduser()) if values[key].startswith("~/") else values[key]


def _choice(values: Mapping[str, str], key: str, choices: tuple[str, ...], default: str) -> str:
    if (value := values[key].lower() or default) not in choices:
        found = f"not {values[key]!r}" if value else "but it is missing"
        raise OptionError(f"{key} must be one of {', '.join(choices)}, {found}.")
    return value


def _count(values: Mapping[str, str], key: str, most: int = 10**9) -> int | None:
    if not (text := values[key]):
        return None
    if not re.fullmatch(r"\+?[0-9]{1,10}", text) or not 1 <= int(text) <= most:
        raise OptionError(f"{key} must be digits, a number from 1 to {most}, not {text!r}.")
    return int(text)
