"""Results of the three HMMER searches that also answer to the names of zounds' records."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import overload

from hmmhive.batch.records import DatabaseSummary, HitLine
from hmmhive.batch.spec import BatchSpec, Item, Origin
from hmmhive.engine.hits import Domain, Hit
from hmmhive.engine.queries import Query
from hmmhive.engine.results import Result


@dataclass(frozen=True, repr=False)
class HmmerMatch:
    """A reported domain, seen from the query. `domain` has the rest of what HMMER says."""

    domain: Domain
    query_start: int
    query_end: int
    query_sequence: str
    subject_start: int
    subject_end: int
    subject_sequence: str
    _origin: tuple["HmmerHit", int]
    frame1 = frame2 = None

    @property
    def expect(self) -> float:
        """The independent E-value."""
        return self.domain.i_evalue

    @property
    def score(self) -> float:
        return self.domain.score

    @property
    def bits(self) -> int:
        return int(self.score)

    @property
    def identity(self) -> float:
        return self.domain.alignment.identity

    @property
    def alignment(self) -> str:
        return self.domain.alignment.match_line

    def __repr__(self) -> str:
        return (
            f"<HmmerMatch {self.query_start}-{self.query_end} with "
            f"{self.subject_start}-{self.subject_end}, E-value {self.expect:.2g}>"
        )


class HmmerHit(Hit):
    """A `Hit` that is also the list of its matches."""

    def __init__(self, record: bytes, Z: float, domZ: float, scan: bool, source: str = "") -> None:
        super().__init__(record, 0, Z, domZ, source)
        self._arguments = (record, Z, domZ, scan)

    @property
    def subject_name(self) -> str:
        return f"{self.name} {self.description}".rstrip()

    @property
    def subject_length(self) -> int:
        alignment = self.best_domain.alignment
        return alignment.profile_length if self._arguments[3] else alignment.sequence_length

    @property
    def total_score(self) -> int:
        return int(self.score)

    @property
    def total_expect(self) -> float:
        return self.evalue

    @property
    def matches(self) -> tuple[HmmerMatch, ...]:
        matches = []
        for number, domain in enumerate(self.domains):
            a = domain.alignment
            profile = (a.profile_from, a.profile_to, a.profile_line)
            sequence = (a.sequence_from, a.sequence_to, a.sequence_line)
            query, subject = (sequence, profile) if self._arguments[3] else (profile, sequence)
            matches.append(HmmerMatch(domain, *query, *subject, (self, number)))
        return tuple(matches)

    def __len__(self) -> int:
        return len(self.domains)

    def __bool__(self) -> bool:
        return True  # also without a reported domain

    def __iter__(self) -> Iterator[HmmerMatch]:
        return iter(self.matches)

    def __getitem__(self, index: int | slice) -> HmmerMatch | tuple[HmmerMatch, ...]:
        return self.matches[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HmmerHit) and self._arguments == other._arguments

    def __hash__(self) -> int:
        return hash(self._arguments)


@dataclass(frozen=True, repr=False)
class HmmerRecord(Result):
    """A `Result` with the attributes of a BLAST record, apart from `date`."""

    version: str = ""
    database: DatabaseSummary | None = None

    @classmethod
    def of(cls, result: Result, origin: Origin) -> "HmmerRecord":
        known = {field.name: getattr(result, field.name) for field in fields(Result)}
        return cls(**known, version=origin["version"], database=DatabaseSummary.of(origin))

    @property
    def query_name(self) -> str:
        return self.query.name

    @property
    def query_length(self) -> int:
        return self.query.length

    @property
    def hits(self) -> tuple[HmmerHit, ...]:
        return tuple(self[:])

    @property
    def _hitlines(self) -> list[HitLine]:
        return [HitLine(hit.subject_name, hit.total_score, hit.total_expect) for hit in self.hits]

    @overload  # type: ignore[override]
    def __getitem__(self, index: int) -> HmmerHit: ...
    @overload
    def __getitem__(self, index: slice) -> list[HmmerHit]: ...
    def __getitem__(self, index: int | slice) -> HmmerHit | list[HmmerHit]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        index = range(len(self))[index]
        Z, domZ, source = self._place(self._starts[index])
        return HmmerHit(self._record(index), Z, domZ, self.program == "hmmscan", source)


def as_query(spec: BatchSpec, item: Item) -> Query:
    if spec.program != "hmmsearch":
        return Query("sequence", item.length, item.own_label, item.data, b"", (), *item.source)
    # Cutoffs were checked when the query was read.
    cutoff = spec.search_options.cutoff
    return Query("profile", item.length, item.label, hmm=item.data, cutoffs=(cutoff or "",))
