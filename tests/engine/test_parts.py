"""A result does not depend on how the work was cut up, or on the order of the pieces."""

from random import Random

import pytest

from hmmhive import QueryError, SearchOptions, open_database, search
from hmmhive.engine.compare import Engine, calibrated
from hmmhive.engine.merge import merge
from hmmhive.engine.queries import as_queries
from hmmhive.engine.request import Request
from hmmhive.notices import Notices
from support.compare import PROGRAMS
from support.databases import answer, shards_of
from support.samples import read_fasta, write_fasta


@pytest.fixture(scope="module")
def engine():
    with Engine(3) as engine:
        yield engine


def load(samples, program):
    queries, targets = samples.sides(program)
    return list(as_queries(queries, Notices())), open_database(targets)


def merged(queries, database, comparisons):
    rng = Random(len(comparisons))
    by_query = zip(*(comparison.partials() for comparison in comparisons), strict=True)
    return [
        answer(merge(query, database, Request(), rng.sample(partials, len(partials))))
        for query, partials in zip(queries, by_query, strict=True)
    ]


def whole(queries, database):
    results = list(search(queries, database, cpu=1))
    assert sum(map(len, results)) > 40
    return [answer(result) for result in results]


@pytest.mark.parametrize("count", [2, 11])
@pytest.mark.parametrize("program", PROGRAMS)
def test_parts_merge_in_any_order(engine, samples, program, count):
    queries, database = load(samples, program)
    parts = [engine.start(queries, database, Request(), (i, count)) for i in range(count)]
    assert merged(queries, database, parts) == whole(queries, database)


def test_shards_of_a_database_with_repeated_sequences(engine, samples, tmp_path):
    records = read_fasta(samples.proteins)
    copies = [(f"copy{n}", residues) for n, (_, residues) in enumerate(records[::3])]
    database = open_database(write_fasta(tmp_path / "copies.fa", copies + records))
    queries, _ = load(samples, "hmmsearch")
    shards = shards_of(database, 3)
    parts = [engine.start(queries, shard, Request(), (i, 2)) for shard in shards for i in (0, 1)]
    assert merged(queries, database, parts) == whole(queries, database)


@pytest.mark.parametrize("program", PROGRAMS)
def test_queries_alone_or_in_one_pass(engine, samples, program):
    queries, database = load(samples, program)
    alone = [merged([q], database, [engine.start([q], database, Request())])[0] for q in queries]
    assert alone == whole(queries, database)


def test_query_calibrated_beforehand(samples):
    queries, database = load(samples, "phmmer")
    prepared = [calibrated(query, SearchOptions()) for query in queries]
    assert whole(prepared, database) == whole(queries, database)


def test_cancelled_comparison_is_an_error_not_a_short_answer(samples):
    queries, database = load(samples, "phmmer")
    slow = Request(SearchOptions(max=True))
    with Engine(1) as engine:
        ahead = engine.start(queries * 50, database, slow, priority=0)
        comparison = engine.start(queries[:1], database, slow, priority=1)
        comparison.cancel()
        ahead.cancel()
        result = merge(queries[0], database, slow, comparison.partials())
    with pytest.raises(QueryError, match="cancel"):
        len(result)
