"""Iterative search as jackhmmer does it: each round's included hits make the next profile.

A `Round` does no searching, so any door can run the searches its own way:

    found = Round.of(result_for(query))
    while not found.converged:
        found = Round.of(result_for(found.next_query()), found)
"""

import dataclasses
import struct
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, Self

from pyhmmer import easel, plan7

from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.engine import hits, machine
from hmmhive.engine.compare import calibrated
from hmmhive.engine.msa import annotate, hit_alignment
from hmmhive.engine.options import SearchOptions
from hmmhive.engine.queries import Query, as_queries
from hmmhive.engine.results import Result
from hmmhive.engine.search import search
from hmmhive.errors import InputError, OptionError, QueryError
from hmmhive.formats import profiles
from hmmhive.formats.labels import split_label
from hmmhive.formats.source import Path
from hmmhive.notices import Notices
from hmmhive.remote import is_url

DEFAULT_ROUNDS = 5
INCLUSION_EVALUE = 0.001  # stricter than in a single search: a false hit spoils later rounds

_QUERIES_IN_STEP = 8  # share their passes over the database; their rounds wait in memory
_CALIBRATION = ("EmL", "EmN", "EvL", "EvN", "EfL", "EfN", "Eft", "seed")

# Where a serialized hit has its flags and its counts of reported and included domains,
# and where a serialized domain says that it is included.
_STATE, _STATE_OFFSET = struct.Struct(">Iii"), struct.calcsize(">Iid3f3df5i")
_INTEGER, _INCLUDED_OFFSET = struct.Struct(">i"), struct.calcsize(">I6q5fdi")
_NEW, _DROPPED = 4, 8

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
        before = previous._names if previous else {}
        rows_before = previous._rows if previous else int(bool(query.residues))
        records, gained, kept = bytearray(result._records), [], set()
        for offset, hit in zip(_offsets(result), result, strict=True):
            flags, *counts = _STATE.unpack_from(records, offset + _STATE_OFFSET)
            flags &= ~(_NEW | _DROPPED)
            if hit.name not in before and hit.included:
                gained.append(hit.name)
                flags |= _NEW
            elif hit.included:
                kept.add(hit.name)
            elif hit.name in before:
                flags |= _DROPPED
            _STATE.pack_into(records, offset + _STATE_OFFSET, flags, *counts)
        marked = dataclasses.replace(result, _records=bytes(records))
        rows = _count_rows(marked, query)
        return cls(
            number,
            query,
            marked,
            gained=tuple(gained),
            lost=tuple(name for name in before if name not in kept),
            converged=not rows or (not gained and rows <= rows_before),
            _names_before=len(before),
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
        for offset, hit in zip(_offsets(result), result, strict=True):
            flags, reported, included = _STATE.unpack_from(records, offset + _STATE_OFFSET)
            flags = flags | hits.INCLUDED if hit.position in wanted else flags & ~hits.INCLUDED
            if hit.position in wanted and not included:
                best = offset
                for _ in range(1 + 2 * hit._best):  # past the hit, then domains and alignments
                    best += _INTEGER.unpack_from(records, best)[0]
                _INTEGER.pack_into(records, best + _INCLUDED_OFFSET, 1)
                included = 1
            _STATE.pack_into(records, offset + _STATE_OFFSET, flags, reported, included)
        statistics = dataclasses.replace(result.statistics, included=len(wanted))
        chosen = dataclasses.replace(result, _records=bytes(records), statistics=statistics)
        return dataclasses.replace(self, _chosen=chosen)

    def alignment(self) -> "easel.DigitalMSA[Any] | None":
        """A sequence query, then the domains that go on. None if that leaves no rows."""
        text = hit_alignment(self._going_on, first=self.query)
        if text is None:
            return None
        msa = text.digitize(profiles.AMINO)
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
            profiles.AMINO, architecture="hand", **calibration, **(building or {})
        )
        try:
            hmm, _, _ = builder.build_msa(msa, plan7.Background(profiles.AMINO))
        except (ValueError, RuntimeError, SystemError) as error:  # the last: Easel's own faults
            raise QueryError(
                f"query {self.query.name}: round {self.number} gives no profile ({error})."
            ) from error
        hmm.command_line = None
        return Query("profile", hmm.M, self._label, hmm=profiles.to_binary(hmm))

    def __repr__(self) -> str:
        return f"<Round {self.number} of {self.query.name!r}, {len(self.gained):,} hits gained>"

    @property
    def _going_on(self) -> Result:
        return self.result if self._chosen is None else self._chosen

    @property
    def _label(self) -> bytes:
        name, accession, description = split_label(self.query.label)
        return b"%b-i%d\0%b\0%b\0" % (name, self.number, accession, description)

    @cached_property
    def _names(self) -> dict[str, None]:
        """Of the hits that go on, in their order."""
        return {hit.name: None for hit in self._going_on if hit.included}

    @cached_property
    def _rows(self) -> int:
        return _count_rows(self._going_on, self.query)


