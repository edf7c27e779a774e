"""Queries: one sequence or one profile each, small enough to send to a worker."""

import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, Literal, get_args

from hmmhive.database import Database, ProfileDatabase, SequenceDatabase, access, open_database
from hmmhive.errors import InputError
from hmmhive.formats import alignments, profiles
from hmmhive.formats.labels import as_text, make_label, split_label
from hmmhive.formats.objects import entries_of
from hmmhive.formats.packed import Packed, pack, read_packed
from hmmhive.formats.parallel import Helpers
from hmmhive.formats.sequences import SequenceBlock, digitize, read_sequences, spell
from hmmhive.formats.source import Source
from hmmhive.native import core
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from pyhmmer import easel

_REMEMBERED_NAMES = 200_000
_MOST_HELPERS = 4
_BLOCK_ENTRIES = 2048


@dataclass(frozen=True, repr=False)
class Query:
    """Make one with `from_sequence` or `from_hmm`. `source` names a sequence's file."""

    kind: Literal["sequence", "profile"]
    length: int
    label: bytes
    residues: bytes = b""  # digital codes
    hmm: bytes = b""  # HMMER's binary format; for a sequence, its profile once calibrated
    cutoffs: tuple[str, ...] = field(default=())
    source: str = field(default="", compare=False)
    in_folder: bool = field(default=False, compare=False)  # so its name alone may not tell it

    @classmethod
    def from_sequence(
        cls, name: str, sequence: str, description: str = "", accession: str = ""
    ) -> "Query":
        residues = digitize(sequence, name)
        return cls("sequence", len(residues), make_label(name, accession, description), residues)

    @classmethod
    def from_hmm(cls, hmm: profiles.HMM) -> "Query":
        profiles.require_searchable(hmm, "query")
        return _profile_query(pack(hmm))

    @property
    def name(self) -> str:
        return as_text(split_label(self.label)[0])

    @property
    def accession(self) -> str:
        return as_text(split_label(self.label)[1])

    @property
    def description(self) -> str:
        return as_text(split_label(self.label)[2])

    @property
    def sequence(self) -> str:
        """The residues of a sequence query; empty for a profile."""
        return spell(self.residues)

    def to_pyhmmer(self) -> "profiles.HMM | easel.DigitalSequence[Any]":
        from pyhmmer import easel

        if self.kind == "profile":
            return profiles.from_binary(self.hmm)
        return easel.TextSequence(
            name=self.name,
            accession=self.accession,
            description=self.description,
            sequence=self.sequence,
        ).digitize(alignments.amino())

    def __repr__(self) -> str:
        return f"<Query {self.name!r}, {self.kind} of length {self.length}>"


@dataclass(frozen=True)
class QueryBlock:
    """Those from `begin` to `end` of a block's sequences. The core takes them without Python."""

    sequences: SequenceBlock
    begin: int
    end: int
    source: str = ""
    in_folder: bool = False

    @property
    def lengths(self) -> memoryview:
        return memoryview(self.sequences.lengths).cast("I")[self.begin : self.end]

    def part(self, begin: int, end: int) -> "QueryBlock":
        return replace(self, begin=self.begin + begin, end=self.begin + end)

    def __len__(self) -> int:
        return self.end - self.begin

    def __iter__(self) -> Iterator[Query]:
        origin = (self.source, self.in_folder)
        for label, residues in islice(self.sequences, self.begin, self.end):
            yield Query("sequence", len(residues), label, residues, b"", (), *origin)


def _profile_query(profile: Packed) -> Query:
    nodes, label, binary, cutoffs = profile
    return Query("profile", nodes, label, b"", binary, cutoffs)


def one_by_one(queries: Iterable[Query | QueryBlock]) -> Iterator[Query]:
    for item in queries:
        if isinstance(item, QueryBlock):
            yield from item
        else:
            yield item


def count_of(item: Query | QueryBlock) -> int:
    return len(item) if isinstance(item, QueryBlock) else 1


def first_of(item: Query | QueryBlock) -> Query:
    return next(iter(item)) if isinstance(item, QueryBlock) else item


def read_queries(
    source: Source, notices: Notices, as_sequences: bool = False, threads: int = 1
) -> Iterator[Query]:
    """An alignment is one profile, or with `as_sequences` a list of its rows."""
    return one_by_one(read_query_blocks(source, notices, as_sequences, threads))


