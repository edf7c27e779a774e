"""Search chunks of queries with our engine."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from hmmhive.batch.hmmer.records import HmmerRecord, as_query
from hmmhive.batch.spec import BatchSpec, Item, Origin
from hmmhive.database import Database, ProfileDatabase, open_database
from hmmhive.database.access import letters
from hmmhive.engine.compare import Engine
from hmmhive.engine.msa import HMMER_VERSION
from hmmhive.engine.refine import refine
from hmmhive.engine.refinement import Refinement
from hmmhive.engine.request import Program, Request
from hmmhive.engine.search import stream
from hmmhive.errors import InputError, QueryError, StoreError
from hmmhive.formats.labels import as_text
from hmmhive.notices import Notices
from hmmhive.output.invocation import Invocation, flags_of
from hmmhive.output.writers import text_of


def invocation(spec: BatchSpec, query_file: str = "-", command_line: str = "") -> Invocation:
    program, flags = cast(Program, spec.program), flags_of(spec.search_options) | spec.report
    return Invocation(program, query_file, spec.database, flags, command_line)


def open_again(spec: BatchSpec, origin: Origin, path: str | None) -> Database:
    """The database that a job searched, where it was then or at `path`."""
    remedy = "--reciprocal needs the database that was searched. Name it with --database."
    path = path or os.path.join(spec.folder, spec.database)
    if not os.path.exists(path):
        raise StoreError(f"{path}: is not there, and {remedy}")
    database = open_database(
        path, notices=Notices(warn=lambda _: None), format=spec.database_format, genes=spec.genes
    )
    if database.checksum != origin.get("database", {}).get("checksum", database.checksum):
        raise StoreError(f"{path}: holds other sequences than the batch searched, and {remedy}")
    return database


class HmmerBackend:
    def __init__(self, spec: BatchSpec, database: Database, engine: Callable[[], Engine]) -> None:
        """`engine` is first called by a search, so that a process may fork before that."""
        scan = isinstance(database, ProfileDatabase)
        if scan != (spec.program == "hmmscan"):
            holds, needs = ("profiles", "sequences") if scan else ("sequences", "profiles")
            raise InputError(
                f"{database.name}: holds {holds}, but {spec.program} searches {needs}."
            )
        self.database = database
        self._spec, self._engine, self._request = spec, engine, Request(spec.search_options)
        self.origin: Origin = {
            "version": HMMER_VERSION,
            "database": {
                "checksum": database.checksum,
                "sequences": len(database),
                "letters": letters(database),
            },
            "name": spec.database,
        }
        self.check()

    def check(self) -> None:
        probe = as_query(self._spec, Item(0, b"probe\0\0\0", 0, b""))
        self._request.check([probe], self.database)

    def records(self, items: Sequence[Item]) -> Iterator[HmmerRecord | QueryError]:
        queries = [as_query(self._spec, item) for item in items]
        results = stream(self._engine(), queries, self.database, self._request)
        refinement = Refinement(**self._spec.refinement)
        if not refinement.spans_queries(self._spec.program):  # else on export
            results = refine(results, refinement)
        for result in results:
            yield QueryError(result.error) if result.error else HmmerRecord.of(result, self.origin)

    def reports(self, items: Sequence[Item]) -> Iterator[tuple[str, str] | QueryError]:
        for record in self.records(items):
            if isinstance(record, QueryError):
                yield record
                continue
            yield as_text(text_of([record], "hmmer", invocation(self._spec))), ""
