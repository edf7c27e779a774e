"""Results: pages of hits, a hit's domains, the data of the figures, and downloads."""

import asyncio
import math
import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from hmmhive.formats.source import CHUNK_BYTES
from hmmhive.views.order import SortKey, Subset
from hmmhive.web import downloads, hits, schema
from hmmhive.web.context import AllJobs, AwaitedJob, TheJob, heavy
from hmmhive.web.jobs import Jobs
from hmmhive.web.refusal import Refusal
from hmmhive.web.settings import MAX_PAGE_SIZE
from hmmhive.web.store import Job

router = APIRouter()

Format = Annotated[str, Field(json_schema_extra={"enum": list(downloads.FORMATS)})]


class Paging(BaseModel):
    page: int = Field(1, ge=1)
    page_size: int = Field(50, ge=1, le=MAX_PAGE_SIZE)
    with_domains: bool = Field(False, description="Always on for hmmscan.")
    sort: SortKey = Field("rank", description="`rank` is HMMER's order, by E-value.")
    order: Literal["asc", "desc"] = "asc"
    filter: str = Field("", max_length=200, description="Words in the name or description.")
    only: Subset | None = None


@router.get("/result/{id}", tags=["result"])
async def get_result(
    job: AwaitedJob, jobs: AllJobs, paging: Annotated[Paging, Query()], request: Request
) -> schema.ResultPage | list[schema.QueryListing] | list[schema.RoundListing]:
    """A page of hits. A job with several queries, or with rounds, lists those instead."""
    for name in request.query_params.keys() & {"taxonomy_ids", "architecture"}:
        message = "this server has no taxonomy or architectures to filter by."
        raise Refusal(422, "invalid_input", message, ("query", name))
    if job.has_children and job.algo == "jackhmmer":
        return await list_rounds(job, jobs)
    if job.has_children:
        children = await asyncio.to_thread(jobs.store.children, job.id)
        return [_query_listing(child, jobs.state(child)) for child in children]
    if job.status != "SUCCESS":
        return schema.ResultPage(
            status=jobs.state(job), result=None, page_count=None, hit_count=None, error=job.error
        )
    return await asyncio.to_thread(_page, job, jobs, paging)


@router.get("/result/{id}/rounds", tags=["result"])
async def list_rounds(job: TheJob, jobs: AllJobs) -> list[schema.RoundListing]:
    """The rounds before and after this one, or the latest rounds of a whole iterative search."""
    if job.algo != "jackhmmer":
        return []
    return [
        schema.RoundListing(
            id=each.id,
            status=jobs.state(each),
            iteration=each.number,
            convergence_stats=_convergence(each) if each.status == "SUCCESS" else None,
            converged=each.summary.get("converged", False),
        )
        for each in jobs.archive.latest_rounds(job)
    ]


@router.get("/result/{id}/domains", tags=["result"])
async def get_domains(
    job: TheJob,
    jobs: AllJobs,
    index: Annotated[int, Query(ge=0, description="The hit's rank, from 0.")] = 0,
) -> schema.Domains:
    _require_one_result(job)
    if job.status != "SUCCESS":
        return schema.Domains(status=jobs.state(job), domains=None)
    if index >= job.summary["hits"]:
        raise Refusal(404, "no_hit", f"there are only {job.summary['hits']:,} hits.")
    domains = await asyncio.to_thread(lambda: jobs.archive.listing(job).domains(index))
    return schema.Domains(status="SUCCESS", domains=domains)


@router.get("/result/{id}/overview", tags=["result"])
async def get_overview(job: TheJob, jobs: AllJobs) -> schema.Overview:
    """The E-value histogram, where hits fall on the query, and a scan's domain architecture."""
    _require_one_result(job)
    _require_success(job)

    def overview() -> schema.Overview:
        listing = jobs.archive.listing(job)
        return schema.Overview(
            histogram=listing.histogram,
            depth=listing.depth,
            architecture=listing.architecture,
            lost=job.summary.get("lost_names", []),
        )

    return await heavy(overview)


@router.get("/download/{id}", tags=["download"])
async def list_downloads(job: TheJob, jobs: AllJobs, request: Request) -> list[schema.Download]:
    job = _downloadable(job, jobs)
    return [
        schema.Download(
            format=name,
            name=format.title,
            description=format.description,
            status="AVAILABLE" if job.status == "SUCCESS" else "NOT_GENERATED",
            url=str(request.url_for("download", id=job.id, format=name)),
            size=None,
        )
        for name, format in downloads.offered(job).items()
    ]


