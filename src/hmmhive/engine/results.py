"""The answer to one query."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO, overload

import hmmhive
from hmmhive.engine.hits import Hit
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.records import HIT
from hmmhive.engine.request import Program
from hmmhive.errors import OptionError, QueryError
from hmmhive.formats.folders import NO_SOURCES, Sources
from hmmhive.formats.labels import qualified
from hmmhive.native import core

if TYPE_CHECKING:
    import pandas
    import polars
    from pyhmmer import plan7


@dataclass(frozen=True)
class Statistics:
    Z: float  # search space of E-values
    domZ: float  # search space of conditional domain E-values
    targets: int  # sequences or profiles searched
    target_length: int  # their residues or nodes
    past_msv: int
    past_bias: int
    past_viterbi: int
    past_forward: int
    included: int  # hits within the inclusion threshold
    elapsed: float  # seconds


@dataclass(frozen=True, repr=False)
class Result(Sequence[Hit]):
    """The reported hits of one query, best first.

    If the query failed, `error` says why and reading the hits raises `QueryError`.
    """

    query: Query
    program: Program
    options: SearchOptions
    statistics: Statistics
    _records: bytes  # HMMER's serialized hits, as hmmpgmd sends them
    _offsets: bytes  # where each starts, as little-endian uint64
    _unreported: bytes = b""  # hits that only widen the columns of HMMER's tables
    error: str | None = None
    capped: bool = False  # whether a limit on the number of hits dropped some
    sources: Sources = field(default=NO_SOURCES, compare=False)  # the database's files

    def __len__(self) -> int:
        self._require_success()
        return len(self._offsets) // 8

    @overload
    def __getitem__(self, index: int | str) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | str | slice) -> Hit | list[Hit]:
        """By rank, or the best hit with this name or accession."""
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        self._require_success()
        start = self._starts[self._rank_of(index) if isinstance(index, str) else index]
        return Hit(self._records, start, *self._place(start))

    def __contains__(self, item: object) -> bool:
        """By a hit's name or accession, or a `Hit` of this result."""
        if isinstance(item, Hit):
            return any((hit.position, hit.name) == (item.position, item.name) for hit in self)
        try:
            return isinstance(item, str) and self._rank_of(item) >= 0
        except KeyError:
            return False

    def __repr__(self) -> str:
        outcome = "failed" if self.error else f"{len(self):,} hits"
        return f"<Result of {self.program} for {self.query.name!r}, {outcome}>"

    def __str__(self) -> str:
        return str(self._alone())

    def _repr_html_(self) -> str | None:
        return self._alone()._repr_html_()

    def to_arrow(self, columns: str | Iterable[str] | None = None) -> Any:
        """This and the next three are as in `Results`."""
        return self._alone().to_arrow(columns)

    def to_pandas(self, columns: str | Iterable[str] | None = None) -> "pandas.DataFrame":
        return self._alone().to_pandas(columns)

    def to_polars(self, columns: str | Iterable[str] | None = None) -> "polars.DataFrame":
        return self._alone().to_polars(columns)

    def write(
        self,
        file: str | os.PathLike[str] | BinaryIO,
        format: str | None = None,
        columns: str | Iterable[str] | None = None,
    ) -> None:
        self._alone().write(file, format, columns)

    def to_pyhmmer(self) -> "plan7.TopHits[Any]":
        from pyhmmer import easel, plan7

        if self.sources.spaces and len(self):
            raise OptionError("PyHMMER's TopHits has one search space. Search without per_source.")
        top_hits: plan7.TopHits[Any] = plan7.TopHits(self.query.to_pyhmmer())
        state: dict[str, Any] = top_hits.__getstate__()
        pipeline = state["pipeline"]
        pipeline |= {name: type(pipeline[name])(v) for name, v in self._pipeline().items()}
        spans = map(slice, self._starts, [*self._starts[1:], len(self._records)])
        state.update(
            _empty=False,
            unsrt=list(map(easel.VectorU8(bytearray(self._records)).__getitem__, spans)),
            hit=list(range(len(self))),
            N=len(self),
            nreported=len(self),
            nincluded=self.statistics.included,
            is_sorted_by_sortkey=True,
        )
        top_hits.__setstate__(state)
        return top_hits

    def _alone(self) -> "hmmhive.Results":
        return hmmhive.Results([self])

    def _rank_of(self, name: str) -> int:
        """Only the hits whose bytes hold the name are decoded."""
        self._require_success()
        ending = name.rpartition(":")[2].encode(errors="replace") + b"\0"
        if b"\\" in ending:  # perhaps the escape of a byte
            ending = b"\0"
        rank = 0
        while name and rank < len(self):
            if (at := self._records.find(ending, self._starts[rank])) < 0:
                break
            start = self._starts[rank := bisect_right(self._starts, at) - 1]
            hit = Hit(self._records, start, *self._place(start))
            if name in (hit.name, hit.accession, qualified(hit.source, hit.name)):
                return rank
            rank += 1
        raise KeyError(name)

    def _require_success(self) -> None:
        if self.error:
            raise QueryError(self.error)

    @property
    def _starts(self) -> memoryview:
        return memoryview(self._offsets).cast("Q")

    def _place(self, start: int) -> tuple[float, float, str]:
        """The Z, the domZ and the source of the hit at this offset."""
        spaces, sources = (self.statistics.Z, self.statistics.domZ), self.sources
        if len(sources.starts) < 2 and not sources.spaces:
            return *spaces, sources.of(0)
        position = HIT.read(self._records, start).seqidx
        if sources.spaces:
            spaces = sources.spaces[sources.start_of(position)]
        return *spaces, sources.of(position)

    def _own_sources(self) -> Sources:
        """Those of its hits, for storing or sending."""
        return self.sources.among(HIT.read(self._records, at).seqidx for at in self._starts)

    def _flags(self) -> list[int]:
        return [HIT.read(self._records, start).flags for start in self._starts]

    def _record(self, index: int) -> bytes:
        """A hit's bytes, with its domains and alignments."""
        start, end, *_ = *self._starts[index : index + 2], len(self._records)
        return self._records[start:end]

    def _pipeline(self) -> dict[str, float]:
        """The fields of HMMER's P7_PIPELINE at the end of this search."""
        s, scan = self.statistics, self.program == "hmmscan"
        counts = [
            s.targets,
            s.target_length,
            s.past_msv,
            s.past_bias,
            s.past_viterbi,
            s.past_forward,
        ]
        return core.pipeline_fields(
            self.options.numbers, scan, self.query.length, counts, s.Z, s.domZ
        )
