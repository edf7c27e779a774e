"""What the records of every program share, under the names that zounds gave them."""

from typing import NamedTuple

from hmmhive.batch.spec import Origin


class DatabaseSummary(NamedTuple):
    name: str
    num_seqs: int
    total_chars: int

    @classmethod
    def of(cls, origin: Origin) -> "DatabaseSummary":
        return cls(origin["name"], origin["database"]["sequences"], origin["database"]["letters"])


class HitLine(NamedTuple):
    """A row of a report's summary."""

    subject_name: str
    total_score: int
    total_expect: float
