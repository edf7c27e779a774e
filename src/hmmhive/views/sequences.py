"""The sequences of a result's included hits."""

from collections.abc import Iterator

from hmmhive.database import SequenceDatabase
from hmmhive.database.access import require_intact
from hmmhive.engine.results import Result


def fasta_record(name: str, description: str, residues: str) -> bytes:
    lines = (residues[start : start + 60] for start in range(0, len(residues), 60))
    return "\n".join((f">{name} {description}".rstrip(), *lines, "")).encode()


def hit_sequences(result: Result, database: SequenceDatabase, whole: bool) -> Iterator[bytes]:
    """FASTA records: of each sequence, or of the envelope of each included domain."""
    require_intact(database)
    for hit in filter(lambda hit: hit.included, result):
        residues = database[hit.position].sequence
        if whole:
            yield fasta_record(hit.name, hit.description, residues)
        for domain in filter(lambda domain: domain.included, () if whole else hit.domains):
            start, end = domain.envelope_from, domain.envelope_to
            name = f"{hit.name}/{start}-{end}"
            yield fasta_record(name, hit.description, residues[start - 1 : end])
    require_intact(database)
