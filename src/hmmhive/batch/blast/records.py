"""BLAST's answer to one query, with the attributes of zounds' records.

Coordinates start at 1 and include both ends; on a minus strand the start is the larger.
Numbers are those of BLAST's tabular format, which gives E-values three digits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import overload

from hmmhive.batch.records import DatabaseSummary, HitLine

NUCLEOTIDES = "nucleotides"

# The pairs of different residues that each of NCBI's matrices scores above zero.
_SIMILAR = {
    "BLOSUM45": "AS BD BE BN BZ DE DN DZ EK EQ EZ FJ FL FW FY HN HQ HY IJ IL IM IV JL JM JV KQ KR "
    "KZ LM LV MV NS QR QZ RZ ST WY",
    "BLOSUM50": "AS BD BE BN BZ DE DN DZ EK EQ EZ FJ FL FW FY HN HQ HY IJ IL IM IV JL JM JV KQ KR "
    "KZ LM LV MV NS QR QZ ST WY",
    "BLOSUM62": "AS BD BE BN DE DN DZ EK EQ EZ FW FY HN HY IJ IL IM IV JL JM JV KQ KR KZ LM LV MV "
    "NS QR QZ ST WY",
    "BLOSUM80": "AS BD BE BN DE DN DZ EK EQ EZ FY HQ HY IJ IL IM IV JL JM JV KQ KR KZ LM LV MV QR "
    "QZ ST WY",
    "BLOSUM90": "AS BD BE BN DE DN DZ EQ EZ FY HQ HY IJ IL IM IV JL JM JV KQ KR KZ LM QR QZ ST WY",
    "PAM30": "BD BE BN DE DN DZ EQ EZ FY HQ IJ IV JL LM QZ",
    "PAM70": "AS AT BD BE BN BZ DE DN DZ EQ EZ FY HN HQ HZ IJ IL IM IV JL JM JV KR LM NS QZ ST",
    "PAM250": "AG AP AS AT BD BE BH BK BN BQ BZ DE DG DH DN DQ DZ EH EN EQ EZ FI FJ FL FY GS HN HQ "
    "HR HZ IJ IL IM IV JL JM JV KN KQ KR LM LV MV NQ NS NZ PS QR QZ RW ST",
}


@cache
def _similar_pairs(matrix: str) -> frozenset[str]:
    pairs = _SIMILAR.get(matrix, "").split()
    return frozenset([*pairs, *(pair[::-1] for pair in pairs)])


@dataclass(slots=True, repr=False)
class BlastMatch:
    """One local alignment. Frames are None for a protein, and strands (1, -1) in blastn.

    The order of the fields is part of the store's format.
    """

    query_start: int
    query_end: int
    subject_start: int
    subject_end: int
    frame1: int | None
    frame2: int | None
    bits_max: int  # the raw score
    mismatches: int
    gap_opens: int
    query_sequence: str
    subject_sequence: str
    # As BLAST printed them, so that an export repeats its table exactly.
    _expect: str
    _score: str
    _percent_identity: str
    _matrix: str

    @property
    def expect(self) -> float:
        return float(self._expect)

    @property
    def score(self) -> float:
        """In bits."""
        return float(self._score)

    @property
    def bits(self) -> int:
        return int(self.score)

    @property
    def identity(self) -> float:
        """The fraction of columns that hold the same residue twice."""
        return round(float(self._percent_identity) / 100, 5)

    @property
    def alignment(self) -> str:
        """The line between the two sequences."""
        columns = zip(self.query_sequence, self.subject_sequence, strict=True)
        if self._matrix == NUCLEOTIDES:
            return "".join("|" if a == b else " " for a, b in columns)
        similar = _similar_pairs(self._matrix)
        return "".join(a if a == b else "+" if a + b in similar else " " for a, b in columns)

    def __repr__(self) -> str:
        return (
            f"<BlastMatch {self.query_start}-{self.query_end} with "
            f"{self.subject_start}-{self.subject_end}, E-value {self._expect}>"
        )


@dataclass(slots=True, repr=False)
class BlastHit(Sequence[BlastMatch]):
    """One database sequence. The two totals are those of its best match, not sums."""

    name: str
    description: str
    subject_length: int
    matches: list[BlastMatch]

    @property
    def subject_name(self) -> str:
        return f"{self.name} {self.description}".rstrip()

    @property
    def total_score(self) -> int:
        return max(match.bits for match in self.matches)

    @property
    def total_expect(self) -> float:
        return min(match.expect for match in self.matches)

    def __len__(self) -> int:
        return len(self.matches)

    def __iter__(self) -> Iterator[BlastMatch]:
        return iter(self.matches)

    @overload
    def __getitem__(self, index: int) -> BlastMatch: ...
    @overload
    def __getitem__(self, index: slice) -> list[BlastMatch]: ...
    def __getitem__(self, index: int | slice) -> BlastMatch | list[BlastMatch]:
        return self.matches[index]

    def __repr__(self) -> str:
        return f"<BlastHit {self.name!r}, {len(self):,} matches>"


@dataclass(slots=True, repr=False)
class BlastRecord(Sequence[BlastHit]):
    """The hits of one query, in the order of BLAST's report."""

    query_name: str
    query_description: str
    query_length: int
    program: str
    version: str
    date: str = field(compare=False)  # when the database was made
    database: DatabaseSummary = field(compare=False)
    hits: list[BlastHit]
    capped: bool = False  # whether --max-hits dropped some

    @property
    def _hitlines(self) -> list[HitLine]:
        return [HitLine(hit.subject_name, hit.total_score, hit.total_expect) for hit in self.hits]

    def __len__(self) -> int:
        return len(self.hits)

    def __iter__(self) -> Iterator[BlastHit]:
        return iter(self.hits)

    @overload
    def __getitem__(self, index: int) -> BlastHit: ...
    @overload
    def __getitem__(self, index: slice) -> list[BlastHit]: ...
    def __getitem__(self, index: int | slice) -> BlastHit | list[BlastHit]:
        return self.hits[index]

    def __repr__(self) -> str:
        return f"<BlastRecord of {self.program} for {self.query_name!r}, {len(self):,} hits>"
