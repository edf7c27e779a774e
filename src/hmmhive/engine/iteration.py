"""Iterative search as jackhmmer does it: each round's included hits make the next profile.

A `Round` does no searching, so any door can run the searches its own way:

    found = Round.of(result_for(query))
    while not found.converged:
        found = Round.of(result_for(found.next_query()), found)
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from hmmhive.engine.compare import calibrated
from hmmhive.engine.findings import Converter
from hmmhive.engine.msa import annotate, hit_alignment
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.records import DOMAIN, HIT, INCLUDED, domains
from hmmhive.engine.refine import refine
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.results import Result
from hmmhive.errors import InputError, OptionError, QueryError
from hmmhive.formats import alignments, profiles
from hmmhive.native import core

if TYPE_CHECKING:
    from pyhmmer import easel

INCLUSION_EVALUE = 0.001  # stricter than in a single search: a false hit spoils later rounds

_CALIBRATION = ("EmL", "EmN", "EvL", "EvN", "EfL", "EfN", "Eft", "seed")

Building = Mapping[str, Any]  # keywords of pyhmmer.plan7.Builder, such as weighting="gsc"


def iteration_options(given: Mapping[str, Any]) -> SearchOptions:
    """As `SearchOptions.from_given`, with jackhmmer's stricter inclusion thresholds."""
    if cutoff := SearchOptions.from_given(given).cutoff:
        raise OptionError(
            f"--{cutoff} cannot be used in an iterative search, whose profiles have no cutoffs."
        )
    stricter = {
        f"{level}E": INCLUSION_EVALUE
        for level in ("inc", "incdom")
        if given.get(f"{level}E") is None and given.get(f"{level}T") is None
    }
    return SearchOptions.from_given({**given, **stricter})


@dataclass(frozen=True, repr=False)
class Round:
    """One round of one query. Hits of different rounds are matched by name, as in jackhmmer.

    number: from 1.
    query: that of the first round. `result.query` is this round's own.
    gained: names that are included now and did not go into this round's profile.
    lost: names that went into this round's profile and are not included now.
    converged: nothing is gained, and the alignment has not grown.
    last: no round follows this one in `iterate`.

    A round whose search failed is the last, and its `result.error` says why.
    """

    number: int
    query: Query
    result: Result
    gained: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    converged: bool = False
    last: bool = False
    _names_before: int = 0
    _rows_before: int = 0
    _chosen: Result | None = field(default=None)

    @classmethod
    def of(cls, result: Result, previous: "Round | None" = None) -> Self:
        """The round that `result` completes. It builds nothing, so replaying is cheap."""
        number, query = (previous.number + 1, previous.query) if previous else (1, result.query)
        if result.error:
            return cls(number, query, result, last=True)
        before = previous._going_on._records if previous else b""
        rows_before = previous._rows if previous else int(bool(query.residues))
        records, gained, lost, names_before = core.changes_since(before, result._records)
        marked = dataclasses.replace(result, _records=records)
        rows = _count_rows(marked, query)
        return cls(
            number,
            query,
            marked,
            gained=gained,
            lost=lost,
            converged=not rows or (not gained and rows <= rows_before),
            _names_before=names_before,
            _rows_before=rows_before,
        )

    def choose(self, positions: Iterable[int]) -> Self:
        """This round with other hits going on: exactly those with these values of `Hit.position`.

        A chosen hit brings its included domains or, if it has none, its best one.
        """
        wanted, result = set(positions), self.result
        if unknown := wanted - {hit.position for hit in result}:
            raise OptionError(f"round {self.number} has no hit at position {min(unknown)}.")
        records = bytearray(result._records)
        for offset in result._starts:
            hit = HIT.read(result._records, offset)
            flags = hit.flags | INCLUDED if hit.seqidx in wanted else hit.flags & ~INCLUDED
            HIT.edit(records, offset, flags=flags)
            if hit.seqidx in wanted and not hit.nincluded:
                best, *_ = list(domains(result._records, offset))[hit.best_domain]
                DOMAIN.edit(records, best, is_included=1)
                HIT.edit(records, offset, nincluded=1)
        statistics = dataclasses.replace(result.statistics, included=len(wanted))
        chosen = dataclasses.replace(result, _records=bytes(records), statistics=statistics)
        return dataclasses.replace(self, _chosen=chosen)

    def alignment(self) -> "easel.DigitalMSA[Any] | None":
        """A sequence query, then the domains that go on. None if that leaves no rows."""
        text = hit_alignment(self._going_on, first=self.query)
        if text is None:
            return None
        msa = text.digitize(alignments.amino())
        annotate(msa, self._label, "jackhmmer")
        return msa

    def profile(self) -> profiles.HMM:
        """What this round searched with."""
        return profiles.from_binary(calibrated(self.result.query, self.result.options).hmm)

    def next_query(self, building: Building | None = None) -> Query:
        """The profile of `alignment`, to search with the same options."""
        from pyhmmer import plan7

        msa = self.alignment()
        if msa is None:
            raise QueryError(f"query {self.query.name}: no hit is chosen to build a profile from.")
        calibration = {name: getattr(self.result.options, name) for name in _CALIBRATION}
        builder = plan7.Builder(
            alignments.amino(), architecture="hand", **calibration, **(building or {})
        )
        try:
            hmm, _, _ = builder.build_msa(msa, plan7.Background(alignments.amino()))
        except (ValueError, RuntimeError, SystemError) as error:  # the last: Easel's own faults
            raise QueryError(
                f"query {self.query.name}: round {self.number} gives no profile ({error})."
            ) from error
        hmm.command_line = None
        return Query("profile", hmm.M, self._label, hmm=profiles.to_binary(hmm))

    def __repr__(self) -> str:
        return f"<Round {self.number} of {self.query.name!r}, {len(self.gained):,} hits gained>"

    def __str__(self) -> str:
        return f"{self._news}\n{self.result}"

    def _repr_html_(self) -> str:
        return f"<p>{self._news}</p>{self.result._repr_html_()}"

    @property
    def _news(self) -> str:
        news = f"Round {self.number}: {len(self.gained):,} gained, {len(self.lost):,} lost"
        return news + ", converged" * self.converged

    @property
    def _going_on(self) -> Result:
        return self.result if self._chosen is None else self._chosen

    @property
    def _label(self) -> bytes:
        return core.round_label(self.query.label, self.number)

    @cached_property
    def _rows(self) -> int:
        return _count_rows(self._going_on, self.query)


