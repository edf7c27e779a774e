"""Merge partial results into one ranking.

E-values depend on the size of the whole database, so thresholds apply here, once
every part has answered. Ties rank by name, then by position, as in HMMER.
"""

from collections.abc import Iterable

from hmmhive.database import Database
from hmmhive.database.access import for_ranking
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request, program_for
from hmmhive.engine.results import Result, Statistics
from hmmhive.formats.labels import split_label
from hmmhive.native import core


def merge(
    query: Query,
    database: Database,
    request: Request,
    partials: Iterable[bytes],
    *,
    numeric_ids: bool = False,
    elapsed: float = 0.0,
) -> Result:
    """`partials` must cover every part of every shard once, in any order.

    With `numeric_ids`, a hit's name is its position from 1 in nine digits, as in hmmpgmd.
    """
    settings = request.settings(database)
    label = query.label
    if program_for(query, database) == "phmmer":  # its profile has the name alone
        label = split_label(label)[0] + b"\0\0\0"
    ranking = core.rank(list(partials), settings, label, *for_ranking(database), numeric_ids)
    targets, target_length, msv, bias, viterbi, forward = ranking.counts
    statistics = Statistics(
        Z=settings.Z,
        domZ=ranking.domZ,
        targets=targets,
        target_length=target_length,
        past_msv=msv,
        past_bias=bias,
        past_viterbi=viterbi,
        past_forward=forward,
        included=ranking.included,
        elapsed=elapsed,
    )
    return Result(
        query,
        program_for(query, database),
        request.options,
        statistics,
        ranking.records,
        ranking.offsets,
        ranking.unreported,
        f"query {query.name}: {ranking.error}" if ranking.error else None,
    )
