"""Queries: one sequence or one profile each, small enough to send to a worker."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pyhmmer import easel, plan7

from hmmhive.errors import InputError
from hmmhive.formats import alignments, pressed, profiles
from hmmhive.formats.labels import as_text, label_of, make_label, split_label
from hmmhive.formats.sequences import digitize, read_sequences, spell
from hmmhive.formats.source import Source, open_source
from hmmhive.notices import Notices

_REMEMBERED_NAMES = 200_000


@dataclass(frozen=True, repr=False)
class Query:
    """Make one with `from_sequence` or `from_hmm`; the fields are internal."""

    kind: Literal["sequence", "profile"]
    length: int
    label: bytes
    residues: bytes = b""  # digital codes
    hmm: bytes = b""  # HMMER's binary format; for a sequence, its profile once calibrated
    cutoffs: tuple[str, ...] = field(default=())

    @classmethod
    def from_sequence(
        cls, name: str, sequence: str, description: str = "", accession: str = ""
    ) -> "Query":
        residues = digitize(sequence, name)
        return cls("sequence", len(residues), make_label(name, accession, description), residues)

    @classmethod
    def from_hmm(cls, hmm: profiles.HMM) -> "Query":
        profiles.require_searchable(hmm, "query")
        label = label_of(hmm)
        cutoffs = tuple(profiles.cutoffs_of(hmm))
        return cls("profile", hmm.M, label, hmm=profiles.to_binary(hmm), cutoffs=cutoffs)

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
        if self.kind == "profile":
            return profiles.from_binary(self.hmm)
        return easel.TextSequence(
            name=self.name,
            accession=self.accession,
            description=self.description,
            sequence=self.sequence,
        ).digitize(profiles.AMINO)

    def __repr__(self) -> str:
        return f"<Query {self.name!r}, {self.kind} of length {self.length}>"


def read_queries(source: Source, notices: Notices, as_sequences: bool = False) -> Iterator[Query]:
    """An alignment is one profile, or with `as_sequences` a list of its rows."""
    if source.content == "hive":
        raise InputError(
            f"{source.name}: is a built database, not a file of queries. "
            "Give the queries first and the database second."
        )
    aligned = None if as_sequences else _aligned_fasta(source, notices)
    as_rows = as_sequences and source.content == "alignment"
    if source.content == "empty" and not source.name.endswith(".h3m"):
        notices.warn(f"{source.name}: the file is empty.")
    elif aligned:
        yield from map(Query.from_hmm, profiles.build_profiles(source, aligned, notices))
    elif source.content not in ("fasta", "hmmpgmd", "flatfile") and not as_rows:
        read = map(Query.from_hmm, profiles.read_and_check(source, notices))
        yield from _noting_repeats(read, source, notices)
    else:
        blocks = read_sequences(source, notices)
        queries = (
            Query("sequence", len(residues), label, residues)
            for block in blocks
            for label, residues in block
        )
        yield from _noting_repeats(queries, source, notices)


def parse_queries(
    data: bytes | str,
    notices: Notices,
    *,
    name: str = "query",
    format: str | None = None,
    as_sequences: bool = False,
    max_bytes: int | None = None,
) -> Iterator[Query]:
    """From pasted or uploaded text. Residues without a header are one query called `name`."""
    raw = data.encode(errors="replace") if isinstance(data, str) else data
    source = Source(io.BytesIO(raw), name, format, max_bytes, bare_name=name)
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


def _noting_repeats(queries: Iterable[Query], source: Source, notices: Notices) -> Iterator[Query]:
    """Warn at the first repeated name. Only so many are remembered, so that memory stays flat."""
    names: set[int] = set()
    remaining = iter(queries)
    for query in remaining:
        name = hash(query.label.partition(b"\0")[0])
        repeated = name in names
        if repeated:
            notices.warn(
                f"{source.name}: the name {query.name} is repeated. "
                "All queries are searched; their positions tell them apart."
            )
        elif len(names) < _REMEMBERED_NAMES:
            names.add(name)
        yield query
        if repeated:
            yield from remaining


def as_queries(
    given: Any, notices: Notices, format: str | None = None, as_sequences: bool = False
) -> Iterator[Query]:
    """From a path, an open file, a `Query`, a dict of sequences by name, a Biopython record,
    a PyHMMER sequence, HMM or alignment, or an iterable of those.
    """
    if isinstance(given, Query):
        yield given
    elif isinstance(given, str | os.PathLike):
        with open_source(pressed.file_to_read(given), format) as source:
            yield from read_queries(source, notices, as_sequences)
    elif hasattr(given, "readline"):
        data, name = given.read(), getattr(given, "name", None)
        data = data.encode(errors="surrogateescape") if isinstance(data, str) else data
        source = Source.from_bytes(data, name if isinstance(name, str) else "open file", format)
        yield from read_queries(source, notices, as_sequences)
    elif isinstance(given, plan7.HMM):
        yield Query.from_hmm(given)
    elif isinstance(given, easel.DigitalSequence):
        label, residues = label_of(given), given.textize().sequence.replace("-", ".")
        name, accession, description = map(as_text, split_label(label))
        yield Query.from_sequence(name, residues, description, accession)
    elif isinstance(given, easel.TextSequence):
        yield Query.from_sequence(given.name, given.sequence, given.description, given.accession)
    elif isinstance(given, easel.TextMSA):
        yield from as_queries(given.digitize(profiles.AMINO), notices)
    elif isinstance(given, easel.DigitalMSA):
        yield Query.from_hmm(profiles.build_profile(given.copy(), "", "query", notices))
    elif isinstance(given, Mapping):
        for key, value in given.items():
            yield from _named(str(key), value, notices)
    elif _is_record(given):
        yield from _named(given.id, given, notices)
    elif _is_letters(given):
        yield from _named("query", given, notices)
    elif isinstance(given, Iterable) and not isinstance(given, bytes | bytearray):
        for item in given:
            yield from as_queries(item, notices, format, as_sequences)
    else:
        raise TypeError(f"a {type(given).__name__} is not a query, a path or a list of them")


def _is_record(given: object) -> bool:
    """Biopython's SeqRecord, known without importing it."""
    return hasattr(given, "seq") and hasattr(given, "id")


def _is_letters(given: object) -> bool:
    """Biopython's Seq and MutableSeq."""
    return hasattr(given, "reverse_complement") and not _is_record(given)


def _named(name: str, value: Any, notices: Notices) -> Iterator[Query]:
    """A sequence with a bad letter is skipped, as in a file."""
    description = ""
    if _is_record(value):  # its description is the whole header, or a placeholder
        header = getattr(value, "description", "").replace("<unknown description>", "")
        description, value = f"{header} ".removeprefix(f"{value.id} ").strip(), value.seq
    if not (isinstance(value, str) or _is_letters(value)):
        raise TypeError(f"query {name}: a {type(value).__name__} is not a sequence of letters")
    try:
        yield Query.from_sequence(name, str(value), description)
    except InputError as error:
        notices.skip(str(error))
