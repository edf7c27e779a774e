"""Hits, domains and alignments, decoded from HMMER's serialized records when read.

Coordinates start at 1 and include both ends. Scores are in bits unless named otherwise.
"""

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hmmhive.engine.records import ALIGNMENT, HIT, INCLUDED, identity, walk
from hmmhive.formats.labels import as_text
from hmmhive.native import core

_LINES = ("model", "mline", "aseq", "ppline", "rfline", "csline")
_COLUMNS_SHOWN = 80  # of an alignment, in each block


class _Shown:
    """A notebook shows what `print` does."""

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(str(self))}</pre>"


@dataclass(frozen=True)
class Alignment(_Shown):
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
        return identity(self.match_line)

    def __str__(self) -> str:
        """In blocks, as in HMMER's report."""
        blocks, digits = [], len(str(max(self.profile_to, self.sequence_to)))
        node, residue = self.profile_from, self.sequence_from

        def row(title: str, text: str, first: int | str = "", last: int | str = "") -> str:
            return f"{title:<9} {first:>{digits}} {text} {last}".rstrip()

        for start in range(0, len(self.match_line), _COLUMNS_SHOWN):
            part = slice(start, start + _COLUMNS_SHOWN)
            profile, sequence = self.profile_line[part], self.sequence_line[part]
            nodes, residues = len(profile) - profile.count("."), len(sequence) - sequence.count("-")
            rows = (
                row("profile", profile, *((node, node + nodes - 1) if nodes else "--")),
                row("", self.match_line[part]),
                row(
                    "sequence", sequence, *((residue, residue + residues - 1) if residues else "--")
                ),
                row("posterior", self.posterior_line[part]),
            )
            blocks.append("\n".join(rows))
            node, residue = node + nodes, residue + residues
        return "\n\n".join(blocks)


@dataclass(frozen=True)
class Domain(_Shown):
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

    def __str__(self) -> str:
        return (
            f"Domain at {self.envelope_from}-{self.envelope_to}: {self.score:.1f} bits, "
            f"E-value {self.i_evalue:.2g}, identity {self.alignment.identity:.0%}\n{self.alignment}"
        )


class Hit(_Shown):
    """One target. `position` is its place in the database, from 0; `source` is its file."""

    def __init__(
        self, records: bytes, offset: int, Z: float, domZ: float, source: str = ""
    ) -> None:
        hit = HIT.read(records, offset)
        strings = HIT.strings(records, offset, hit)
        self.name: str = as_text(strings["name"])
        self.accession: str = as_text(strings.get("acc", b""))
        self.description: str = as_text(strings.get("desc", b""))
        self.position: int = hit.seqidx
        self.source = source
        self.score: float = hit.score
        self.bias: float = hit.pre_score - hit.score
        self.log_pvalue: float = hit.lnP
        self.evalue: float = evalue(hit.lnP, Z)
        self.expected_domains: float = hit.nexpected
        self.included: bool = bool(hit.flags & INCLUDED)
        self._best: int = hit.best_domain
        self._domains = (records, offset + hit.size, hit.ndom, Z, domZ)

    @cached_property
    def all_domains(self) -> list[Domain]:
        """In sequence order, with those below the reporting threshold."""
        records, offset, count, Z, domZ = self._domains
        return [
            _domain(domain, _alignment(records, at, alignment), Z, domZ)
            for _, domain, at, alignment in walk(records, offset, count)
        ]

    @property
    def domains(self) -> list[Domain]:
        """The reported domains, in sequence order. There may be none."""
        return [domain for domain in self.all_domains if domain.reported]

    @property
    def best_domain(self) -> Domain:
        return self.all_domains[self._best]

    def __str__(self) -> str:
        title = core.one_line(f"{self.name} {self.description}".rstrip())
        summary = f"{title}\n{self.score:.1f} bits, E-value {self.evalue:.2g}"
        return "\n\n".join([summary, *map(str, self.domains)])

    def __repr__(self) -> str:
        return f"<Hit {self.name!r}, score {self.score:.1f}, E-value {self.evalue:.2g}>"


def evalue(log_pvalue: float, search_space: float) -> float:
    """HMMER flushes denormal P-values to zero, and so do we."""
    pvalue = math.exp(log_pvalue)
    return pvalue * search_space if pvalue >= sys.float_info.min else 0.0


def _domain(domain: Any, alignment: Alignment, Z: float, domZ: float) -> Domain:
    return Domain(
        score=domain.bitscore,
        bias=domain.dombias / math.log(2),
        c_evalue=evalue(domain.lnP, domZ),
        i_evalue=evalue(domain.lnP, Z),
        log_pvalue=domain.lnP,
        envelope_from=domain.ienv,
        envelope_to=domain.jenv,
        accuracy=domain.oasc / (domain.jenv - domain.ienv + 1),
        reported=bool(domain.is_reported),
        included=bool(domain.is_included),
        alignment=alignment,
    )


def _alignment(records: bytes, offset: int, a: Any) -> Alignment:
    found = ALIGNMENT.strings(records, offset, a)
    lines: Any = [found[name].decode("latin-1") if name in found else None for name in _LINES]
    return Alignment(a.hmmfrom, a.hmmto, a.m, a.sqfrom, a.sqto, a.l, *lines)