def read_query_blocks(
    source: Source, notices: Notices, as_sequences: bool = False, threads: int = 1
) -> Iterator[Query | QueryBlock]:
    """As `read_queries`, with sequences left in their blocks, of which none is empty."""
    if source.content == "hive":
        if not source.source:
            raise InputError(f"{source.name}: is a built database. Give it by its path.")
        database = open_database(source.name, notices=notices)
        yield from _entries_in(database, source.source if source.in_folder else "")
        return
    aligned = None if as_sequences else _aligned_fasta(source, notices)
    as_rows = as_sequences and source.content == "alignment"
    if source.content == "empty" and not source.name.endswith(".h3m"):
        notices.warn(f"{source.name}: the file is empty.")
    elif aligned:
        yield from map(Query.from_hmm, profiles.build_profiles(source, aligned, notices))
    elif source.content not in ("fasta", "hmmpgmd", "flatfile") and not as_rows:
        with _helpers(source, threads) as helpers:
            read = map(_profile_query, read_packed(source, notices, helpers))
            yield from _noting_repeats(read, source, notices)
    else:
        with _helpers(source, threads) as helpers:
            blocks = read_sequences(source, notices, helpers=helpers)
            origin = (source.source, source.in_folder)
            queries = (QueryBlock(block, 0, len(block), *origin) for block in blocks if block)
            yield from _noting_repeats(queries, source, notices)


def _helpers(source: Source, threads: int) -> Helpers:
    """Only for a file of several megabytes. To read ahead in a pipe would hold results back."""
    large = threads > 1 and (source.fraction_read() or 1) < 0.25
    return Helpers(min(threads, _MOST_HELPERS) if large else 0)


def parse_queries(
    data: bytes | str,
    notices: Notices,
    *,
    format: str | None = None,
    as_sequences: bool = False,
    max_bytes: int | None = None,
) -> Iterator[Query]:
    """From pasted or uploaded text. Residues without a header are one query called query."""
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    source = Source(io.BytesIO(raw), "query", format, max_bytes, bare_name="query")
    return read_queries(source, notices, as_sequences)


def _aligned_fasta(source: Source, notices: Notices) -> str | None:
    """The alignment format of what looks like FASTA, unless it is a list of sequences."""
    if source.content != "fasta" or source.format:
        return None
    if format := alignments.format_by_suffix(source):
        return format
    if format := alignments.format_by_rows(alignments.first_gapped_rows(source)):
        notices.warn(
            f"{source.name}: its rows are aligned, so it is searched as one profile. Give the "
            f"query format as {format} to confirm that, or as fasta to search each sequence."
        )
    return format


def _noting_repeats(
    queries: Iterable[Query | QueryBlock], source: Source, notices: Notices
) -> Iterator[Query | QueryBlock]:
    """Warn at the first repeated name. Only so many are remembered, so that memory stays flat."""
    seen = core.SeenNames(_REMEMBERED_NAMES)
    remaining = iter(queries)
    for item in remaining:
        name = seen.first_repeat(item.label if isinstance(item, Query) else item.sequences.labels)
        if name is not None:
            notices.warn(
                f"{source.name}: the name {as_text(name)} is repeated. "
                "All queries are searched; their positions tell them apart."
            )
        yield item
        if name is not None:
            yield from remaining


def as_queries(
    given: Any,
    notices: Notices,
    format: str | None = None,
    as_sequences: bool = False,
    genes: str | None = None,
    threads: int = 1,
) -> Iterator[Query]:
    """From a `Query`, a database, whatever `entries_of` takes, or an iterable of those."""
    for entry in entries_of(given, notices, format, genes, keep=(Query, *get_args(Database))):
        if isinstance(entry, Source):
            yield from read_queries(entry, notices, as_sequences, threads)
        elif isinstance(entry, Query):
            yield entry
        elif isinstance(entry, tuple):
            yield Query("sequence", len(entry[1]), *entry)
        elif isinstance(entry, Database):
            yield from one_by_one(_entries_in(entry))
        else:
            yield Query.from_hmm(entry)


def queries_at(
    database: SequenceDatabase, positions: Iterable[int], outer: str = ""
) -> Iterator[QueryBlock]:
    """`outer` is the database's own name in a folder."""
    sources, segments = access.sources(database), access.built_segments(database)
    for _, of_one_file in groupby(positions, partial(bisect_right, sources.starts)):
        while some := list(islice(of_one_file, _BLOCK_ENTRIES)):
            source = sources.of(some[0])
            if outer:
                source = f"{outer}/{source}" if sources.several else outer
            in_folder = sources.several or bool(outer)
            block = SequenceBlock(*segments.block_at(some))
            yield QueryBlock(block, 0, len(block), source, in_folder)


def _entries_in(database: Database, outer: str = "") -> Iterator[Query | QueryBlock]:
    if isinstance(database, ProfileDatabase):
        return map(Query.from_hmm, database)
    return queries_at(database, range(len(database)), outer)
