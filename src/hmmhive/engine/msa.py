"""The included domains of a result, as one multiple alignment."""

import dataclasses
from typing import TYPE_CHECKING, Any

from hmmhive.engine.queries import Query
from hmmhive.engine.results import Result
from hmmhive.formats.folders import NO_SOURCES
from hmmhive.formats.labels import split_label
from hmmhive.native import core

if TYPE_CHECKING:
    from pyhmmer import easel

HMMER_VERSION = "3.4"

# Stands in for the query, which aligning does not need and which is costly to convert.
_NO_QUERY = Query("sequence", 0, b"-\0\0\0")


def hit_alignment(result: Result, first: Query | None = None) -> "easel.TextMSA | None":
    """Named after the query, with a column for each of its positions. None if it has no rows.

    `first` becomes the first row if it is a sequence. It must be as long as the query.
    """
    from pyhmmer import easel, plan7

    alphabet = easel.Alphabet.amino()
    sequences: list[Any] = []
    if first is not None and first.residues:
        name, accession, description = split_label(first.label)
        row: Any = easel.TextSequence(sequence=first.sequence)
        row.name, row.accession, row.description = name, accession, description
        sequences.append(row.digitize(alphabet))
    if not sequences and not core.aligned_rows(result._records):
        return None
    records = core.alignable(result._records)
    bare = dataclasses.replace(result, query=_NO_QUERY, _records=records, sources=NO_SOURCES)
    top_hits = bare.to_pyhmmer()
    traces = [plan7.Trace.from_sequence(sequence) for sequence in sequences]
    msa: Any = top_hits.to_msa(alphabet, sequences, traces, all_consensus_cols=True)
    annotate(msa, result.query.label, result.program)
    return msa  # type: ignore[no-any-return]


def annotate(msa: Any, label: bytes, program: str) -> None:
    name, accession, description = split_label(label)
    msa.name, msa.accession, msa.description = name, accession or None, description or None
    msa.author = f"{program} (HMMER {HMMER_VERSION})"
