"""Read a job's queries into the form that the store keeps: (label, length, data)."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hmmhive.batch.job import FAKE, Job
from hmmhive.errors import InputError
from hmmhive.formats.source import Source
from hmmhive.notices import Notices

if TYPE_CHECKING:
    from hmmhive.database import Database
    from hmmhive.engine.queries import Query

Entry = tuple[bytes, int, bytes]


def text_entries(job: Job, source: Source, notices: Notices) -> Iterator[Entry]:
    """For BLAST, to which lower case means something only with -lcase_masking."""
    from hmmhive.batch.blast.backend import MOLECULES
    from hmmhive.batch.blast.sequences import read_letters

    molecule = None if job.program == FAKE else MOLECULES[job.program][0]
    keep_case = "-lcase_masking" in job.options
    for label, letters in read_letters(source, notices, molecule):
        yield label, len(letters), letters if keep_case else letters.upper()


def hmmer_entries(
    job: Job, queries: "Iterator[Query]", database: "Database | None"
) -> Iterator[Entry]:
    from hmmhive.engine.request import Request
    from hmmhive.formats import profiles

    kind = "profile" if job.program == "hmmsearch" else "sequence"
    cutoff = job.search_options.cutoff
    lacking = []
    for query in queries:
        if query.kind != kind:
            raise InputError(f"query {query.name} is a {query.kind}; {job.program} takes {kind}s.")
        if kind == "sequence":
            yield query.label, query.length, query.residues
            continue
        if cutoff and cutoff not in query.cutoffs:
            lacking.append(dataclasses.replace(query, hmm=b""))
        # Without these, a profile built from an alignment is the same on every run.
        hmm = profiles.from_binary(query.hmm)
        hmm.creation_time = hmm.command_line = None
        yield query.label, query.length, profiles.to_binary(hmm)
    if lacking and database is not None:
        Request(job.search_options).check(lacking, database)
