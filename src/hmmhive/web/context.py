"""What the routes share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypeVar
from uuid import UUID

from fastapi import Depends, Query, Request

from hmmhive.database import Database
from hmmhive.service import Served
from hmmhive.web.jobs import Jobs
from hmmhive.web.refusal import Refusal, bad_field
from hmmhive.web.schema import Problems
from hmmhive.web.settings import MAX_WAIT_SECONDS
from hmmhive.web.store import Job

_T = TypeVar("_T")

PROBLEMS: dict[int | str, dict[str, Any]] = {
    422: {"model": Problems, "description": "Bad input."},
    "4XX": {"model": Problems, "description": "Refused; `msg` says why and what to do."},
}

# Apart from the loop's own threads, which jobs use, so that large inputs and downloads
# neither hold jobs up nor fill the memory all at once.
_HEAVY = ThreadPoolExecutor(4, "hmmhive-http")


async def heavy(work: Callable[..., _T], *arguments: Any) -> _T:
    return await asyncio.wrap_future(_HEAVY.submit(work, *arguments))


async def _jobs(request: Request) -> Jobs:
    jobs: Jobs = request.app.state.jobs
    return jobs


async def _client(request: Request) -> str:
    return request.client.host if request.client else ""


AllJobs = Annotated[Jobs, Depends(_jobs)]
Client = Annotated[str, Depends(_client)]


async def _job(id: UUID, jobs: AllJobs) -> Job:
    return jobs.store.get(str(id))


async def _wait(
    wait: Annotated[
        float,
        Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the job to end."),
    ] = 0,
) -> float:
    return wait


Wait = Annotated[float, Depends(_wait)]


async def _awaited_job(id: UUID, jobs: AllJobs, wait: Wait) -> Job:
    return await jobs.wait(str(id), wait)


TheJob = Annotated[Job, Depends(_job)]
AwaitedJob = Annotated[Job, Depends(_awaited_job)]


def require_one_result(job: Job) -> None:
    if job.has_children:
        message = f"this job has several results. /api/v1/result/{job.id} lists their ids."
        raise Refusal(409, "several_results", message)


def require_success(job: Job) -> None:
    if job.status != "SUCCESS":
        cause = {"PENDING": "has not ended yet", "REVOKED": "was cancelled"}.get(job.status)
        message = f"this job {cause}." if cause else job.error or ""
        advice = " Add finished_only=true for the queries that succeeded." * job.has_children
        raise Refusal(409, "no_result", message + advice)


def last_round(job: Job, jobs: Jobs) -> Job:
    """An iterative search stands for its last round. Any other job stands for itself."""
    whole_search = job.algo == "jackhmmer" and not job.parent
    return jobs.archive.latest_rounds(job)[-1] if whole_search else job


def served_database(jobs: Jobs, name: str | None) -> Served:
    """It can be searched, even after a reload, for as long as the result is kept."""
    if (served := jobs.service.find(name)) is None:
        given = "no database is named" if name is None else f"there is no database {name!r}"
        raise bad_field("database", f"{given}. This server has {', '.join(jobs.service.served)}.")
    return served


def named_database(jobs: Jobs, name: str | None) -> Database:
    return served_database(jobs, name).database
