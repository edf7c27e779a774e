"""Downloads: of a whole job, or of the hits and queries that pass some filters."""

import asyncio
import re
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from hmmhive.errors import HmmhiveError
from hmmhive.web import downloads, queries, schema
from hmmhive.web.context import AllJobs, AwaitedJob, Client, TheJob, last_round, require_success
from hmmhive.web.jobs import Jobs
from hmmhive.web.proxy import outer_url
from hmmhive.web.refusal import Refusal
from hmmhive.web.selection import Hits, Selection
from hmmhive.web.spool import Spool
from hmmhive.web.store import Job

router = APIRouter(tags=["download"])

Format = Annotated[str, Field(json_schema_extra={"enum": list(downloads.FORMATS)})]

_LARGE_HITS = 5_000
_IN_RANK_ORDER = ("text", "tblout", "domtblout", "hmm", "next_hmm")
_FILE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"*/*": {}}, "description": "The file."}},
}


class Wanted(Selection, queries.QueryFilter):
    compress: bool | None = Field(
        None, description="gzip. By default sequences and alignments are, as at EBI."
    )
    finished_only: bool = Field(
        False, description="Of several queries, accept those that have succeeded."
    )


class Order(Wanted):
    format: Format


@router.get("/download/{id}")
async def list_downloads(job: TheJob, jobs: AllJobs, request: Request) -> list[schema.Download]:
    job, filters = last_round(job, jobs), f"?{request.url.query}".removesuffix("?")
    return [
        schema.Download(
            format=name,
            name=format.title,
            description=format.description,
            status="AVAILABLE" if job.status == "SUCCESS" else "NOT_GENERATED",
            url=outer_url(request, f"/api/v1/download/{job.id}/{name}{filters}"),
            size=None,
        )
        for name, format in downloads.offered(job).items()
    ]


@router.post("/download/{id}", **_FILE)
async def order_download(
    job: TheJob, order: Order, jobs: AllJobs, client: Client, request: Request
) -> Response:
    """For a choice of hits that is too long for an address. It refuses to send an empty file."""
    return await _file(jobs, last_round(job, jobs), order.format, order, client, request)


@router.post("/download/{id}/{format}", status_code=204)
async def prepare_download(job: TheJob, format: Format, jobs: AllJobs) -> None:
    """For scripts written for EBI. There is nothing to prepare: a file is made when fetched."""
    _format(last_round(job, jobs), format)


@router.get("/download/{id}/{format}", **_FILE)
async def download(
    job: AwaitedJob,
    format: Format,
    wanted: Annotated[Wanted, Query()],
    jobs: AllJobs,
    client: Client,
    request: Request,
) -> Response:
    """Of several queries, all in one file; of an iterative search, its last round."""
    return await _file(jobs, last_round(job, jobs), format, wanted, client, request)


async def _file(
    jobs: Jobs, job: Job, name: str, wanted: Wanted, client: str, request: Request
) -> Response:
    format, members = _format(job, name), [job]
    if not (job.has_children and (wanted.finished_only or name == "queries")):
        require_success(job)
    if job.has_children:
        members = await asyncio.to_thread(queries.chosen, jobs.archive, job, wanted)
    if name in _IN_RANK_ORDER:
        wanted = wanted.model_copy(update={"sort": "rank", "order": "asc"})
    whole = all(each.status == "SUCCESS" for each in members)
    parts = [(each, await _ranks(jobs, each, wanted, client)) for each in members]
    download = downloads.Download(jobs, job, name, parts, wanted.ranks is not None, whole)
    compress = format.of_sequences if wanted.compress is None else wanted.compress
    write = partial(download.write, compress=compress, refuse_empty=request.method == "POST")

    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", job.name).strip("_-")[:60] or "result"
    stem += f"-round{job.number}" if job.algo == "jackhmmer" else "-incomplete" * (not whole)
    stem += "-selection" * ((wanted.narrows and name != "hmm") or wanted.narrows_queries)
    disposition = f'attachment; filename="{stem}.{format.ending}{".gz" * compress}"'
    try:
        return await Spool(write, download.hits > _LARGE_HITS).response(
            {"Content-Disposition": disposition},
            "application/gzip" if compress else downloads.media_type(name),
            whole=request.scope["http_version"] == "1.0",
        )
    except HmmhiveError as error:
        raise Refusal(409, "no_download", str(error)) from error


async def _ranks(jobs: Jobs, job: Job, wanted: Wanted, client: str) -> Sequence[int] | None:
    """None for all hits, in their order."""
    reordered = (wanted.sort, wanted.order) != ("rank", "asc")
    if job.status != "SUCCESS" or not (wanted.narrows or reordered):
        return None
    found = await Hits.of(jobs, job, client, keep=bool(wanted.architecture))
    ranks, complete = await found.passing(wanted, wait=None)
    if not complete:
        raise Refusal(503, "stopping", "the server is stopping. Try again when it is back.")
    return await found.in_order(ranks, wanted)


def _format(job: Job, name: str) -> downloads.Format:
    offered = downloads.offered(job)
    if name not in offered:
        raise Refusal(404, "no_format", f"this job's formats are {', '.join(offered)}.")
    return offered[name]
