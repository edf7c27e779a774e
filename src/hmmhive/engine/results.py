"""The answer to one query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

from pyhmmer import easel, plan7

from hmmhive.engine.hits import Hit
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Program
from hmmhive.errors import QueryError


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

    def __len__(self) -> int:
        self._require_success()
        return len(self._offsets) // 8

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        self._require_success()
        offset = memoryview(self._offsets).cast("Q")[index]
        return Hit(self._records, offset, self.statistics.Z, self.statistics.domZ)

    def __repr__(self) -> str:
        outcome = "failed" if self.error else f"{len(self):,} hits"
        return f"<Result of {self.program} for {self.query.name!r}, {outcome}>"

    def to_pyhmmer(self) -> "plan7.TopHits[Any]":
        top_hits: plan7.TopHits[Any] = plan7.TopHits(self.query.to_pyhmmer())
        state: dict[str, Any] = top_hits.__getstate__()
        state["pipeline"].update(self._pipeline())
        state.update(
            _empty=False,
            unsrt=[easel.VectorU8(bytearray(record)) for record in self._split_records()],
            hit=list(range(len(self))),
            N=len(self),
            nreported=len(self),
            nincluded=self.statistics.included,
            is_sorted_by_sortkey=True,
        )
        top_hits.__setstate__(state)
        return top_hits

    def _require_success(self) -> None:
        if self.error:
            raise QueryError(self.error)

    def _split_records(self) -> list[bytes]:
        """Each hit's bytes, with its domains and alignments."""
        starts = [*memoryview(self._offsets).cast("Q"), len(self._records)]
        return [self._records[starts[i] : starts[i + 1]] for i in range(len(self))]

    def _pipeline(self) -> dict[str, float]:
        """The fields of HMMER's P7_PIPELINE at the end of this search."""
        options, statistics = self.options, self.statistics
        scan = self.program == "hmmscan"
        query_side = (1, self.query.length)
        target_side = (statistics.targets, statistics.target_length)
        nmodels, nnodes = target_side if scan else query_side
        nseqs, nres = query_side if scan else target_side
        fields: dict[str, float] = {
            "mode": int(scan),
            "Z": statistics.Z,
            "domZ": statistics.domZ,
            "Z_setby": int(options.Z is not None),
            "domZ_setby": int(options.domZ is not None),
            "use_bit_cutoffs": _CUTOFF_FLAGS[options.cutoff],
            "do_max": options.max,
            "do_biasfilter": not (options.nobias or options.max),
            "do_null2": not options.nonull2,
            "nmodels": nmodels,
            "nnodes": nnodes,
            "nseqs": nseqs,
            "nres": nres,
            "n_past_msv": statistics.past_msv,
            "n_past_bias": statistics.past_bias,
            "n_past_vit": statistics.past_viterbi,
            "n_past_fwd": statistics.past_forward,
        }
        for name in ("F1", "F2", "F3"):
            fields[name] = 1.0 if options.max else min(1.0, getattr(options, name))
        for prefix in ("", "dom", "inc", "incdom"):
            bits = getattr(options, f"{prefix}T")
            fields[f"{prefix}E"] = getattr(options, f"{prefix}E")
            fields[f"{prefix}T"] = bits or 0.0
            fields[f"{prefix}_by_E".lstrip("_")] = bits is None and not options.cutoff
        return fields


_CUTOFF_FLAGS = {None: 0, "cut_ga": 1 << 10, "cut_tc": 1 << 11, "cut_nc": 1 << 12}
