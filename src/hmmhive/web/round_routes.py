"""The rounds of an iterative search: listing them, and going on from one."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from hmmhive.errors import HmmhiveError
from hmmhive.views.order import as_ranges, from_ranges
from hmmhive.web import rounds, schema
from hmmhive.web.context import AllJobs, TheJob, heavy
from hmmhive.web.jobs import Jobs
from hmmhive.web.parameters import SearchRequest
from hmmhive.web.refusal import Refusal, bad_field
from hmmhive.web.runner import database_of
from hmmhive.web.settings import MAX_ROUNDS
from hmmhive.web.sharing import read_only_id
from hmmhive.web.store import Job
from hmmhive.web.submission import next_round

router = APIRouter(tags=["result"])

_CHOOSING = {"include", "exclude", "exclude_all", "keep_out"}


@router.get("/result/{id}/rounds")
async def list_rounds(
    job: TheJob,
    jobs: AllJobs,
    branches: Annotated[bool, Query(description="Every round, in the order made.")] = False,
) -> list[schema.RoundListing]:
    """The rounds before and after this one, or the latest rounds of a whole iterative search."""
    if job.algo != "jackhmmer":
        return []
    listed = jobs.store.children(job.top) if branches else jobs.archive.latest_rounds(job)
    return [_listing(each, jobs.state(each)) for each in listed]


async def go_on(jobs: Jobs, job: Job, body: SearchRequest, client: str) -> schema.Submitted:
    if job.algo != "jackhmmer":
        raise bad_field("input", f"job {job.id} is not an iterative search.")
    job = job if job.parent else jobs.archive.latest_rounds(job)[-1]
    if job.status != "SUCCESS":
        raise Refusal(409, "unfinished", f"round {job.number} has no result to go on from.")
    if job.number >= MAX_ROUNDS:
        raise bad_field("input", f"a search has at most {MAX_ROUNDS} rounds.")
    try:
        database_of(job, jobs.service)
        choice = await heavy(_choice, jobs, job, body)
    except HmmhiveError as error:
        raise bad_field("input", error) from error
    last = min(job.number + (body.iterations or 1), MAX_ROUNDS)
    following = next_round(replace(job, client=client), {**choice, "iterations": last})
    top = jobs.store.get(job.top)
    top = replace(top, client=client, status="PENDING", error=None, ended=None, starts=1)
    await jobs.submit([(top, {}), (following, {})])
    fixed = body.model_dump(exclude_none=True).keys() - {"input", "iterations", "ranks", *_CHOOSING}
    warnings = [f"Later rounds keep the first one's settings, so {sorted(fixed)!a} are ignored."]
    return schema.Submitted(
        id=following.id,
        read_only_id=read_only_id(top.id, following.id),
        warnings=warnings if fixed else [],
    )


def marks(jobs: Jobs, job: Job) -> schema.RoundMarks:
    """This blocks."""
    archive, now = jobs.archive, jobs.archive.listing(job).inclusion
    before = archive.listing(jobs.store.get(job.previous)) if job.previous else None
    changes = rounds.changes(before.inclusion if before else {}, now)
    left_out = set(job.parameters.get("left_out", ()))
    if later := archive.latest_rounds(job)[job.number :]:
        ticked = rounds.going_on(now, later[0].parameters)
    else:
        ticked = rounds.going_on(now, {}) - left_out
    lost = changes.lost[: rounds.LOST_NAMES_KEPT]
    return schema.RoundMarks(
        gained=as_ranges(changes.gained),
        dropped=as_ranges(changes.dropped),
        left_out=as_ranges(rank for rank, n in enumerate(now) if n in left_out),
        ticked=as_ranges(rank for rank, n in enumerate(now) if n in ticked),
        lost=len(changes.lost),
        lost_names=[before.result[rank].name for rank in lost] if before else [],
    )


def _choice(jobs: Jobs, job: Job, body: SearchRequest) -> rounds.Choice:
    found = jobs.archive.round(job)
    hits = rounds.inclusion(found.result)
    choice = body.model_dump(include=_CHOOSING, exclude_none=True)
    if body.ranks is not None:
        if rounds.is_manual(choice):
            raise bad_field("ranks", "ranks cannot be used with include or exclude. Drop one.")
        choice |= rounds.choice_of_ranks(hits, from_ranges(body.ranks, len(hits)))
    choice = rounds.remembering(hits, choice, job.parameters)
    usual = {"keep_out": True} if job.parameters.get("keep_out") else {}
    usual = rounds.remembering(hits, usual, job.parameters)
    if job.summary["converged"] and rounds.going_on(hits, choice) == rounds.going_on(hits, usual):
        message = "this search has converged. To go on, change which hits are included."
        raise Refusal(400, "converged", message)
    if not rounds.chosen(found, choice)._rows:
        raise bad_field("include", "no hit is chosen to build a profile from.")
    return choice


def _listing(job: Job, status: schema.State) -> schema.RoundListing:
    summary, convergence, changes = job.summary, None, None
    if job.status == "SUCCESS":
        counts = {name: summary[name] for name in ("gained", "dropped", "lost")}
        convergence = schema.Convergence(total=summary["included"], **counts)  # type: ignore[typeddict-item]
        changes = convergence | summary.get("changes", {})
    return schema.RoundListing(
        id=job.id,
        status=status,
        iteration=job.number,
        convergence_stats=convergence,
        converged=summary.get("converged", False),
        previous_id=job.previous,
        changes=changes,
        built_from=summary.get("choice") if job.previous else None,
    )