class Turn(NamedTuple):
    """A round of the query at this position, from 1.

    Or misses: from that position on, queries whose first round includes nothing, so that they end.
    """

    position: int
    found: Round | core.Findings

    @property
    def number(self) -> int:
        return self.found.number if isinstance(self.found, Round) else 1

    @property
    def last(self) -> bool:
        return not isinstance(self.found, Round) or self.found.last

    @property
    def error(self) -> str | None:
        return self.found.result.error if isinstance(self.found, Round) else None


def findings_of(
    turns: Iterable[Turn],
    hits_of: Callable[[Round], Result],
    convert: Converter,
    as_rounds: bool = True,
) -> core.HeldResults:
    """For the core's writers, which give rounds jackhmmer's text."""
    held = core.HeldResults()
    for position, found in turns:
        if isinstance(found, Round):
            result = hits_of(found)
            held.add(result, convert.search(result), position, found if as_rounds else None)
        else:
            held.add_misses(found, position, as_rounds)
    return held


def final_result(found: Round) -> Result:
    """The round's hits under the first query's name, which is what tables show."""
    program = core.program_of(False, found.query.kind == "sequence")
    return dataclasses.replace(found.result, query=found.query, program=program)


def refine_last(rounds: Iterable[Round], refinement: Refinement) -> Iterator[Round]:
    """Each query's last round with its hits filtered. Its alignment keeps them all."""
    waiting: deque[Round] = deque()

    def finals() -> Iterator[Result]:
        for found in rounds:
            waiting.append(found)
            if found.last:
                yield final_result(found)

    for thinned in refine(finals(), refinement):
        while not (found := waiting.popleft()).last:
            yield found
        own = found.result
        result = dataclasses.replace(thinned, query=own.query, program=own.program)
        yield dataclasses.replace(found, result=result, _chosen=own)


def cannot_iterate(database: str) -> InputError:
    return InputError(f"{database}: holds profiles, but an iterative search needs sequences.")


def _count_rows(result: Result, query: Query) -> int:
    return core.aligned_rows(result._records) + bool(query.residues)
