"""Run the searches that reciprocal best hits need. native/refine/reciprocity.h says which."""

import dataclasses
from collections.abc import Iterable

from hmmhive.database import Database, SequenceDatabase, access
from hmmhive.database.build import database_of_entries
from hmmhive.engine.compare import Engine
from hmmhive.engine.findings import search_of
from hmmhive.engine.queries import queries_at
from hmmhive.engine.request import Request
from hmmhive.engine.search import stream_findings
from hmmhive.files import scratch_folder
from hmmhive.formats.sequences import SequenceBlock
from hmmhive.native import core
from hmmhive.notices import Notices


def reciprocity(
    everything: Iterable[core.Findings],
    filter: core.Filter,
    request: Request,
    database: SequenceDatabase,
    engine: Engine,
) -> core.Reciprocity:
    """`request` is for the way back."""
    search = search_of(False, request.options, access.sources(database))
    judge = core.Reciprocity(filter, access.built_segments(database), search, scratch_folder())
    for findings in everything:
        judge.add(findings)
    no_clades = dataclasses.replace(request.options, taxa=None, exclude_taxa=None)
    for positions, blocks in iter(judge.next_search, None):
        if not positions:
            continue
        targets: Database = database
        if blocks:
            entries = (SequenceBlock(*fields) for fields in blocks)
            targets = database_of_entries(entries, Notices(warn=lambda _: None), "sequences")
        own = dataclasses.replace(request, options=no_clades) if blocks else request
        queries = queries_at(database, memoryview(positions).cast("I"))
        for found in stream_findings(engine, queries, targets, own):
            judge.add_back(found.findings)
    access.require_intact(database)
    return judge
