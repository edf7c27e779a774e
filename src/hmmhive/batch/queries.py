"""Read a job's queries into the form that the store keeps: (label, length, data)."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from hmmhive.batch.spec import FAKE, BatchSpec, with_source
from hmmhive.errors import InputError
from hmmhive.formats.source import Source
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.database import Database
    from hmmhive.engine.queries import Query

Entry = tuple[bytes, int, bytes]


def text_entries(spec: BatchSpec, sources: Iterable[Source], notices: Notices) -> Iterator[Entry]:
    """For BLAST, to which lower case means something only with -lcase_masking."""
    from hmmhive.batch.blast.backend import MOLECULES
    from hmmhive.batch.blast.sequences import read_letters

    molecule = None if spec.program == FAKE else MOLECULES[spec.program][0]
    keep_case = "-lcase_masking" in spec.options
    for source in sources:
        if source.content == "hive" and molecule != "nucleotide":
            yield from _letters_in(source, notices)
            continue
        for label, letters in read_letters(source, notices, molecule):
            label = with_source(label, source.source, source.in_folder)
            yield label, len(letters), letters if keep_case else letters.upper()


def _letters_in(built: Source, notices: Notices) -> Iterator[Entry]:
    from hmmhive.engine.queries import read_queries

    for query in read_queries(built, notices):
        if query.kind == "profile":
            raise InputError(f"{built.name}: holds profiles, but BLAST takes sequences.")
        label = with_source(query.label, query.source, query.in_folder)
        yield label, query.length, query.sequence.encode()


def hmmer_entries(
    spec: BatchSpec, queries: "Iterator[Query]", database: "Database | None"
) -> Iterator[Entry]:
    from hmmhive.engine.request import Request
    from hmmhive.formats import profiles

    kind = "profile" if spec.program == "hmmsearch" else "sequence"
    cutoff = spec.search_options.cutoff
    lacking = []
    for query in queries:
        if query.kind != kind:
            raise InputError(f"query {query.name} is a {query.kind}; {spec.program} takes {kind}s.")
        if kind == "sequence":
            label = with_source(query.label, query.source, query.in_folder)
            yield label, query.length, query.residues
            continue
        if cutoff and cutoff not in query.cutoffs:
            lacking.append(dataclasses.replace(query, hmm=b""))
        # Without these, a profile built from an alignment is the same on every run.
        hmm = profiles.from_binary(query.hmm)
        hmm.creation_time = hmm.command_line = None
        yield query.label, query.length, profiles.to_binary(hmm)
    if lacking and database is not None:
        Request(spec.search_options).check(lacking, database)
