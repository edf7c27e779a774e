"""The included domains of a result, as one multiple alignment."""

import dataclasses
from typing import TYPE_CHECKING, Any

from hmmhive.engine.queries import Query
from hmmhive.engine.records import ALIGNMENT, domains
from hmmhive.engine.results import Result
from hmmhive.formats.labels import split_label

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
    top_hits = dataclasses.replace(
        result, query=_NO_QUERY, _records=_alignable(result)
    ).to_pyhmmer()
    if not sequences and not any(len(hit.domains.included) for hit in top_hits.included):
        return None
    traces = [plan7.Trace.from_sequence(sequence) for sequence in sequences]
    msa: Any = top_hits.to_msa(alphabet, sequences, traces, all_consensus_cols=True)
    annotate(msa, result.query.label, result.program)
    return msa  # type: ignore[no-any-return]


def _alignable(result: Result) -> bytes:
    """A '.' of the input shows as '-'. In the query or an insert, where HMMER aborts, it is x."""
    records = bytearray(result._records)
    for start in result._starts:
        for _, _, at, alignment in domains(result._records, start):
            lines = ALIGNMENT.strings(result._records, at, alignment)
            model, middle, target = lines["model"], lines["mline"], lines["aseq"]
            residues = alignment.sqto - alignment.sqfrom + 1
            if b"-" in model or len(target) - target.count(b"-") < residues:
                columns = zip(model, target, strict=True)
                row = bytes(ord("x") if (m, t) == tuple(b".-") else t for m, t in columns)
                at = records.index(b"\0".join((model, middle, target)), at)
                repaired = b"\0".join((model.replace(b"-", b"x"), middle, row))
                records[at : at + len(repaired)] = repaired
    return bytes(records)


def annotate(msa: Any, label: bytes, program: str) -> None:
    name, accession, description = split_label(label)
    msa.name, msa.accession, msa.description = name, accession or None, description or None
    msa.author = f"{program} (HMMER {HMMER_VERSION})"