def iterate(
    queries: object,
    database: Database | Path,
    rounds: int = DEFAULT_ROUNDS,
    *,
    building: Building | None = None,
    cpu: int | None = None,
    max_memory: int | str | None = None,
    strict: bool = False,
    **named_options: Any,
) -> Generator[Round, None, None]:
    """Search as jackhmmer would, yielding every round of each query in turn.

    A query ends when it converges or after `rounds`. It may be a profile or an alignment too.
    `building` holds keywords of `pyhmmer.plan7.Builder` for the later rounds' profiles.
    The other arguments are those of `search`, except that incE and incdomE default to 0.001.
    """
    if rounds < 1:
        raise OptionError(f"rounds must be at least 1, not {rounds}.")
    options, notices = iteration_options(named_options), Notices(strict)
    if not isinstance(database, Database) and not is_url(database):
        database = open_database(database, notices=notices, expect="sequences")
    if isinstance(database, ProfileDatabase):
        raise cannot_iterate(database.name)

    def search_all(batch: list[Query]) -> Iterable[Result]:
        for result in search(batch, database, options, cpu=cpu, max_memory=max_memory):
            if result.program == "hmmscan":  # only now is it known of a server's database
                raise cannot_iterate(str(database))
            yield result

    threads = machine.thread_count(cpu)
    return run_rounds(search_all, as_queries(queries, notices), options, rounds, building, threads)


def cannot_iterate(database: str) -> InputError:
    return InputError(f"{database}: holds profiles, but an iterative search needs sequences.")


def run_rounds(
    search_all: Callable[[list[Query]], Iterable[Result]],
    queries: Iterator[Query],
    options: SearchOptions,
    rounds: int,
    building: Building | None,
    threads: int,
) -> Generator[Round, None, None]:
    """Several queries advance in step, and each round is yielded as soon as its turn has come."""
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
        prepared = list(builders.map(prepare, states))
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

    builders = ThreadPoolExecutor(threads)
    try:
        for group in _groups(queries):
            going: dict[int, Query | Round] = dict(enumerate(group))
            waiting: list[deque[Round]] = [deque() for _ in group]
            turn = 0
            while going:
                for index, found in zip(list(going), advance([*going.values()]), strict=True):
                    going[index] = found
                    if found.last:
                        del going[index]
                    waiting[index].append(found)
                    while turn < len(group) and waiting[turn]:
                        ready = waiting[turn].popleft()
                        turn += ready.last
                        yield ready
    finally:
        builders.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a build


def _groups(queries: Iterator[Query]) -> Iterator[list[Query]]:
    """If reading fails part-way, the queries before the fault still come first."""
    while True:
        group: list[Query] = []
        try:
            group.extend(islice(queries, _QUERIES_IN_STEP))
        except InputError:
            yield group
            raise
        if not group:
            return
        yield group


def _offsets(result: Result) -> memoryview:
    return memoryview(result._offsets).cast("Q")


def _count_rows(result: Result, query: Query) -> int:
    states = (_STATE.unpack_from(result._records, at + _STATE_OFFSET) for at in _offsets(result))
    domains = sum(included for flags, _, included in states if flags & hits.INCLUDED)
    return int(domains) + bool(query.residues)