@router.post("/download/{id}/{format}", status_code=204, tags=["download"])
async def prepare_download(job: TheJob, format: Format, jobs: AllJobs) -> None:
    """For scripts written for EBI. There is nothing to prepare: a file is made when fetched."""
    _format(_downloadable(job, jobs), format)


@router.get(
    "/download/{id}/{format}",
    response_class=StreamingResponse,
    responses={200: {"content": {"*/*": {}}, "description": "The file."}},
    tags=["download"],
)
async def download(
    job: AwaitedJob,
    format: Format,
    jobs: AllJobs,
    compress: Annotated[
        bool | None, Query(description="gzip. By default sequences and alignments are, as at EBI.")
    ] = None,
    finished_only: Annotated[
        bool, Query(description="Of several queries, accept those that have succeeded.")
    ] = False,
) -> StreamingResponse:
    """Of several queries, all in one file; of an iterative search, its last round."""
    job = _downloadable(job, jobs)
    chosen = _format(job, format)
    incomplete = finished_only and job.has_children and job.status != "SUCCESS"
    if not incomplete:
        _require_success(job)
    compress = chosen.of_sequences if compress is None else compress
    file = await heavy(downloads.write, jobs, job, format, compress)
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", job.name).strip("_-")[:60] or "result"
    stem += f"-round{job.number}" if job.algo == "jackhmmer" else "-incomplete" * incomplete
    headers = {
        "Content-Disposition": f'attachment; filename="{stem}.{chosen.ending}{".gz" * compress}"',
        "Content-Length": str(file.tell()),
    }
    media_type = "application/gzip" if compress else chosen.media_type
    return StreamingResponse(_chunks(file), headers=headers, media_type=media_type)


def _page(job: Job, jobs: Jobs, paging: Paging) -> schema.ResultPage:
    listing = jobs.archive.listing(job)
    ranks = listing.select(paging.sort, paging.order == "desc", paging.filter, paging.only)
    start = (paging.page - 1) * paging.page_size
    shown = [hits.hit_json(listing.result, i) for i in ranks[start : start + paging.page_size]]
    for hit in shown if paging.with_domains or job.algo == "hmmscan" else ():
        hit["domains"] = listing.domains(hit["index"])
    return schema.ResultPage(
        status="SUCCESS",
        result=schema.Hits(stats=hits.stats_json(job, listing.result), hits=shown),
        page_count=math.ceil(len(ranks) / paging.page_size),
        hit_count=len(ranks),
        error=None,
    )


def _query_listing(job: Job, status: schema.State) -> schema.QueryListing:
    return schema.QueryListing(
        id=job.id,
        query_name=job.name,
        status=status,
        query_length=job.length,
        number_of_hits=job.summary.get("hits"),
        best_hit=job.summary.get("best_hit"),
        best_evalue=job.summary.get("best_evalue"),
        error=job.error,
    )


def _convergence(job: Job) -> schema.Convergence:
    gained, dropped, lost, total = map(
        job.summary.__getitem__, ("gained", "dropped", "lost", "included")
    )
    return schema.Convergence(gained=gained, dropped=dropped, lost=lost, total=total)


def _downloadable(job: Job, jobs: Jobs) -> Job:
    whole_search = job.algo == "jackhmmer" and not job.parent
    return jobs.archive.latest_rounds(job)[-1] if whole_search else job


def _format(job: Job, name: str) -> downloads.Format:
    offered = downloads.offered(job)
    if name not in offered:
        raise Refusal(404, "no_format", f"this job's formats are {', '.join(offered)}.")
    return offered[name]


def _require_one_result(job: Job) -> None:
    if job.has_children:
        message = f"this job has several results. /api/v1/result/{job.id} lists their ids."
        raise Refusal(409, "several_results", message)


def _require_success(job: Job) -> None:
    if job.status != "SUCCESS":
        cause = {"PENDING": "has not ended yet", "REVOKED": "was cancelled"}.get(job.status)
        message = f"this job {cause}." if cause else job.error or ""
        advice = " Add finished_only=true for the queries that succeeded." * job.has_children
        raise Refusal(409, "no_result", message + advice)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
