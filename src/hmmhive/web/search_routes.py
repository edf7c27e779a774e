"""Databases, and submitting, describing, cancelling and deleting jobs."""

import asyncio
import re
import secrets
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Cookie, Query, Request, Response
from fastapi.responses import PlainTextResponse

from hmmhive.database import Database, ProfileDatabase
from hmmhive.errors import HmmhiveError
from hmmhive.formats.pasted import text_of_file
from hmmhive.formats.sequences import fasta_record
from hmmhive.web import schema
from hmmhive.web.context import (
    AllJobs,
    AwaitedJob,
    Client,
    TheJob,
    heavy,
    named_database,
    served_database,
)
from hmmhive.web.guard import same_secret
from hmmhive.web.jobs import Jobs
from hmmhive.web.parameters import JobDetails, SearchRequest
from hmmhive.web.refusal import Refusal, bad_field
from hmmhive.web.round_routes import go_on
from hmmhive.web.sharing import is_read_only, read_only_id, read_only_refusal
from hmmhive.web.store import Job
from hmmhive.web.submission import Submission, read_submission

router = APIRouter(tags=["search"])

Asked = Literal["phmmer", "hmmsearch", "hmmscan", "jackhmmer", "auto"]
Owner = Annotated[str, Cookie(alias="hmmhive_owner", include_in_schema=False)]

_JOB_ID = re.compile(r"\s*([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\s*", re.IGNORECASE)
_OWNER = re.compile(r"[0-9a-f]{32}")
_JOBS_LISTED = 500
_QUERIES_GLIMPSED = 5
# With PlainTextResponse as the class, the description would give errors as text too.
_TEXT: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"text/plain": {}}}},
}


@router.get("/search/databases")
async def list_databases(jobs: AllJobs) -> list[schema.DatabaseInfo]:
    return [_database_info(jobs, name) for name in jobs.service.databases]


@router.get("/search/databases/{database}/example", **_TEXT)
async def get_example(database: str, jobs: AllJobs) -> PlainTextResponse:
    """A query, as FASTA, that is made from the database and so has hits in it."""
    return PlainTextResponse(await heavy(_example, named_database(jobs, database)))


@router.post(
    "/read",
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {}}}},
    **_TEXT,
)
async def read_file(
    request: Request, jobs: AllJobs, name: Annotated[str, Query(max_length=300)] = "file"
) -> PlainTextResponse:
    """The body is a file, which may be compressed. The reply is its text, to give as `input`."""
    most = jobs.settings.max_body_mb * 10**6
    try:
        return PlainTextResponse(await heavy(text_of_file, await request.body(), name, most))
    except HmmhiveError as error:
        raise bad_field("input", error) from error


@router.post("/inspect/{algo}")
async def inspect_input(algo: Asked, body: SearchRequest, jobs: AllJobs) -> schema.Inspection:
    """Check a search and say what its input is, without running it."""
    found = await _read(jobs, algo, body, named_database(jobs, body.database))
    return schema.Inspection(
        algo=found.algo,
        input_type=found.input_type,
        queries=len(found.queries),
        query_name=found.queries[0].name,
        query_length=found.queries[0].length,
        first_queries=[
            schema.Glimpse(name=query.name, length=query.length, residues=_ends(query.sequence))
            for query in found.queries[:_QUERIES_GLIMPSED]
        ],
        warnings=found.warnings,
    )


@router.post("/search/{algo}")
async def submit_search(
    algo: Asked,
    body: SearchRequest,
    jobs: AllJobs,
    client: Client,
    request: Request,
    response: Response,
    owner: Owner = "",
) -> schema.Submitted:
    """Start a job. With `auto`, the input and the database decide the kind of search.

    For jackhmmer, `input` may be the id of a finished round: the next round is then run from
    its included hits, changed by `exclude_all`, `exclude` and `include`.
    """
    with jobs.admitted(client):
        if algo == "jackhmmer" and (earlier := _JOB_ID.fullmatch(body.input)):
            if is_read_only(earlier[1].lower()):
                raise read_only_refusal()
            return await go_on(jobs, jobs.store.get(earlier[1].lower()), body, client)
        served = served_database(jobs, body.database)
        submission = await _read(jobs, algo, body, served.database)
        owner = owner if _OWNER.fullmatch(owner) else secrets.token_hex(16)
        entries = submission.jobs(served, owner, client)
        await jobs.submit(entries)
    secure, job_id = request.url.scheme == "https", entries[0][0].id
    response.set_cookie("hmmhive_owner", owner, 365 * 86400, secure=secure, httponly=True)
    return schema.Submitted(
        id=job_id, read_only_id=read_only_id(job_id, job_id), warnings=submission.warnings
    )


@router.post("/key")
async def get_key(
    read_only_id: Annotated[str, Body(max_length=36)],
    jobs: AllJobs,
    known: Annotated[str | None, Body(description="The id of any part of the same job.")] = None,
    owner: Owner = "",
) -> schema.Key:
    """The id behind a read-only one, if the caller submitted the job or knows an id of it."""
    members = await asyncio.to_thread(jobs.families.members, read_only_id)
    own = next((own for own in members if members[own] == read_only_id), None)
    allowed = own and (known in members or same_secret(owner, jobs.store.get(own).owner))
    return schema.Key(id=own if allowed else None)


