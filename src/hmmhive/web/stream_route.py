"""The remote client's route: results in HMMER's own records, streamed and never stored."""

import asyncio
import dataclasses
import json
from collections import deque
from collections.abc import AsyncIterator
from contextlib import ExitStack
from itertools import islice
from typing import Any, Literal

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from hmmhive.database import Database
from hmmhive.engine.options import OPTIONS, SearchOptions
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request, program_for
from hmmhive.engine.results import Result, Statistics
from hmmhive.errors import HmmhiveError, InputError, OptionError, QueryError
from hmmhive.formats.profiles import read_profiles
from hmmhive.formats.sequences import digitize, spell
from hmmhive.formats.source import Source
from hmmhive.remote import wire
from hmmhive.service import Served
from hmmhive.service.feed import QUERIES_IN_QUEUE, Feed
from hmmhive.web.context import AllJobs, Client, heavy, served_database
from hmmhive.web.jobs import Jobs
from hmmhive.web.refusal import Refusal
from hmmhive.web.submission import check_limits, unsearchable

router = APIRouter(tags=["remote client"])

_PROGRESS_SECONDS = 0.5
_WORKER_PATIENCE_SECONDS = 60


class WireQuery(BaseModel):
    """Bytes are in Base64: NUL-terminated name, accession and description; HMMER's residue
    codes; a profile in HMMER's binary format."""

    kind: Literal["sequence", "profile"]
    length: int = Field(ge=0)
    cutoffs: list[str]
    label: str
    residues: str
    hmm: str


class StreamRequest(BaseModel):
    version: int = Field(examples=[wire.VERSION])
    checksum: str | None = Field(None, description="Of the database that the client expects.")
    queries: list[WireQuery]
    options: dict[str, str | bool] = Field(description="HMMER's options by name, numbers as text.")
    matrix_text: str | None = Field(None, max_length=100_000, description="Of `mxfile`.")
    alignments: bool = True
    check_only: bool = Field(False, description="Only refuse what cannot be searched.")


async def _admission(jobs: AllJobs, client: Client) -> AsyncIterator[None]:
    with jobs.admitted(client):
        yield


@router.post(
    "/stream/{database}",
    dependencies=[Depends(_admission)],
    response_class=StreamingResponse,
    responses={200: {"content": {wire.MEDIA_TYPE: {}}, "description": wire.__doc__}},
)
async def stream_results(
    database: str, body: StreamRequest, jobs: AllJobs, client: Client
) -> StreamingResponse:
    """What `hmmhive search QUERIES URL` calls. Closing the connection cancels the search."""
    if body.version != wire.VERSION:
        message = f"the client speaks version {body.version} and this server {wire.VERSION}."
        raise Refusal(422, "invalid_version", f"{message} Upgrade the older one's hmmhive.")
    served = jobs.service.find(database, body.checksum) or served_database(jobs, database)
    targets = served.database
    if body.checksum not in (None, targets.checksum):
        raise Refusal(409, "changed", "the database changed during this run. Search again.")
    try:
        queries, request = await heavy(_read, body, targets)
    except HmmhiveError as error:
        raise unsearchable(error, targets, database) from error
    check_limits(queries, jobs.settings)
    frames = _frames(jobs, client, queries, served, request)
    return StreamingResponse(frames, media_type=wire.MEDIA_TYPE)


def _read(body: StreamRequest, database: Database) -> tuple[list[Query], Request]:
    for name in body.options.keys() - OPTIONS.keys():
        raise OptionError(f"this server knows no option {name!r}. Upgrade its hmmhive.")
    if "mxfile" in body.options and body.matrix_text is None:
        raise OptionError("mxfile needs matrix_text: this server reads no file for a client.")
    options: dict[str, Any] = {**body.options, "matrix_text": body.matrix_text}
    request = Request(SearchOptions(**options), alignments=body.alignments)
    try:
        queries = [wire.query_from_json(vars(query)) for query in body.queries]
    except ValueError as error:
        raise InputError(f"a query is not in Base64 ({error}).") from error
    if any(query.label.count(0) != 3 or query.label[-1] for query in queries):
        raise InputError("a query's label is not three NUL-terminated strings.")
    queries = queries if body.check_only else list(map(_verified, queries))
    request.check(queries, database)
    return [] if body.check_only else queries, request


def _verified(query: Query) -> Query:
    """The engine trusts a `Query`, so one from the network is read again from its content."""
    built = _profile(query) if query.hmm else None
    if query.kind == "profile" and built:
        return dataclasses.replace(built, label=query.label)
    if query.kind == "profile" or digitize(spell(query.residues), query.name) != query.residues:
        raise InputError(f"query {query.name} holds neither a protein sequence nor a profile.")
    if built and built.length != len(query.residues):
        raise InputError(f"query {query.name} differs in length from its profile.")
    hmm = built.hmm if built else b""
    return Query("sequence", len(query.residues), query.label, query.residues, hmm)


def _profile(query: Query) -> Query:
    """Through the reader of files, which keeps from libhmmer what would crash it."""
    source = Source.from_bytes(query.hmm, f"query {query.name}", max_bytes=len(query.hmm))
    if source.content != "binary profiles":
        raise InputError(f"query {query.name} is not a profile in HMMER's binary format.")
    return Query.from_hmm(next(read_profiles(source)))


async def _frames(
    jobs: Jobs, client: str, queries: list[Query], served: Served, request: Request
) -> AsyncIterator[bytes]:
    feed = Feed(jobs.service, request, client, len(queries) > 1, _WORKER_PATIENCE_SECONDS)

    async def answer(number: int) -> Result:
        query = queries[number]
        try:
            return await feed.search(number, query, served.database)
        except QueryError as error:
            program, nothing = program_for(query, served.database), Statistics(*[0] * 10)
            return Result(query, program, request.options, nothing, b"", b"", error=str(error))

    waiting = iter(range(len(queries)))
    tasks: deque[asyncio.Task[Result]] = deque()
    with feed, ExitStack() as stack:
        stack.callback(lambda: [task.cancel() or task.exception() for task in tasks])
        for done in range(len(queries)):
            feed.unanswered = len(queries) - done
            for number in islice(waiting, QUERIES_IN_QUEUE - len(tasks)):
                tasks.append(asyncio.create_task(answer(number)))
            while not (await asyncio.wait([tasks[0]], timeout=_PROGRESS_SECONDS))[0]:
                if jobs.stopping:
                    return  # the client sees a short reply, and tries again
                progress = done + sum(task.done() for task in tasks) + feed.progress
                yield wire.frame(wire.PROGRESS, json.dumps(progress).encode())
            try:
                result = tasks.popleft().result()
            except HmmhiveError as error:
                yield wire.frame(wire.FAILURE, str(error).encode())
                return
            yield wire.frame(wire.RESULT, wire.pack_result(result))
