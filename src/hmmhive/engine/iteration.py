"""Iterative search as jackhmmer does it: each round's included hits make the next profile.

A `Round` does no searching, so any door can run the searches its own way:

    found = Round.of(result_for(query))
    while not found.converged:
        found = Round.of(result_for(found.next_query()), found)
"""

import dataclasses
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Self

from pyhmmer import easel, plan7

from hmmhive.engine.compare import calibrated
from hmmhive.engine.msa import annotate, hit_alignment
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.records import DOMAIN, HIT, INCLUDED, domains
from hmmhive.engine.refine import refine
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.request import Program
from hmmhive.engine.results import Result
from hmmhive.errors import HmmhiveError, InputError, OptionError, QueryError
from hmmhive.formats import alignments, profiles
from hmmhive.formats.labels import split_label
from hmmhive.native import core

INCLUSION_EVALUE = 0.001  # stricter than in a single search: a false hit spoils later rounds

# Queries in step share their passes, and keep the threads busy while the slowest of them ends.
# Their rounds wait in memory, so there are more than the fewest only while those prove small.
_FEWEST_IN_STEP, _IN_STEP_PER_THREAD, _WAITING_BYTES = 8, 16, 128 << 20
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
        name, accession, description = split_label(self.query.label)
        return b"%b-i%d\0%b\0%b\0" % (name, self.number, accession, description)

    @cached_property
    def _rows(self) -> int:
        return _count_rows(self._going_on, self.query)


def final_result(found: Round) -> Result:
    """The round's hits under the first query's name, which is what tables show."""
    program: Program = "phmmer" if found.query.kind == "sequence" else "hmmsearch"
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


@dataclass
class _Course:
    """A query's way through its rounds."""

    state: Query | Round  # what its next search is made from
    waiting: deque[Round] = field(default_factory=deque)  # for their turn
    size: int = 0  # of the hits of all its rounds, in bytes

    @property
    def ended(self) -> bool:
        return isinstance(self.state, Round) and self.state.last


def run_rounds(
    search_all: Callable[[list[Query]], Iterable[Result]],
    queries: Iterator[Query],
    options: SearchOptions,
    rounds: int,
    building: Building | None,
    threads: int,
    starting: Callable[[int], None] = lambda _: None,
) -> Generator[Round, None, None]:
    """Several queries advance in step, and each round is yielded as soon as its turn has come.

    As some end, others join. `starting` hears, before each search, the round of the earliest.
    """
    from concurrent.futures import ThreadPoolExecutor

    def prepare(state: Query | Round) -> Query | QueryError:
        """A first profile is built here, so that `Round.profile` is the one used for any seed."""
        try:
            if isinstance(state, Query):
                return calibrated(state, options)
            return state.next_query(building)
        except QueryError as error:
            return state if isinstance(state, Query) else error  # the search reports the first

    def advance(states: list[Query | Round]) -> Iterator[Round]:
        starting(states[0].number + 1 if isinstance(states[0], Round) else 1)
        # The longest take longest to build, so they start first.
        order = sorted(range(len(states)), key=lambda index: -_length(states[index]))
        built = (builders.map if threads > 1 else map)(prepare, (states[index] for index in order))
        prepared = [query for _, query in sorted(zip(order, built, strict=True))]
        results = iter(search_all([query for query in prepared if isinstance(query, Query)]))
        for state, query in zip(states, prepared, strict=True):
            previous = state if isinstance(state, Round) else None
            if previous and isinstance(query, QueryError):
                found = Round.of(dataclasses.replace(previous.result, error=str(query)), previous)
            else:
                found = Round.of(next(results), previous)
            last = found.last or found.converged or found.number == rounds
            yield dataclasses.replace(found, last=last)
        next(results, None)  # lets the search end

    builders, courses = ThreadPoolExecutor(threads), deque[_Course]()
    failure, room, largest = None, _FEWEST_IN_STEP, 1
    try:
        while True:
            try:
                if not failure:
                    courses.extend(map(_Course, islice(queries, max(0, room - len(courses)))))
            except HmmhiveError as error:  # the queries before it still come first
                failure = error
            if not (going := [course for course in courses if not course.ended]):
                break
            for course, found in zip(going, advance([c.state for c in going]), strict=True):
                course.state = found
                course.waiting.append(found)
                course.size += len(found.result._records)
                largest = max(largest, course.size)
                while courses and courses[0].waiting:
                    ready = courses[0].waiting.popleft()
                    if ready.last:
                        courses.popleft()
                    yield ready
            most = min(4 * room, _IN_STEP_PER_THREAD * threads, _WAITING_BYTES // largest)
            room = max(_FEWEST_IN_STEP, most)
        if failure:
            raise failure
    finally:
        builders.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a build


def _length(state: Query | Round) -> int:
    return (state.query if isinstance(state, Round) else state).length


def _count_rows(result: Result, query: Query) -> int:
    return core.aligned_rows(result._records) + bool(query.residues)
