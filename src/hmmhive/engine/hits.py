"""Hits, domains and alignments, decoded from HMMER's serialized records when read.

Coordinates start at 1 and include both ends. Scores are in bits unless named otherwise.
"""

import math
import struct
import sys
from dataclasses import dataclass
from functools import cached_property

from hmmhive.formats.labels import as_text

HIT = struct.Struct(">Iid3f3df5iI3i2qB")
DOMAIN = struct.Struct(">I6q5fd3i")
ALIGNMENT = struct.Struct(">I4i3qB")
INCLUDED, REPORTED = 1, 2

# Optional lines of an alignment, in stored order, with their presence bits.
_LINES = (
    ("rf", 1), ("mm", 2), ("cs", 4), ("model", 0), ("match", 0), ("seq", 16), ("nt", 32), ("pp", 8)
)  # fmt: skip


@dataclass(frozen=True)
class Alignment:
    """One domain against the profile. In a scan the profile is the hit, otherwise the query."""

    profile_from: int
    profile_to: int
    profile_length: int
    sequence_from: int
    sequence_to: int
    sequence_length: int
    profile_line: str
    match_line: str
    sequence_line: str
    posterior_line: str
    reference_line: str | None
    structure_line: str | None

    @property
    def profile_coverage(self) -> float:
        """The fraction of the profile that the alignment spans."""
        return (self.profile_to - self.profile_from + 1) / self.profile_length

    @property
    def sequence_coverage(self) -> float:
        """The fraction of the sequence that the alignment spans."""
        return (self.sequence_to - self.sequence_from + 1) / self.sequence_length

    @property
    def identity(self) -> float:
        """The fraction of columns, gaps included, where the residue is the profile's consensus."""
        line = self.match_line
        return (len(line) - line.count(" ") - line.count("+")) / len(line)


@dataclass(frozen=True)
class Domain:
    score: float
    bias: float
    c_evalue: float  # conditional on the hit being real
    i_evalue: float  # as if this domain had been found alone
    log_pvalue: float
    envelope_from: int
    envelope_to: int
    accuracy: float  # mean posterior probability over the envelope
    reported: bool
    included: bool
    alignment: Alignment


class Hit:
    """One target. `position` is its place in the database, from 0."""

    def __init__(self, records: bytes, offset: int, Z: float, domZ: float) -> None:
        values = HIT.unpack_from(records, offset)
        size, _, _, score, pre_score, _, log_pvalue, _, _, expected = values[:10]
        domain_count, flags, _, _, best, position, _, present = values[14:]
        strings = map(as_text, records[offset + HIT.size : offset + size].split(b"\0"))
        self.name: str = next(strings)
        self.accession: str = next(strings) if present & 1 else ""
        self.description: str = next(strings) if present & 2 else ""
        self.position: int = position
        self.score: float = score
        self.bias: float = pre_score - score
        self.log_pvalue: float = log_pvalue
        self.evalue: float = evalue(log_pvalue, Z)
        self.expected_domains: float = expected
        self.included: bool = bool(flags & INCLUDED)
        self._best: int = best
        self._domains = (records, offset + size, domain_count, Z, domZ)

    @cached_property
    def all_domains(self) -> list[Domain]:
        """In sequence order, with those below the reporting threshold."""
        records, offset, count, Z, domZ = self._domains
        domains = []
        for _ in range(count):
            domain, offset = _decode_domain(records, offset, Z, domZ)
            domains.append(domain)
        return domains

    @property
    def domains(self) -> list[Domain]:
        """The reported domains, in sequence order. There may be none."""
        return [domain for domain in self.all_domains if domain.reported]

    @property
    def best_domain(self) -> Domain:
        return self.all_domains[self._best]

    def __repr__(self) -> str:
        return f"<Hit {self.name!r}, score {self.score:.1f}, E-value {self.evalue:.2g}>"


def evalue(log_pvalue: float, search_space: float) -> float:
    """HMMER flushes denormal P-values to zero, and so do we."""
    pvalue = math.exp(log_pvalue)
    return pvalue * search_space if pvalue >= sys.float_info.min else 0.0


def _decode_domain(records: bytes, offset: int, Z: float, domZ: float) -> tuple[Domain, int]:
    values = DOMAIN.unpack_from(records, offset)
    size, start, end = values[:3]
    bias_nats, expected_correct, score, log_pvalue, reported, included = values[9:15]
    alignment, offset = _decode_alignment(records, offset + size)
    domain = Domain(
        score=score,
        bias=bias_nats / math.log(2),
        c_evalue=evalue(log_pvalue, domZ),
        i_evalue=evalue(log_pvalue, Z),
        log_pvalue=log_pvalue,
        envelope_from=start,
        envelope_to=end,
        accuracy=expected_correct / (end - start + 1),
        reported=bool(reported),
        included=bool(included),
        alignment=alignment,
    )
    return domain, offset


def _decode_alignment(records: bytes, offset: int) -> tuple[Alignment, int]:
    size, _, *coordinates, present = ALIGNMENT.unpack_from(records, offset)
    strings = records[offset + ALIGNMENT.size : offset + size].decode("latin-1").split("\0")
    names = (name for name, bit in _LINES if not bit or present & bit)
    line = dict(zip(names, strings, strict=False))
    texts = (line["model"], line["match"], line["seq"], line["pp"], line.get("rf"), line.get("cs"))
    coordinates += texts
    return Alignment(*coordinates), offset + size
