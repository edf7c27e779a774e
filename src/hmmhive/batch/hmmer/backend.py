"""Search chunks of queries with our engine."""

import io
from collections.abc import Callable, Iterator, Sequence
from typing import cast

from hmmhive.batch.hmmer.records import HmmerRecord, as_query
from hmmhive.batch.job import Item, Job, Origin
from hmmhive.database import Database, ProfileDatabase
from hmmhive.engine.compare import Engine
from hmmhive.engine.msa import HMMER_VERSION
from hmmhive.engine.options import OPTIONS
from hmmhive.engine.refine import Refinement, refine
from hmmhive.engine.request import Program, Request
from hmmhive.engine.search import stream
from hmmhive.errors import InputError, QueryError
from hmmhive.formats.labels import as_text
from hmmhive.output.hmmer import ReportWriter
from hmmhive.output.invocation import Invocation


def invocation(job: Job, query_file: str = "-", command_line: str = "") -> Invocation:
    flags = {OPTIONS[name].flag: value for name, value in job.search_options.changed().items()}
    program = cast(Program, job.program)
    return Invocation(program, query_file, job.database, flags | job.report, command_line)


class HmmerBackend:
    def __init__(self, job: Job, database: Database, engine: Callable[[], Engine]) -> None:
        """`engine` is first called by a search, so that a process may fork before that."""
        scan = isinstance(database, ProfileDatabase)
        if scan != (job.program == "hmmscan"):
            holds, needs = ("profiles", "sequences") if scan else ("sequences", "profiles")
            raise InputError(f"{database.name}: holds {holds}, but {job.program} searches {needs}.")
        self.database = database
        self._job, self._engine, self._request = job, engine, Request(job.search_options)
        letters = database.nodes if isinstance(database, ProfileDatabase) else database.residues
        self.origin: Origin = {
            "version": HMMER_VERSION,
            "database": {
                "checksum": database.checksum,
                "sequences": len(database),
                "letters": letters,
            },
            "name": job.database,
        }
        self.check()

    def check(self) -> None:
        probe = as_query(self._job, Item(0, b"probe\0\0\0", 0, b""))
        self._request.check([probe], self.database)

    def records(self, items: Sequence[Item]) -> Iterator[HmmerRecord | QueryError]:
        queries = [as_query(self._job, item) for item in items]
        results = stream(self._engine(), queries, self.database, self._request)
        refinement = Refinement(**self._job.refinement)
        if not refinement.spans_queries(cast(Program, self._job.program)):  # else on export
            results = refine(results, refinement)
        for result in results:
            yield QueryError(result.error) if result.error else HmmerRecord.of(result, self.origin)

    def reports(self, items: Sequence[Item]) -> Iterator[tuple[str, str] | QueryError]:
        for record in self.records(items):
            if isinstance(record, QueryError):
                yield record
                continue
            text = io.BytesIO()
            writer = ReportWriter(text, invocation(self._job))
            writer.write(record)
            writer.finish()
            yield as_text(text.getvalue()), ""
