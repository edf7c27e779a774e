"""Domain architectures: the order of families along a protein, and hits grouped by it.

A protein's domains are the included ones of a scan. Going down by bit score, a domain is left
out if its alignment shares a residue with that of one already kept, as `--resolve-overlaps` does.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from sys import intern

from hmmhive.engine.options import SearchOptions
from hmmhive.engine.overlaps import Span, without_overlaps
from hmmhive.engine.results import Result

SCAN_OPTIONS = SearchOptions(cut_ga=True, cut_fallback=True)
NO_DOMAIN = "-"


@dataclass(slots=True)
class PlacedDomain:
    """`start` and `end` are the envelope's. `number` counts a hit's reported domains from 0."""

    name: str
    accession: str
    description: str
    start: int
    end: int
    sequence_from: int
    sequence_to: int
    profile_from: int
    profile_to: int
    profile_length: int
    score: float
    ievalue: float
    included: bool
    index: int  # the rank of its hit in the scan
    number: int
    family: str = field(init=False)  # the accession without its version, or else the name
    outcompeted: bool = False

    def __post_init__(self) -> None:
        stem, _, version = self.accession.rpartition(".")
        self.family = intern((stem if version.isdigit() else "") or self.accession or self.name)


Architecture = tuple[PlacedDomain, ...]


def reported_domains(scan: Result) -> list[PlacedDomain]:
    """By rank of their hit, then along the protein."""
    return [
        PlacedDomain(
            name=intern(hit.name),
            accession=intern(hit.accession),
            description=intern(hit.description),
            start=domain.envelope_from,
            end=domain.envelope_to,
            sequence_from=domain.alignment.sequence_from,
            sequence_to=domain.alignment.sequence_to,
            profile_from=domain.alignment.profile_from,
            profile_to=domain.alignment.profile_to,
            profile_length=domain.alignment.profile_length,
            score=domain.score,
            ievalue=domain.i_evalue,
            included=domain.included,
            index=rank,
            number=number,
        )
        for rank, hit in enumerate(scan)
        for number, domain in enumerate(hit.domains)
    ]


def architecture_of(scan: Result) -> Architecture:
    included = [domain for domain in reported_domains(scan) if domain.included]
    spans = [Span(domain.sequence_from, domain.sequence_to, domain.score) for domain in included]
    kept = (included[i] for i in without_overlaps(spans))
    return tuple(sorted(kept, key=lambda domain: domain.sequence_from))


def key_of(architecture: Architecture) -> str:
    """What proteins of one architecture share, such as `PF00041 PF00041 PF00069`."""
    return " ".join(domain.family for domain in architecture) or NO_DOMAIN


def in_short(architecture: Architecture) -> str:
    """Such as `fn3 x7, Pkinase`."""
    runs = ((name, len(list(run))) for name, run in groupby(d.name for d in architecture))
    return ", ".join(f"{name} x{copies}" if copies > 1 else name for name, copies in runs)


def grouped(keys: Sequence[str], ranks: Iterable[int]) -> list[tuple[str, list[int]]]:
    """Each key with its hits. Larger groups come first, then those with the better best hit."""
    groups: dict[str, list[int]] = {}
    for rank in sorted(ranks):
        groups.setdefault(keys[rank], []).append(rank)
    return sorted(groups.items(), key=lambda group: -len(group[1]))