@router.get("/search")
async def list_jobs(jobs: AllJobs, owner: Owner = "") -> list[schema.JobListing]:
    """The caller's latest jobs, known by the cookie that submitting sets."""
    return [
        schema.JobListing(
            id=job.id,
            read_only_id=read_only_id(job.top, job.id),
            algo=job.algo,
            date_submitted=_date(job.created),
            query_name=job.name,
            task=_task(job, jobs.state(job)),
            database_id=job.database,
            number_of_hits=job.summary.get("hits"),
        )
        for job in jobs.store.owned_by(owner, _JOBS_LISTED)
    ]


@router.get("/search/{id}", response_model=JobDetails)
async def get_job(job: AwaitedJob, jobs: AllJobs) -> dict[str, Any]:
    """Parameters, state, progress and place in the queue."""
    top, standing, iterates = jobs.store.get(job.top), jobs.standing(job), job.algo == "jackhmmer"
    later = [r.id for r in jobs.archive.latest_rounds(job)[job.number :]] if iterates else []
    expiry = jobs.expiry(top)
    searched = {"version": top.summary.get("version", job.checksum), "checksum": job.checksum}
    return {
        "include_taxonomy": [],
        "exclude_taxonomy": [],
        **top.parameters,
        **job.parameters,
        "id": job.id,
        "read_only_id": read_only_id(job.top, job.id),
        "algo": job.algo,
        "database": _database_info(jobs, job.database) | searched,
        "input_type": job.input_type,
        "task": _task(job, standing.status),
        "date_submitted": _date(job.created),
        "number_of_hits": job.summary.get("hits"),
        "number_of_included": job.summary.get("included"),
        **{f"number_of_{name}": job.summary.get(name) for name in ("gained", "dropped", "lost")},
        "first_gained_index": job.summary.get("first_gained_index"),
        "number_of_cancelled": job.summary.get("cancelled", 0),
        "iteration": job.number if iterates else None,
        "parent_job_id": job.parent,
        "previous_job_id": job.previous,
        "next_job_id": later[0] if later else None,
        "query_name": job.name,
        "query_length": job.length,
        "progress": min(1.0, standing.progress),
        "queue_position": standing.queue_position,
        "date_expires": expiry and _date(expiry),
        "error": job.error,
        "warnings": job.summary.get("warnings", []),
    }


@router.get("/search/{id}/query", **_TEXT)
async def get_input(job: TheJob, jobs: AllJobs) -> PlainTextResponse:
    """The input as it was sent or, for one query of several, that query as FASTA or a profile."""
    if job.parent and job.algo != "jackhmmer":
        return PlainTextResponse(await heavy(jobs.archive.query_text, job))
    return PlainTextResponse(await heavy(jobs.store.blob, job.top, "input"))


@router.post("/search/{id}/cancel", status_code=204)
async def cancel_job(job: TheJob, jobs: AllJobs) -> None:
    """What is unfinished becomes REVOKED. Finished queries and rounds are kept."""
    await jobs.cancel(job)


@router.delete("/search/{id}", status_code=204)
async def delete_job(job: TheJob, jobs: AllJobs) -> None:
    """Cancel a job, and delete it with all its queries, rounds and results."""
    if job.parent:
        raise Refusal(409, "part_of_job", f"this is a part of job {job.parent}. Delete that.")
    await jobs.delete(job)


async def _read(jobs: Jobs, algo: Asked, body: SearchRequest, database: Database) -> Submission:
    others = [each for each in jobs.service.databases.values() if each is not database]
    return await heavy(read_submission, algo, body, database, others, jobs.settings)


def _ends(residues: str) -> str:
    return (
        residues
        if len(residues) <= 40
        else f"{residues[:24]}\N{HORIZONTAL ELLIPSIS}{residues[-12:]}"
    )


def _database_info(jobs: Jobs, name: str) -> schema.DatabaseInfo:
    """An old job may name a database that is no longer served."""
    databases = jobs.service.served
    info = schema.DatabaseInfo(
        id=name,
        type="seq",
        status="disabled",
        name=name,
        version="",
        checksum="",
        release_date=None,
        order=len(databases),
        entries=0,
        length=0,
        aliases=[],
        has_taxonomy=False,
    )
    if (served := databases.get(name)) is not None:
        database = served.database
        info["status"], info["order"] = "enabled", list(databases).index(name)
        info["name"], info["version"] = served.title or name, served.label
        info["aliases"] = list(served.aliases)
        info["checksum"], info["entries"] = database.checksum, len(database)
        if isinstance(database, ProfileDatabase):
            info["type"], info["length"] = "hmm", database.nodes
        else:
            info["length"], info["has_taxonomy"] = database.residues, database.taxonomy is not None
    return info


def _example(database: Database) -> bytes:
    if not len(database):
        raise Refusal(404, "empty", "the database is empty.")
    if isinstance(database, ProfileDatabase):
        profiles = list(islice(database, 3))
        description = "Consensus of " + ", ".join(hmm.name for hmm in profiles)
        residues = "GSSGSSG".join((hmm.consensus or "").upper() for hmm in profiles)
        return fasta_record("example", description, residues)
    protein = min(islice(database, 200), key=lambda each: abs(len(each.sequence) - 150))
    return fasta_record(protein.name, protein.description, protein.sequence)


def _task(job: Job, status: schema.State) -> schema.Task:
    done = None if job.ended is None else _date(job.ended)
    return schema.Task(status=status, date_created=_date(job.created), date_done=done)


def _date(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
