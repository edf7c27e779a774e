"""Queries: one sequence or one profile each, small enough to send to a worker."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pyhmmer import easel, plan7

from hmmhive.errors import InputError
from hmmhive.formats import profiles
from hmmhive.formats.labels import as_text, make_label, split_label
from hmmhive.formats.sequences import digitize, read_sequences, spell
from hmmhive.formats.source import Source, open_source
from hmmhive.notices import Notices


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
        label = make_label(hmm.name, hmm.accession, hmm.description)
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


def read_queries(source: Source, notices: Notices) -> Iterator[Query]:
    if source.content == "hive":
        raise InputError(
            f"{source.name}: is a built database, not a file of queries. "
            "Give the queries first and the database second."
        )
    if source.content == "empty":
        notices.warn(f"{source.name}: the file is empty.")
    elif source.content in ("fasta", "flatfile"):
        for block in read_sequences(source, notices):
            for label, residues in block:
                yield Query("sequence", len(residues), label, residues)
    else:
        yield from map(Query.from_hmm, profiles.read_profiles(source))


def as_queries(given: object, notices: Notices) -> Iterator[Query]:
    """From a path, a `Query`, a PyHMMER sequence, HMM or alignment, or an iterable of those."""
    if isinstance(given, Query):
        yield given
    elif isinstance(given, str | os.PathLike):
        with open_source(given) as source:
            yield from read_queries(source, notices)
    elif isinstance(given, plan7.HMM):
        yield Query.from_hmm(given)
    elif isinstance(given, easel.DigitalSequence):
        yield from as_queries(given.textize(), notices)
    elif isinstance(given, easel.TextSequence):
        yield Query.from_sequence(given.name, given.sequence, given.description, given.accession)
    elif isinstance(given, easel.TextMSA):
        yield from as_queries(given.digitize(profiles.AMINO), notices)
    elif isinstance(given, easel.DigitalMSA):
        msa = given.copy()
        msa.name = msa.name or "alignment"
        yield Query.from_hmm(profiles.build_profile(msa))
    elif isinstance(given, Iterable) and not isinstance(given, bytes):
        for item in given:
            yield from as_queries(item, notices)
    else:
        raise TypeError(f"a {type(given).__name__} is not a query, a path or a list of them")
