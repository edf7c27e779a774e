"""What a batch computes, and when two runs compute the same thing."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from hmmhive.formats.labels import as_text, qualified

if TYPE_CHECKING:
    from hmmhive.engine.options import SearchOptions

HMMER_PROGRAMS = ("hmmsearch", "phmmer", "hmmscan")
BLAST_PROGRAMS = ("blastp", "blastn", "blastx", "tblastn", "tblastx")
FAKE = "fake"

# What searched, and in what: the program's version and facts that identify the database.
Origin = dict[str, Any]

_SPEED_ONLY = ("-num_threads", "-mt_mode")


class Item(NamedTuple):
    """One query as it is stored and sent. `position` is its place in the input, from 1.

    `data` is a binary profile for hmmsearch, digital residues for phmmer and hmmscan,
    and letters otherwise. After its last NUL, `label` may name the query's file: `with_source`.
    """

    position: int
    label: bytes
    length: int
    data: bytes

    @property
    def name(self) -> str:
        return as_text(self.label.partition(b"\0")[0])

    @property
    def own_label(self) -> bytes:
        return self.label[: self.label.rfind(b"\0") + 1]

    @property
    def source(self) -> tuple[str, bool]:
        """Its file, and whether that is in a folder."""
        tail = as_text(self.label.rpartition(b"\0")[2])
        return tail.removeprefix("/"), tail.startswith("/")

    @property
    def key(self) -> str:
        """In the store, unless an earlier query has it. Names repeat among a folder's files."""
        source, in_folder = self.source
        return qualified(source * in_folder, self.name)


def with_source(label: bytes, source: str, in_folder: bool) -> bytes:
    return label + b"/" * in_folder + source.encode()


class Outcome(NamedTuple):
    """A query's encoded value, or the reason why it has none."""

    position: int
    value: bytes | None
    reason: str = ""


@dataclass(frozen=True)
class BatchSpec:
    """The fields are plain JSON, as the store records them.

    database: a path or a BLASTDB name. It may differ between runs; the `Origin` may not.
    folder: where the run was started, for relative paths and the filter's module.
    options: `SearchOptions` by name, or BLAST's flags with their values ("" for a switch).
    report: HMMER's flags that shape its text report.
    refinement: `Refinement` by name.
    raw: the filter gets the program's (stdout, stderr) instead of the record.
    genes: how the genes of contigs are called, on either side.
    """

    program: str
    database: str = ""
    database_format: str | None = None
    folder: str = field(default_factory=os.getcwd)
    options: dict[str, Any] = field(default_factory=dict)
    report: dict[str, Any] = field(default_factory=dict)
    refinement: dict[str, Any] = field(default_factory=dict)
    filter: str = ""
    raw: bool = False
    genes: str | None = None

    @cached_property
    def search_options(self) -> "SearchOptions":
        from hmmhive.engine.options import SearchOptions

        return SearchOptions(**self.options)

    @property
    def searches_singly(self) -> bool:
        """Without gaps, BLAST links matches by cutoffs that depend on the run's other queries."""
        return self.program == "tblastx" or "-ungapped" in self.options

    def settings(self) -> dict[str, Any]:
        """Everything that decides a stored value, under the names that users know."""
        from hmmhive.engine.options import OPTIONS
        from hmmhive.engine.refinement import REFINE_OPTIONS

        flags = {name: option.flag for name, option in (OPTIONS | REFINE_OPTIONS).items()}
        named: dict[str, Any] = {"the program": self.program, **self.report}
        for name, value in self.options.items():
            if name == "matrix_text":
                named["the content of --mxfile"] = value
            elif self.program in HMMER_PROGRAMS:
                named[flags.get(name, name)] = value
            elif name not in _SPEED_ONLY:
                named[name] = _number_or_text(value) if value else True
        named.pop("--mxfile", None)
        named |= {flags.get(name, name): v for name, v in self.refinement.items()}
        if self.genes:
            named["--gene-mode"] = self.genes
        if self.filter:
            named["the filter"] = self.filter
        if self.raw:
            named["the filter's input"] = "raw"
        return named


def hmmer_options(options: "SearchOptions") -> dict[str, Any]:
    """For `BatchSpec.options`. A matrix file's text goes along, since workers lack the file."""
    matrix = {} if options.matrix_text is None else {"matrix_text": options.matrix_text}
    return options.changed() | matrix


def brief(refinement: dict[str, Any]) -> dict[str, Any]:
    """With a word in place of each side file's text."""
    return {name: "TABLE" if isinstance(v, str) else v for name, v in refinement.items()}


def differences(stored: dict[str, Any], given: dict[str, Any]) -> Iterator[str]:
    for name in {**stored, **given}:
        old, new = stored.get(name), given.get(name)
        if old != new:
            if "\n" in f"{old}{new}" and None not in (old, new):
                yield f"{name} has changed"
            else:
                yield f"{name} was {_shown(old)} and is now {_shown(new)}"


def origin_differences(stored: Origin, given: Origin) -> Iterator[str]:
    def named(origin: Origin) -> dict[str, Any]:
        facts = {f"the database's {name}": v for name, v in origin["database"].items()}
        return {"the program's version": origin["version"], **facts}

    return differences(named(stored), named(given))


def _number_or_text(value: str) -> float | str:
    try:
        return float(value)
    except ValueError:
        return value


def _shown(value: object) -> str:
    if value is None or value is True or "\n" in str(value):
        return "set" if value else "not set"
    return f"{value:.15g}" if isinstance(value, float) else str(value)
