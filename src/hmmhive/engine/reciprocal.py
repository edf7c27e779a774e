"""Reciprocal best hits: pairs of proteins of which each is the other's best hit in its file.

Where a file is on both sides of a search, its results hold the way back. Otherwise the best hits
are searched in turn, against the file of the query.
"""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from hmmhive.database import Database, SequenceDatabase, access
from hmmhive.database.build import database_of_entries
from hmmhive.engine.compare import Engine
from hmmhive.engine.queries import Query, queries_at
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.engine.search import stream
from hmmhive.native import core
from hmmhive.notices import Notices

# Of a result's hits that pass the other filters and are not at the given position: the position of
# the best in each file, best first.
Ranked = Callable[[Result, int | None], list[int]]


def reciprocal_hits(
    results: Callable[[], Iterable[Result]],
    ranked: Ranked,
    database: SequenceDatabase,
    engine: Engine,
) -> list[set[int]]:
    """For each result, the positions of its reciprocal best hits. `results` may be called again."""
    sources = access.sources(database)
    queries = [result.query for result in results()]
    places = _places(queries, database)

    options = next(iter(results())).options

    def search(positions: list[int], targets: Database) -> Iterator[Result]:
        own = dataclasses.replace(options, taxa=None, exclude_taxa=None)
        request = Request(options if targets is database else own)
        return stream(engine, queries_at(database, positions), targets, request)

    def file_of(position: int) -> int:
        return int(sources.span(position)[0])

    def best_of(result: Result, own: int | None) -> dict[int, int]:
        """By file. A protein's own file counts only if there is no other."""
        best = {file_of(position): position for position in ranked(result, own)}
        if len(sources.starts) > 1 and own is not None:
            best.pop(file_of(own), None)
        return best

    forth = [best_of(result, own) for result, own in zip(results(), places, strict=True)]
    back = {own: best for own, best in zip(places, forth, strict=True) if own is not None}
    missing = sorted({p for best in back.values() for p in best.values()} - back.keys())
    found = search(missing, database) if missing else ()
    back |= {own: best_of(result, own) for own, result in zip(missing, found, strict=True)}

    kept: list[set[int]] = [set() for _ in queries]
    outside: dict[str, list[int]] = defaultdict(list)
    for number, own in enumerate(places):
        if own is None:
            outside[queries[number].source].append(number)
        else:
            kept[number] = {p for p in forth[number].values() if back[p].get(file_of(own)) == own}
    for numbers in outside.values():
        hits = sorted({p for number in numbers for p in forth[number].values()})
        theirs = [queries[number] for number in numbers]
        found = search(hits, _database_of(theirs)) if hits else ()
        for position, result in zip(hits, found, strict=True):
            best = next(iter(ranked(result, None)), None)
            if best is not None and forth[numbers[best]].get(file_of(position)) == position:
                kept[numbers[best]].add(position)
    return kept


def _places(queries: list[Query], database: SequenceDatabase) -> list[int | None]:
    """Each query's position in the database, if that has its file, with all that file's queries.

    Neither will do alone: genomes share proteins with their names, and many a file is protein.faa.
    """
    sources = access.sources(database)
    by_file: dict[str, list[int]] = defaultdict(list)
    for number, query in enumerate(queries):
        by_file[query.source].append(number)
    ends = (*sources.starts[1:], len(database))
    files = list(zip(sources.names or [""], sources.starts or [0], ends, strict=True))
    places: list[int | None] = [None] * len(queries)
    for source, numbers in by_file.items():
        wanted = [(queries[n].label.partition(b"\0")[0], queries[n].residues) for n in numbers]
        candidates = [range(*ends) for name, *ends in files if core.same_file(source, name)]
        for positions in candidates if source else [*candidates, range(len(database))]:
            copies: dict[tuple[bytes, bytes], list[int]] = {key: [] for key in wanted}
            names = {name for name, _ in copies}
            for position, label in zip(positions, access.labels(database, positions), strict=True):
                if (name := label.partition(b"\0")[0]) in names:
                    (residues,) = access.residues(database, [position])
                    copies.get((name, residues), []).append(position)
            if all(copies.values()):
                for number, key in zip(numbers, wanted, strict=True):
                    places[number] = copies[key].pop(0) if copies[key][1:] else copies[key][0]
                break
    return places


def _database_of(queries: list[Query]) -> Database:
    entries = ((query.label, query.residues) for query in queries)
    return database_of_entries(entries, Notices(warn=lambda _: None), "sequences")
