"""Results: pages of hits, a hit's domains, and the data of the figures."""

import asyncio
import math
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from hmmhive.views.order import as_ranges
from hmmhive.web import hits, queries, schema
from hmmhive.web.context import (
    AllJobs,
    AwaitedJob,
    Client,
    TheJob,
    Wait,
    heavy,
    require_one_result,
    require_success,
)
from hmmhive.web.refusal import Refusal
from hmmhive.web.round_routes import list_rounds, marks
from hmmhive.web.selection import HitFilter, Hits, Selection
from hmmhive.web.settings import MAX_PAGE_SIZE

router = APIRouter(tags=["result"])


class Paging(Selection, queries.QueryFilter):
    page: int = Field(1, ge=1)
    page_size: int = Field(50, ge=1, le=MAX_PAGE_SIZE)
    with_domains: bool = Field(False, description="Always on for hmmscan.")
    partial: bool = Field(False, description="With `architecture`: take the hits found so far.")


@router.get("/result/{id}")
async def get_result(
    job: AwaitedJob, jobs: AllJobs, paging: Annotated[Paging, Query()], wait: Wait, client: Client
) -> schema.ResultPage | list[schema.QueryListing] | list[schema.RoundListing]:
    """A page of hits. A job with several queries, or with rounds, lists those instead."""
    if job.has_children and job.algo == "jackhmmer":
        return await list_rounds(job, jobs)
    if job.has_children:
        children = await asyncio.to_thread(queries.chosen, jobs.archive, job, paging)
        return [queries.listing(child, jobs.state(child)) for child in children]
    state = jobs.state(job)
    if job.status == "SUCCESS":
        found = await Hits.of(jobs, job, client)
        ranks, complete = await found.passing(paging, wait)
        state = "SUCCESS" if complete else "STARTED"
        if complete or paging.partial:
            ranks = await found.in_order(ranks, paging)
            return await asyncio.to_thread(_page, found, ranks, paging, state)
    return schema.ResultPage(
        status=state, result=None, page_count=None, hit_count=None, error=job.error
    )


@router.get("/result/{id}/ranks")
async def get_ranks(
    job: TheJob, jobs: AllJobs, wanted: Annotated[HitFilter, Query()], client: Client
) -> schema.Ranks:
    """Of all hits that pass the filters, as in `0-4,9`."""
    require_one_result(job)
    require_success(job)
    ranks, _ = await (await Hits.of(jobs, job, client)).passing(wanted)
    return schema.Ranks(ranks=await asyncio.to_thread(as_ranges, ranks))


@router.get("/result/{id}/domains")
async def get_domains(
    job: TheJob,
    jobs: AllJobs,
    index: Annotated[int, Query(ge=0, description="The hit's rank, from 0.")] = 0,
) -> schema.Domains:
    require_one_result(job)
    if job.status != "SUCCESS":
        return schema.Domains(status=jobs.state(job), domains=None)
    if index >= job.summary["hits"]:
        raise Refusal(404, "no_hit", f"there are only {job.summary['hits']:,} hits.")
    domains = await asyncio.to_thread(lambda: jobs.archive.listing(job).domains(index))
    return schema.Domains(status="SUCCESS", domains=domains)


@router.get("/result/{id}/overview")
async def get_overview(job: TheJob, jobs: AllJobs) -> schema.Overview:
    """The E-value histogram, depth along the query, a scan's domains and a round's changes."""
    require_one_result(job)
    require_success(job)

    def overview() -> schema.Overview:
        listing = jobs.archive.listing(job)
        ranks = range(len(listing.result))
        return schema.Overview(
            histogram=listing.histogram,
            depth=listing.depth,
            architecture=[domain for domain in listing.placed_domains if domain.included],
            domains=listing.placed_domains,
            lost=job.summary.get("lost_names", []),
            round=marks(jobs, job) if job.algo == "jackhmmer" else None,
            included=as_ranges(listing.having(ranks, "", "included")),
            has_species=any(map(listing.species, ranks)),
        )

    return await heavy(overview)


def _page(
    found: Hits, ranks: Sequence[int], paging: Paging, state: schema.State
) -> schema.ResultPage:
    listing, start = found.listing, (paging.page - 1) * paging.page_size
    shown = [
        hits.hit_json(listing.result, rank, listing.organism(rank))
        for rank in ranks[start : start + paging.page_size]
    ]
    for hit in shown if paging.with_domains or found.job.algo == "hmmscan" else ():
        hit["domains"] = listing.domains(hit["index"])
    return schema.ResultPage(
        status=state,
        result=schema.Hits(stats=hits.stats_json(found.job, listing.result), hits=shown),
        page_count=math.ceil(len(ranks) / paging.page_size),
        hit_count=len(ranks),
        error=None,
    )
