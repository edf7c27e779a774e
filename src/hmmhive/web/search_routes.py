"""Databases, and submitting, describing, cancelling and deleting jobs."""

import re
import secrets
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Cookie, Response
from fastapi.responses import PlainTextResponse

from hmmhive.database import Database, ProfileDatabase
from hmmhive.errors import HmmhiveError
from hmmhive.views.sequences import fasta_record
from hmmhive.web import schema
from hmmhive.web.archive import chosen
from hmmhive.web.context import (
    AllJobs,
    AwaitedJob,
    Client,
    TheJob,
    heavy,
    named_database,
    served_database,
)
from hmmhive.web.jobs import Jobs
from hmmhive.web.parameters import JobDetails, SearchRequest
from hmmhive.web.refusal import Refusal, bad_field
from hmmhive.web.runner import database_of
from hmmhive.web.settings import MAX_ROUNDS
from hmmhive.web.store import Job
from hmmhive.web.submission import next_round, read_submission

router = APIRouter(tags=["search"])

Asked = Literal["phmmer", "hmmsearch", "hmmscan", "jackhmmer", "auto"]
Owner = Annotated[str, Cookie(alias="hmmhive_owner", include_in_schema=False)]

_JOB_ID = re.compile(r"\s*([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\s*", re.IGNORECASE)
_OWNER = re.compile(r"[0-9a-f]{32}")
_JOBS_LISTED = 500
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


@router.post("/inspect/{algo}")
async def inspect_input(algo: Asked, body: SearchRequest, jobs: AllJobs) -> schema.Inspection:
    """Check a search and say what its input is, without running it."""
    database = named_database(jobs, body.database)
    found = await heavy(read_submission, algo, body, database, jobs.settings)
    return schema.Inspection(
        algo=found.algo,
        input_type=found.input_type,
        queries=len(found.queries),
        query_name=found.queries[0].name,
        query_length=found.queries[0].length,
        warnings=found.warnings,
    )


@router.post("/search/{algo}")
async def submit_search(
    algo: Asked,
    body: SearchRequest,
    jobs: AllJobs,
    client: Client,
    response: Response,
    owner: Owner = "",
) -> schema.Submitted:
    """Start a job. With `auto`, the input and the database decide the kind of search.

    For jackhmmer, `input` may be the id of a finished round: the next round is then run from
    its included hits, changed by `exclude_all`, `exclude` and `include`.
    """
    with jobs.admitted(client):
        if algo == "jackhmmer" and (earlier := _JOB_ID.fullmatch(body.input)):
            return await _go_on(jobs, jobs.store.get(earlier[1].lower()), body, client)
        served = served_database(jobs, body.database)
        submission = await heavy(read_submission, algo, body, served.database, jobs.settings)
        owner = owner if _OWNER.fullmatch(owner) else secrets.token_hex(16)
        entries = submission.jobs(served, owner, client)
        await jobs.submit(entries)
    response.set_cookie("hmmhive_owner", owner, max_age=365 * 86400, httponly=True)
    return schema.Submitted(id=entries[0][0].id, warnings=submission.warnings)


@router.get("/search")
async def list_jobs(jobs: AllJobs, owner: Owner = "") -> list[schema.JobListing]:
    """The caller's latest jobs, known by the cookie that submitting sets."""
    return [
        schema.JobListing(
            id=job.id,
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
        **top.parameters,
        **job.parameters,
        "id": job.id,
        "algo": job.algo,
        "database": _database_info(jobs, job.database) | searched,
        "input_type": job.input_type,
        "task": _task(job, standing.status),
        "date_submitted": _date(job.created),
        "number_of_hits": job.summary.get("hits"),
        "number_of_included": job.summary.get("included"),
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


async def _go_on(jobs: Jobs, job: Job, body: SearchRequest, client: str) -> schema.Submitted:
    if job.algo != "jackhmmer":
        raise bad_field("input", f"job {job.id} is not an iterative search.")
    job = job if job.parent else jobs.archive.latest_rounds(job)[-1]
    if job.status != "SUCCESS":
        raise Refusal(409, "unfinished", f"round {job.number} has no result to go on from.")
    choice = body.model_dump(include={"include", "exclude", "exclude_all"}, exclude_none=True)
    if job.summary["converged"] and not any(choice.values()):
        message = "this search has converged. To go on, change which hits are included."
        raise Refusal(400, "converged", message)
    if job.number >= MAX_ROUNDS:
        raise bad_field("input", f"a search has at most {MAX_ROUNDS} rounds.")
    try:
        database_of(job, jobs.service)
        found = await heavy(lambda: chosen(jobs.archive.round(job), choice))
    except HmmhiveError as error:
        raise bad_field("input", error) from error
    if not found._rows:
        raise bad_field("include", "no hit is chosen to build a profile from.")
    last = min(job.number + (body.iterations or 1), MAX_ROUNDS)
    following = next_round(replace(job, client=client), {**choice, "iterations": last})
    top = jobs.store.get(job.top)
    top = replace(top, client=client, status="PENDING", error=None, ended=None, starts=1)
    await jobs.submit([(top, {}), (following, {})])
    fixed = body.model_dump(exclude_none=True).keys() - {"input", "iterations", *choice}
    warnings = [f"Later rounds keep the first one's settings, so {sorted(fixed)!a} are ignored."]
    return schema.Submitted(id=following.id, warnings=warnings if fixed else [])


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
    )
    if (served := databases.get(name)) is not None:
        database = served.database
        info["status"], info["order"] = "enabled", list(databases).index(name)
        info["name"], info["version"] = served.title or name, served.label
        info["checksum"], info["entries"] = database.checksum, len(database)
        if isinstance(database, ProfileDatabase):
            info["type"], info["length"] = "hmm", database.nodes
        else:
            info["length"] = database.residues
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
